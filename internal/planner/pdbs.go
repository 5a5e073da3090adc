package planner

import (
	"reflect"

	"github.com/rollbook/rollbook/internal/event"
)

// pdbs finds the nodes whose pods a PodDisruptionBudget has begun or ceased to block for good.
//
// Every queued node depends on that, and a watch would visit them all whenever a budget's count changes.
type pdbs struct {
	// known are the budgets as they were at the last pass. It is nil before the first.
	known   map[event.Ref]*event.Budget
	changed []event.Ref
}

// markNodesOfPDBs marks the nodes that have a pod of a budget which has changed in more than its count.
func (p *pass) markNodesOfPDBs() {
	if p.pdbs.known == nil {
		p.pdbs = pdbs{known: map[event.Ref]*event.Budget{}}
		for pdb := range p.s.Budgets.All() {
			p.pdbs.known[pdb.Ref] = pdb
		}
	}
	for _, ref := range p.pdbs.changed {
		was, is := p.pdbs.known[ref], p.s.Budgets.Get(ref.Namespace, ref.Name)
		if is == nil || is.UID != ref.UID {
			is = nil
			delete(p.pdbs.known, ref)
		} else {
			p.pdbs.known[ref] = is
		}
		if was != nil && is != nil && was.NeverAllows == is.NeverAllows && was.Owned == is.Owned && reflect.DeepEqual(was.Selector, is.Selector) {
			continue
		}
		for pod := range p.s.Pods.In(ref.Namespace) {
			if was != nil && was.Selector.Matches(pod.Labels) || is != nil && is.Selector.Matches(pod.Labels) {
				p.markDirty(pod.Node)
			}
		}
	}
	p.pdbs.changed = nil
}
