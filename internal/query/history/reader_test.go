package history

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/projector"
)

const rolloutName = "gpu-driver"

func second(n int) time.Time { return querytest.Start.Add(time.Duration(n) * time.Second) }

func momentOf(t testing.TB, r *Reader, at string) *Moment {
	t.Helper()
	m, err := r.At(t.Context(), at, second(3600))
	require.NoError(t, err)
	return m
}

func presentOf(t testing.TB, fixture *querytest.Fixture) *Moment {
	return momentOf(t, NewReader(fixture.Journal, fixture.View), "")
}

func rotate(t *testing.T, fixture *querytest.Fixture) {
	require.NoError(t, fixture.Journal.Rotate(fixture.View().Sequence, event.EncodeAll(projector.Restate(fixture.View()))))
}

func TestEveryPastStateIsTheOneThatTheWriterHad(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Queue("n1", "n2")
	var views []*state.State
	for i, phase := range []event.NodePhase{event.Cordoning, event.Draining, event.Verifying, event.Current} {
		fixture.Append(querytest.Node("extra-"+strconv.Itoa(i)), querytest.Progress(rolloutName, "n1", phase, event.Reason{}))
		views = append(views, fixture.View())
		if i == 1 {
			rotate(t, fixture)
		}
	}
	for _, r := range []*Reader{NewReader(fixture.Journal, fixture.View), NewStoppedReader(fixture.Journal)} {
		for _, view := range views {
			// The first of these is in the middle of the batch.
			for _, at := range []string{fmt.Sprint(view.Sequence - 1), fmt.Sprint(view.Sequence), view.Time.UTC().Format(time.RFC3339)} {
				assert.Equal(t, slices.Collect(projector.Restate(view)), slices.Collect(projector.Restate(momentOf(t, r, at).state)), at)
			}
		}
		between := momentOf(t, r, "59m56.5s")
		assert.Equal(t, views[1].Sequence, between.View().Sequence)
		assert.Equal(t, second(3).Add(500*time.Millisecond), between.View().At)
	}
}

func TestAMomentOutsideTheJournalGivesItsRange(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	const span = "is outside the journal, which holds events 1 to 22, from 2026-01-31T22:00:00Z to 2026-01-31T22:00:02Z"
	live := NewReader(fixture.Journal, fixture.View)
	for _, at := range []string{"0", "23", "2026-01-31T21:59:59Z", "2h", "2030-01-01"} {
		_, err := live.At(t.Context(), at, second(3600))
		assert.ErrorContains(t, err, span, at)
	}
	assert.EqualValues(t, 22, momentOf(t, live, "5m").View().Sequence, "a quiet writer's last state lasts until now")
	_, err := NewStoppedReader(fixture.Journal).At(t.Context(), "5m", second(3600))
	assert.ErrorContains(t, err, span)
}

func TestOnePastStateIsBuiltAtATime(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	r := NewReader(fixture.Journal, fixture.View)
	slow := &replay{sequence: 8, done: make(chan struct{}), state: state.New()}
	r.past = slow
	_, err := r.At(t.Context(), "15", second(9))
	p, ok := errors.AsType[*client.Problem](err)
	require.True(t, ok, err)
	assert.Equal(t, http.StatusTooManyRequests, p.Status)
	assert.Contains(t, p.Detail, "one at a time")
	assert.EqualValues(t, 22, momentOf(t, r, "").View().Sequence, "the present needs no build")

	slow.state.Sequence = 8
	close(slow.done)
	assert.Same(t, slow.state, momentOf(t, r, "8").state)
	assert.EqualValues(t, 15, momentOf(t, r, "15").View().Sequence)
}

