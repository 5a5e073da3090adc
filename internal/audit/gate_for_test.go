package audit_test

import (
	"testing"
	"time"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

func TestAGateHasPassedForLongEnough(t *testing.T) {
	gated := func(spec *event.Spec) { spec.Gates = []event.Gate{{Name: "alerts", Hash: "1", For: time.Minute}} }
	// start asks the gate, and starts a node when it passes.
	start := func(s *scenario, node string, meanwhile func()) {
		c := &event.Command{Action: event.CheckGates, Rollout: "os", Object: s.rollout.Ref, Gates: s.rollout.Spec.Gates}
		s.emit(c)
		meanwhile()
		s.emit(&event.GateAnswer{Rollout: s.rollout.Ref, Gate: "alerts", Hash: "1", Passes: true})
		s.emit(&event.Result{CommandRef: c.Ref(), Outcome: event.Done, At: s.last.Time})
		s.claimNode(node)
	}
	afterRelease := func(d time.Duration) func(*scenario) {
		return func(s *scenario) {
			start(s, "a1", func() { s.wait(time.Minute) })
			start(s, "a2", func() {
				s.wait(time.Minute)
				s.release("a1")
				s.decide("a1", event.Progress{Phase: event.Current})
				s.wait(d)
			})
		}
	}
	testHookCases(t, audit.Gates, []workloadCase{
		{"too short", "gate alerts had been asked for 59s, and its for is 1m0s", gated, func(s *scenario) { start(s, "a1", func() { s.wait(59 * time.Second) }) }},
		{"long enough after a release", "", gated, afterRelease(time.Minute)},
		{"too soon after a release", "for 59s since the release of a1", gated, afterRelease(59 * time.Second)},
	})
}
