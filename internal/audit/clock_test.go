package audit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// after emits an event once the time has passed.
func (s *scenario) after(d time.Duration, b event.Body) {
	s.last.Time += event.Time(d.Milliseconds())
	s.emit(b)
}

func TestOnlyTimeWithAViewCountsTowardsASoak(t *testing.T) {
	const soak = 10 * time.Minute
	for name, c := range map[string]struct {
		pass   func(*scenario)
		soaked bool
	}{
		"watched": {func(s *scenario) {
			for range 10 {
				s.wait(time.Minute)
			}
		}, true},
		"frozen":               {func(s *scenario) { s.after(soak, &event.Frozen{For: soak}) }, false},
		"frozen, and not said": {func(s *scenario) { s.wait(soak) }, false},
		"a jump":               {func(s *scenario) { s.after(soak, &event.ClockJumped{By: soak}) }, false},
		"a watch down": {func(s *scenario) {
			s.emit(&event.View{Kind: event.Pods})
			s.after(soak, &event.View{Kind: event.Pods, Synced: true})
		}, false},
	} {
		s := newScenario(audit.Scope{}, waves(event.Wave{Size: event.Amount{Value: 1}, Soak: soak}))
		s.upgrade("a1")
		s.status.Reason = event.Soaking.Reason()
		s.emit(new(s.status))
		c.pass(s)
		s.passWave()
		if findings := s.auditor.Report().Findings; c.soaked {
			assert.Empty(t, findings, name)
		} else if assert.Len(t, findings, 1, name) {
			assert.Contains(t, findings[0].Detail, "of a soak of 10m0s", name)
		}
	}
}

func TestAnEvictionMayBeAnsweredOnlyShortlyAfterAPause(t *testing.T) {
	for name, c := range map[string]struct {
		pass    func(*scenario)
		finding string
	}{
		"in flight":           {func(s *scenario) { s.wait(10 * time.Second) }, ""},
		"its answer was kept": {func(s *scenario) { s.after(time.Hour, &event.Frozen{For: time.Hour}) }, ""},
		"retried":             {func(s *scenario) { s.wait(20 * time.Second) }, "pod web was evicted 20s after the rollout was paused"},
	} {
		s := newScenario(audit.Scope{}, func(*event.Spec) {})
		s.start("a1")
		evict := &event.Command{Action: event.Evict, Rollout: "os", Holder: "os", Node: s.nodes["a1"].Ref, Object: event.Ref{Name: "web", UID: "web"}}
		s.rollout.Spec.Paused = true
		s.emit(evict, &event.View{Kind: event.Revisions}, new(s.rollout))
		c.pass(s)
		s.emit(&event.Result{CommandRef: evict.Ref(), Outcome: event.Done})
		if findings := s.auditor.Report().Findings; c.finding == "" {
			assert.Empty(t, findings, name)
		} else {
			require.Len(t, findings, 1, name)
			assert.Equal(t, c.finding, findings[0].Detail)
		}
	}
}