func TestANodesTimelineIsBoundedAndEndsAtItsMoment(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Queue("n1")
	r := NewReader(fixture.Journal, fixture.View)
	early := momentOf(t, r, "")
	fixture.Upgrade("n1", 1)
	changes := func(m *Moment) []client.Step {
		detail, err := m.Node(t.Context(), "n1")
		require.NoError(t, err)
		return detail.Rollouts[0].Timeline
	}
	assert.Len(t, changes(momentOf(t, r, "")), 6)
	assert.Len(t, changes(early), 1)
	for range 10 {
		fixture.Upgrade("n1", 1)
	}
	latest := changes(momentOf(t, r, ""))
	require.Len(t, latest, changesKept)
	assert.Equal(t, fixture.View().Sequence, latest[changesKept-1].Sequence)
	assert.Len(t, changes(momentOf(t, r, "2026-01-31 22:00:03")), 3)
}

func TestTheEstimateComesFromTheRunsOwnNodes(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Queue("n1", "n2", "n3", "n4", "n5", "n6", "n7")
	estimate := func() *client.Estimate {
		r, err := presentOf(t, fixture).Rollout(t.Context(), rolloutName)
		require.NoError(t, err)
		return r.Estimate
	}
	assert.Nil(t, estimate())
	fixture.Upgrade("n1", 1)
	fixture.Upgrade("n2", 20)
	fixture.Upgrade("n3", 2)
	assert.Equal(t, &client.Estimate{Seconds: 20, NodeSeconds: 5, Samples: 3, Parallel: 1}, estimate(), "the node that was stuck does not count for more")

	fixture.Append(querytest.Progress(rolloutName, "n4", event.Cordoning, event.Reason{Code: event.Claiming}))
	wider := querytest.Rollout(rolloutName)
	wider.Spec.MaxParallel, wider.Spec.MaxUnavailable = event.Amount{Value: 3}, event.Amount{Value: 2}
	wider.Spec.Waves = []event.Wave{{Name: "first", Soak: time.Minute}}
	fixture.Append(wider)
	assert.Equal(t, &client.Estimate{Seconds: 69.5, SoakSeconds: 60, NodeSeconds: 5, Samples: 3, Parallel: 2}, estimate())
	fixture.Append(querytest.Budget("fleet", 1))
	assert.Equal(t, 1, estimate().Parallel, "a NodeBudget sets the pace")

	fixture.Append(fixture.Run(event.RunSuperseded), &event.Run{Rollout: rolloutName, Number: 2})
	assert.Nil(t, estimate(), "another target has timings of its own")
}

func TestATimelineSaysWhereTheTimeWent(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Queue("n1", "n2")
	r := NewReader(fixture.Journal, fixture.View)
	timeline := func(at string) *client.Timeline {
		line, err := momentOf(t, r, at).Timeline(t.Context(), rolloutName, LatestRun, query.Page{})
		require.NoError(t, err)
		return line
	}
	fixture.Upgrade("n1", 4)
	midway := timeline(fmt.Sprint(fixture.View().Sequence))
	rotate(t, fixture)
	fixture.Append(&event.Started{})
	fixture.Append(&event.Lease{Held: true})
	fixture.Upgrade("n2", 0)
	fixture.Append(fixture.Run(event.RunComplete))
	fixture.Upgrade("n2", 9)

	line := timeline("")
	assert.Equal(t, 15.0, line.Seconds)
	assert.Equal(t, []client.Span{{Start: second(9), End: second(11), Seconds: 2}}, line.Outages)
	require.Len(t, line.Nodes, 2)
	n1 := line.Nodes[0]
	assert.Equal(t, client.NodeTimeline{Name: "n1", Phase: "Current", Upgraded: true, Started: second(2), Ended: second(9), Spans: n1.Spans}, n1)
	assert.Equal(t, client.Span{Phase: "Draining", Reason: "DisruptionBudget", Start: second(3), End: second(7), Seconds: 4}, n1.Spans[2])
	assert.Equal(t, client.PhaseTime{Phase: "Pending", Nodes: 2, Seconds: 12, MedianSeconds: 6, MaxSeconds: 11, Slowest: "n2"}, line.Phases[0])
	assert.Equal(t, client.Wait{
		Node: "n1", Phase: "Draining", Reason: "DisruptionBudget", Start: second(3), Seconds: 4,
		Message: "Disruption budget web does not allow evicting pod shop/web-1.",
	}, line.Waits[0], "waits after the end of the run are left out")

	fresh, err := momentOf(t, NewStoppedReader(fixture.Journal), "").Timeline(t.Context(), rolloutName, "1", query.Page{})
	require.NoError(t, err)
	assert.Equal(t, fresh, line, "a log that was extended equals one that was read in one go")
	assert.Equal(t, midway, timeline(fmt.Sprint(midway.Sequence)))
}

