package forecast

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/workload"
)

// maxHeld is how many nodes that a workload holds are passed over in one batch. It keeps
// the forecast quick for a large fleet, where it can make a batch smaller than the real one.
const maxHeld = 64

// queuedSet is the nodes that start together, in the order of the queue.
type queuedSet struct {
	gang    event.Gang
	members []*queued
}

// last returns the node that has the set's place in the queue.
func (set *queuedSet) last() *queued { return set.members[len(set.members)-1] }

// members returns the node, or all the nodes of its set.
func (q *queued) members() []*queued {
	if q.set == nil {
		return []*queued{q}
	}
	return q.set.members
}

// findSets groups the queued nodes by their gangs, and adds a finding for each set that has a Deferred node.
func (dry *dryRun) findSets() {
	byNode := map[string]*queuedSet{}
	for _, q := range dry.queue {
		if q.set = byNode[q.Node.Name]; q.set == nil && len(q.row.Row.Gangs) > 0 {
			if set := gang.SetOf(dry.s, q.row.Row); len(set.Rows) > 1 {
				q.set = &queuedSet{gang: set.Gang}
				for _, row := range set.Rows {
					byNode[row.Node] = q.set
				}
				set.Rows = slices.DeleteFunc(set.Rows, func(row *event.Progress) bool { return row.Phase != event.Deferred })
				if why := set.Blocked(); why != event.NoReason {
					dry.find(Blocks, why, "").Nodes = []string{why.Object.Name}
				}
			}
		}
		if q.set != nil {
			q.set.members = append(q.set.members, q)
		}
	}
}

// check runs the keyed checks on the node, or on its set.
func (dry *dryRun) check(q *queued) admit.GangVerdict {
	if q.set == nil {
		return admit.GangVerdict{Wait: dry.checker.Check(q.Key)}
	}
	keys := make([]admit.Key, len(q.set.members))
	for i, member := range q.set.members {
		keys[i] = member.Key
	}
	return dry.checker.CheckTogether(q.set.gang, keys)
}

// startingWith returns the nodes that start with one that has passed the checks. The one whose turn it is comes first.
func (dry *dryRun) startingWith(q *queued) (nodes []*queued) {
	if q.set == nil {
		return q.members()
	}
	for i, key := range dry.check(q).Keys {
		member := q.set.members[i]
		if member.Key = key; key.Follows {
			nodes = append(nodes, member)
		} else {
			nodes = slices.Insert(nodes, 0, member)
		}
	}
	return nodes
}

// isHeld reports whether a workload keeps the node, or its set, out of the present batch. That makes the rollout longer, so it is a finding.
func (dry *dryRun) isHeld(q *queued, load *workload.Load) bool {
	if q.Key.Repair {
		return false
	}
	for _, member := range q.members() {
		limits := admit.LimitsFor(member.view, q.set != nil)
		for _, demand := range workload.Demands(member.view) {
			if why := load.Check(demand, limits); why != event.NoReason {
				if f := dry.find(Waits, event.Reason{Code: why.Code}, ""); !slices.Contains(f.Nodes, member.Node.Name) {
					f.Nodes = append(f.Nodes, member.Node.Name)
				}
				return true
			}
		}
	}
	return false
}
