package planner

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
	"github.com/rollbook/rollbook/internal/planner/upgrade/daemonset"
	"github.com/rollbook/rollbook/internal/planner/upgrade/maintenance"
	"github.com/rollbook/rollbook/internal/planner/upgrade/version"
	"github.com/rollbook/rollbook/internal/state"
)

// Rollout is a rollout with all that the stages know about it.
type Rollout struct {
	*run.Tracker
	Method upgrade.Method
	queue  admit.Queue
	// absent is what the rollout wants of every node that it ignores. Its view has no node.
	absent *node.Desired
}

// methodFor picks the kind of upgrade. To add a kind, implement upgrade.Method in a package of its own, and return it here.
func methodFor(r *event.Rollout) upgrade.Method {
	switch {
	case r.Spec.Version != nil:
		return version.New(r)
	case r.Spec.Maintenance != nil:
		return maintenance.New(r)
	}
	return daemonset.New(r)
}

// newRollout returns the rollout with its waves and controls as last recorded. It has no target yet.
func newRollout(s *state.State, r *event.Rollout) *Rollout {
	method, status := methodFor(r), lastStatus(s, r)
	recorded := &node.Rollout{
		Rollout: r, Policy: node.PolicyOf(r.Spec.Mode), RestartsNode: method.RestartsNode(), HoldsNodes: method.HoldsNodes(),
		Waves: status.Waves, ControlState: status.Controls, BeforeFailures: status.BeforeFailures, BudgetTurn: status.BudgetTurn,
	}
	pending := func(s *state.State) event.Reason {
		return run.StallIfOtherIsStuck(s, recorded, method.PendingControlPlane(s))
	}
	absent := &node.Desired{View: &node.View{Rollout: recorded}, Left: event.NotSelected.Reason()}
	return &Rollout{Tracker: &run.Tracker{Rollout: recorded, PendingControlPlane: pending}, Method: method, absent: absent}
}

// newRollouts returns the state's rollouts by name.
func newRollouts(s *state.State) (all []*Rollout) {
	for r := range s.Rollouts.All() {
		all = append(all, newRollout(s, r))
	}
	setOthers(all)
	return all
}

// setOthers gives each rollout the list of the others.
func setOthers(all []*Rollout) {
	for _, r := range all {
		r.Others = make([]*node.Rollout, 0, len(all)-1)
		for _, other := range all {
			if other != r {
				r.Others = append(r.Others, other.Rollout)
			}
		}
	}
}

// Recorded returns a rollout as the last pass left it, or nil. It is for readers:
// of its target it knows only the digest, and of the other rollouts only their specs and their turns.
func Recorded(s *state.State, name string) *run.Tracker {
	fact := s.Rollout(name)
	if fact == nil {
		return nil
	}
	r := newRollout(s, fact)
	r.Target.Digest = lastStatus(s, fact).Digest
	for other := range s.Rollouts.All() {
		if other != fact {
			r.Others = append(r.Others, &node.Rollout{Rollout: other, Policy: node.PolicyOf(other.Spec.Mode), BudgetTurn: lastStatus(s, other).BudgetTurn})
		}
	}
	return r.Tracker
}