// BenchmarkAnswers has 5,000 nodes and 150,000 pods, halfway through a run, after more than a million events.
func BenchmarkAnswers(b *testing.B) {
	fixture := querytest.New(b)
	names := make([]string, 5000)
	for i := range names {
		names[i] = fmt.Sprintf("ip-10-%d-%d-7.eu-central-1.compute.internal", i/100, i%100)
	}
	fixture.Queue(names...)
	for round := range 7 {
		for chunk := range slices.Chunk(names, 100) {
			var bodies []event.Body
			for _, node := range chunk {
				for i := range 30 {
					bodies = append(bodies, &event.Pod{Ref: event.Ref{Namespace: "shop", Name: node + strconv.Itoa(i)}, Node: node, Flaps: round})
				}
			}
			fixture.Append(bodies...)
		}
	}
	for chunk := range slices.Chunk(names[:2500], 100) {
		for _, phase := range []event.NodePhase{event.Cordoning, event.Draining, event.Upgrading, event.Verifying, event.Current} {
			var bodies []event.Body
			for _, node := range chunk {
				bodies = append(bodies, querytest.Progress(rolloutName, node, phase, event.Reason{}))
			}
			fixture.Append(bodies...)
		}
	}
	m := presentOf(b, fixture)
	require.NoError(b, m.catchUp(b.Context()))
	measure := func(name string, ask func() bool) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.True(b, ask())
			}
		})
	}
	measure("status", func() bool {
		list, err := m.Rollouts(b.Context(), query.Page{})
		return err == nil && list.Items[0].Estimate != nil
	})
	measure("why", func() bool {
		_, err := m.Node(b.Context(), names[4000])
		return err == nil
	})
	measure("mistyped", func() bool {
		_, err := m.Node(b.Context(), "ip-10-4-4-7.eu-west-1.compute.intrenal")
		return err != nil
	})
	measure("start", func() bool { return presentOf(b, fixture).catchUp(b.Context()) == nil })
}

func TestANodeThatIsGoneSaysWhenItLeft(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Queue("n1", "n2")
	fixture.Append(&event.Gone{Kind: event.Nodes, Ref: querytest.Node("n2").Ref}, &event.NodeLeft{Rollout: rolloutName, Node: "n2"})
	_, err := presentOf(t, fixture).Node(t.Context(), "n2")
	assert.ErrorContains(t, err, "it left rollout gpu-driver at 2026-01-31T22:00:02Z; to see it before that, ask with --at 14")
}

func TestAWaitBeginsWhenItsReasonDoes(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	why := func(node string) client.NodeInRollout {
		detail, err := presentOf(t, fixture).Node(t.Context(), node)
		require.NoError(t, err)
		return detail.Rollouts[0]
	}
	sameReason := *fixture.View().Progress.Get(rolloutName, "n2")
	sameReason.Work.Uncordons++
	fixture.Append(&sameReason)
	assert.Equal(t, second(2), why("n2").ReasonSince)
	assert.Len(t, why("n2").Timeline, 1)

	fixture.Append(querytest.Progress(rolloutName, "n4", event.Waiting, event.Reason{Code: event.GateClosed, Via: "alerts"}))
	fixture.Append(querytest.Progress(rolloutName, "n4", event.Waiting, event.Reason{Code: event.OutsideWindow}))
	assert.Equal(t, second(5), why("n4").ReasonSince)
}
