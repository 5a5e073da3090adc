package audit_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// supersede supersedes the scenario's run with one for this target.
func (s *scenario) supersede(target string) {
	number := max(s.status.Run, 1)
	s.emit(&event.Run{
		Rollout: "os", Number: number, Target: s.status.Target, Started: s.lastRun.Started, Manager: s.lastRun.Manager, Ended: s.last.Time, Outcome: event.RunSuperseded,
	})
	s.status.Run, s.status.Target, s.status.Digest = number+1, event.Target{Name: target}, target
	s.lastRun = event.Run{Rollout: "os", Number: number + 1, Target: s.status.Target, Started: s.last.Time}
	s.emit(new(s.lastRun), new(s.status))
}

// askToEvict records a command to evict a pod, and returns the API server's acceptance without recording it.
func (s *scenario) askToEvict(node string) *event.Result {
	c := &event.Command{Action: event.Evict, Rollout: "os", Run: max(s.status.Run, 1), Node: s.nodes[node].Ref, Holder: "os", Object: ref("shop", "web")}
	s.emit(c)
	return &event.Result{CommandRef: c.Ref(), Outcome: event.Done}
}

func (s *scenario) markFor(node, target string) {
	s.patch(node, claim(node, event.Holder{State: event.StateChanged, Target: target, Replacing: []event.Replacement{{Pod: "old"}}}))
}

func TestEveryAttemptHasARowInTheRunThatMadeIt(t *testing.T) {
	for name, c := range map[string]struct {
		play func(*scenario)
		want []string
	}{
		"a drain in progress": {func(*scenario) {}, []string{"run 1 to v2: InProgress, unchanged, 1 evicted"}},
		"a drain that is given up and tried again": {func(s *scenario) {
			s.decide("a1", event.Progress{Phase: event.Releasing, Reason: event.DrainTimeout.Reason()})
			s.patch("a1", event.Marks{})
			s.start("a1")
			s.markFor("a1", "v2")
			s.patch("a1", event.Marks{})
		}, []string{"run 1 to v2: ReleasedDrainTimeout, unchanged, 1 evicted", "run 1 to v2: Upgraded, changed, 0 evicted"}},
		"an eviction that is answered after the release and the run": {func(s *scenario) {
			late := s.askToEvict("a1")
			s.patch("a1", event.Marks{})
			s.supersede("v1")
			s.start("a1")
			s.emit(late)
		}, []string{"run 1 to v2: Released, unchanged, 2 evicted", "run 2 to v1: InProgress, unchanged, 0 evicted"}},
		"a rollback of a changed node": {func(s *scenario) {
			s.markFor("a1", "v2")
			s.supersede("v1")
			s.markFor("a1", "v1")
			s.patch("a1", event.Marks{})
		}, []string{"run 1 to v2: Superseded, changed, 1 evicted", "run 2 to v1: Upgraded, changed, 0 evicted"}},
		"a rollback before the new pod was made": {func(s *scenario) {
			s.markFor("a1", "v2")
			s.supersede("v1")
			s.patch("a1", event.Marks{})
		}, []string{"run 1 to v2: Superseded, changed, 1 evicted"}},
		"a drain that goes on for a new target": {func(s *scenario) {
			s.supersede("v3")
			s.emit(s.askToEvict("a1"))
			s.emit(s.askToEvict("a1"))
			s.markFor("a1", "v3")
			s.patch("a1", event.Marks{})
		}, []string{"run 1 to v2: Superseded, unchanged, 1 evicted", "run 2 to v3: Upgraded, changed, 2 evicted"}},
	} {
		s := newScenario(audit.Scope{}, func(*event.Spec) {})
		s.start("a1")
		s.emit(s.askToEvict("a1"))
		c.play(s)
		var rows []string
		for _, u := range s.auditor.Report().Upgrades {
			changed := map[bool]string{true: "changed", false: "unchanged"}[u.Changed != 0]
			rows = append(rows, fmt.Sprintf("run %d to %s: %s%s, %s, %d evicted", u.Run, u.To, u.Outcome, u.ReleasedFor, changed, u.Evictions))
		}
		assert.Equal(t, c.want, rows, name)
	}
}
