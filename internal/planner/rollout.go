package planner

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
	"github.com/rollbook/rollbook/internal/planner/upgrade/daemonset"
	"github.com/rollbook/rollbook/internal/planner/upgrade/version"
	"github.com/rollbook/rollbook/internal/state"
)

// Rollout is a rollout with all that the stages know about it.
type Rollout struct {
	*run.Tracker
	Method upgrade.Method
	queue  admit.Queue
}

// methodFor picks the kind of upgrade. To add a kind, implement upgrade.Method in a package of its own, and return it here.
func methodFor(r *event.Rollout) upgrade.Method {
	if r.Spec.Version != nil {
		return version.New(r)
	}
	return daemonset.New(r)
}

// newRollouts returns the state's rollouts by name, with their waves and controls as last recorded. They have no target yet.
func newRollouts(s *state.State) (all []*Rollout) {
	for r := range s.Rollouts.All() {
		method, status := methodFor(r), lastStatus(s, r)
		added := &node.Rollout{
			Rollout: r, Policy: node.PolicyOf(r.Spec.Mode), RestartsNode: method.RestartsNode(), Waves: status.Waves, ControlState: status.Controls,
		}
		for _, other := range all {
			other.Others, added.Others = append(other.Others, added), append(added.Others, other.Rollout)
		}
		all = append(all, &Rollout{Tracker: &run.Tracker{Rollout: added, PendingControlPlane: method.PendingControlPlane}, Method: method})
	}
	return all
}

// Recorded returns a rollout as the last pass left it, or nil. It is for readers: of its target, it knows only the digest.
func Recorded(s *state.State, name string) *run.Tracker {
	for _, r := range newRollouts(s) {
		if r.Name == name {
			r.Target.Digest = lastStatus(s, r.Rollout.Rollout).Digest
			return r.Tracker
		}
	}
	return nil
}

// resolveRollouts works every rollout's target out again, and marks every node.
func (p *pass) resolveRollouts() {
	p.allDirty, p.hostedVersion = false, p.s.HostedVersion()
	clear(p.watches)
	p.forgetDeletedRollouts()
	p.rollouts = newRollouts(p.s)
	for _, r := range p.rollouts {
		// An invalid rollout has an empty spec, so its method finds nothing.
		r.SetTarget(p.s, r.Method.Resolve(p.s))
		p.followTarget(r)
	}
	for n := range p.s.Nodes.All() {
		p.markDirty(n.Name)
	}
	// A node that is gone can still have rows, Jobs and commands.
	for row := range p.s.Progress.All() {
		p.markDirty(row.Node)
	}
	for j := range p.s.Jobs.All() {
		p.markDirty(j.Node.Name)
	}
	for issued := range p.s.Commands() {
		p.markDirty(issued.Command.Node.Name)
	}
}
