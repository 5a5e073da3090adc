package planner

import (
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// resolveRollouts works every rollout's target and controls out again, which takes no longer in a larger cluster.
// A rollout that comes out as it was keeps its queue and its counts. For any other, the nodes that it can affect are marked.
func (p *pass) resolveRollouts() {
	p.forgetDeletedRollouts()
	last, resolved := p.rollouts, newRollouts(p.s)
	all := p.allDirty || !slices.EqualFunc(last, resolved, func(a, b *Rollout) bool { return a.Ref == b.Ref })
	p.allDirty, p.unresolved, p.hostedVersion = false, false, p.s.HostedVersion()
	for i, r := range resolved {
		// An invalid rollout has an empty spec, so its method finds nothing.
		r.SetTarget(p.s, r.Method.Resolve(p.s))
		p.followTarget(r)
		if !all && r.resolvedAs(last[i]) {
			resolved[i] = last[i]
			continue
		}
		r.ResetConditions(p.s)
		if !all {
			p.markNodesOf(last[i], r)
		}
	}
	p.rollouts = resolved
	setOthers(p.rollouts)
	if all {
		p.markAllNodes()
	}
}

// resolvedAs reports whether a visit could not tell the rollout from an earlier one.
// It compares all but the fields that it names, so that a new field counts without being listed here.
func (r *Rollout) resolvedAs(earlier *Rollout) bool {
	a, b := *r.Rollout, *earlier.Rollout
	// Each of the others is compared in its turn, and the conditions follow from the rows.
	a.Others, a.Conditions = b.Others, b.Conditions
	// These are read only in the pass that finds a new target.
	a.Resumed, a.Target.Manager = b.Resumed, b.Target.Manager
	return reflect.DeepEqual(a, b) && reflect.DeepEqual(r.Method, earlier.Method)
}

// markNodesOf marks the nodes that a change to one rollout can affect: those where it has a row or a Job, and
// those that it selects before or after. It can conflict with another rollout on a node that has no row of its own yet.
func (p *pass) markNodesOf(before, after *Rollout) {
	for row := range p.s.Progress.In(after.Name) {
		p.markDirty(row.Node)
	}
	for j := range p.s.Jobs.All() {
		if j.Rollout.Name == after.Name {
			p.markDirty(j.Node.Name)
		}
	}
	for n := range p.s.Nodes.All() {
		if _, marked := p.dirty[n.Name]; !marked && (p.selects(before, n) || p.selects(after, n)) {
			p.markDirty(n.Name)
		}
	}
}

// selects reports whether the rollout selects a node on which it has no row.
func (p *pass) selects(r *Rollout, n *event.Node) bool {
	return r.Spec.NodeSelector.Matches(n.Labels) && r.Method.Select(node.NewView(p.s, r.Rollout, n, &event.Progress{}, nil)).Selected
}

func (p *pass) markAllNodes() {
	clear(p.watches)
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
