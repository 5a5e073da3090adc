package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// stepper drives a synced engine that has no rollout.
type stepper struct {
	t      *testing.T
	engine *engine.Engine
	at     engine.Instant
}

func newStepper(t *testing.T) *stepper {
	s := &stepper{t: t, engine: engine.New(state.New(), engine.Discard{}), at: engine.Instant{Wall: 1_000_000}}
	s.step(event.Input{Body: &event.Started{}}, event.Input{Body: &event.Lease{Held: true}})
	for _, kind := range event.Kinds {
		s.step(event.Input{Body: &event.View{Kind: kind, Synced: true}})
	}
	return s
}

func (s *stepper) step(inputs ...event.Input) engine.Output {
	out, err := s.engine.Step(s.at, inputs)
	require.NoError(s.t, err)
	s.at.Frozen = 0
	return out
}

func (s *stepper) pass(d time.Duration) {
	s.at.Wall, s.at.Elapsed = s.at.Wall+event.Time(d.Milliseconds()), s.at.Elapsed+d
}

func (s *stepper) freeze(d time.Duration) {
	s.pass(d)
	s.at.Frozen = d
}

var (
	nodeRef = event.Ref{Name: "a", UID: "a"}
	podRef  = event.Ref{Name: "web", UID: "web"}
)

func nodeAt(version uint64, cordoned, direct bool) event.Input {
	return event.Input{Body: &event.Node{Ref: nodeRef, Marks: event.Marks{Cordoned: cordoned}}, Version: version, Direct: direct}
}

func TestAListReplacesOnlyWhatWasKnownBeforeItBegan(t *testing.T) {
	list, ownWrite, listed := event.Input{Listing: event.Nodes}, nodeAt(900, true, true), nodeAt(500, false, false)
	gone := event.Input{Body: &event.Gone{Kind: event.Nodes, Ref: nodeRef}, Direct: true}
	for name, c := range map[string]struct {
		inputs           []event.Input
		exists, cordoned bool
	}{
		"a lagging watch":                  {[]event.Input{ownWrite, listed}, true, true},
		"a write before the list":          {[]event.Input{ownWrite, list, listed}, true, false},
		"a write during the list":          {[]event.Input{list, ownWrite, listed}, true, true},
		"a write before another kind's":    {[]event.Input{ownWrite, {Listing: event.Jobs}, listed}, true, true},
		"a deletion found before the list": {[]event.Input{gone, list, listed}, true, false},
		"a deletion found during the list": {[]event.Input{list, gone, listed}, false, false},
	} {
		s := newStepper(t)
		s.step(nodeAt(400, false, false))
		node := s.step(c.inputs...).State.Node("a")
		assert.Equal(t, c.exists, node != nil, name)
		assert.Equal(t, c.cordoned, node != nil && node.Marks.Cordoned, name)
	}
}

func TestAListUndoesOnlyAnEvictionFromBeforeItBegan(t *testing.T) {
	list, running := event.Input{Listing: event.Pods}, event.Input{Body: &event.Pod{Ref: podRef, Node: "a"}}
	evicted := event.Input{Body: &event.Result{CommandRef: event.CommandRef{Action: event.Evict, Node: "a", Object: podRef}, Outcome: event.Done}}
	for name, c := range map[string]struct {
		inputs      []event.Input
		terminating bool
	}{
		"a lagging watch":             {[]event.Input{evicted, running}, true},
		"an eviction before the list": {[]event.Input{evicted, list, running}, false},
		"an eviction during the list": {[]event.Input{list, evicted, running}, true},
	} {
		s := newStepper(t)
		s.step(running)
		assert.Equal(t, c.terminating, s.step(c.inputs...).State.Pods.Get("", "web").Terminating, name)
	}
}

func TestAFreezeIsRecordedWithTheNextEventAndDoesNotCount(t *testing.T) {
	s := newStepper(t)
	before := s.step().State.Steady
	s.pass(3 * time.Second)
	s.freeze(time.Minute)
	assert.Empty(t, s.step().Batch, "on a slow disk, recording it would cause the next")

	// A second freeze, and with it a jump of the clock.
	s.freeze(time.Hour)
	s.at.Wall += 5000
	out := s.step()
	require.Len(t, out.Batch, 2)
	assert.Equal(t, &event.Frozen{For: time.Hour + time.Minute}, out.Batch[0].Body)
	assert.Equal(t, 3*time.Second, out.State.Steady.Sub(before))
}

func TestAResultThatWaitedThroughAFreezeIsAsOldAsItsAttempt(t *testing.T) {
	s := newStepper(t)
	age := func(began event.Time) time.Duration {
		out := s.step(event.Input{Body: &event.Result{CommandRef: event.CommandRef{Action: event.Confirm}, Outcome: event.Done}, Began: began})
		return out.State.Time.UTC().Sub(out.Batch[len(out.Batch)-1].Body.(*event.Result).At.UTC())
	}
	began := s.at.Wall
	s.freeze(8 * time.Second)
	s.step()
	s.pass(time.Second)
	assert.Equal(t, 9*time.Second, age(began))

	began = s.at.Wall
	s.pass(8 * time.Second)
	assert.Zero(t, age(began), "a slow API server must not make every read too old")
}
