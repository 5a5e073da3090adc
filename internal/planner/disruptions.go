package planner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/planner/workload"
)

// disruptions keeps track of which workloads' [event.Disruption] may have to change.
type disruptions struct {
	changed map[event.Workload]bool
	// evicted are the pods whose eviction has ended or was withdrawn.
	evicted []event.Ref
	// wakes are by namespace/owner.
	wakes wakes
	// duringRun is whether some run was open when all of them were last looked at. followed is set once they have been.
	duringRun, followed bool
}

func (d *disruptions) notice(w event.Workload) {
	if w.Owner.HasReplicas() {
		d.changed[w] = true
	}
}

// recordDisruption records that a replica is about to be evicted, unless this eviction takes the place of one that was counted.
func (p *pass) recordDisruption(eviction *event.Command, cause uint64) {
	pod := p.s.Pods.Get(eviction.Object.Namespace, eviction.Object.Name)
	// Even an eviction that does not count restarts the workload's AllReadyAt.
	p.disruptions.notice(pod.Workload())
	earlier, again := p.s.CommandFor(eviction.Node.Name, eviction.Purpose())
	eviction.Counted = again && earlier.Command.Counted
	if eviction.Counted || !slices.ContainsFunc(p.rollouts, func(r *Rollout) bool { return r.Spec.WorkloadLimit.Value > 0 }) {
		return
	}
	if change := workload.BeforeEviction(p.s, pod); change != nil {
		eviction.Counted = true
		p.record(cause, change)
	}
}

// followDisruptions brings the Disruptions up to date, and ends those that no longer count.
func (p *pass) followDisruptions() {
	d := &p.disruptions
	duringRun := slices.ContainsFunc(p.rollouts, func(r *Rollout) bool { return run.IsOpen(p.s, r.Name) })
	if duringRun != d.duringRun || !d.followed {
		d.duringRun, d.followed = duringRun, true
		for disruption := range p.s.Disruptions.All() {
			d.notice(disruption.Workload)
		}
	}
	for _, ref := range d.evicted {
		if pod := p.s.Pods.Get(ref.Namespace, ref.Name); pod != nil {
			d.notice(pod.Workload())
		}
	}
	for _, due := range d.wakes.due(p.s.Steady) {
		namespace, owner, _ := strings.Cut(due.name, "/")
		d.notice(event.Workload{Namespace: namespace, Owner: event.Owner(owner)})
	}
	maps.DeleteFunc(d.changed, func(w event.Workload, _ bool) bool { return p.s.Disruptions.Get(w.Namespace, string(w.Owner)) == nil })
	for _, w := range slices.SortedFunc(maps.Keys(d.changed), compareWorkloads) {
		change, wake := workload.Follow(p.s, w, duringRun)
		if change != nil {
			p.record(p.cause, change)
		}
		d.wakes.set(w.Namespace+"/"+string(w.Owner), wake)
	}
	d.changed, d.evicted = map[event.Workload]bool{}, nil
}

func compareWorkloads(a, b event.Workload) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Owner, b.Owner))
}
