package gang

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Of returns the gangs of an outdated node, sorted. In mode WhenDrained someone else decides when each node is drained, so there are none.
func Of(v *node.View) (gangs []event.Gang) {
	spec := &v.Rollout.Spec
	if !spec.HasGangs() || v.Skipped() || v.Policy.AwaitsDrain() {
		return nil
	}
	for _, topology := range spec.Topology {
		if value := v.Node.Domain(topology.Key); topology.Together && value != "" {
			gangs = append(gangs, event.GangOf("", topology.Key, value))
		}
	}
	for _, pod := range drain.ToEvict(v) {
		for _, key := range spec.Together {
			if value, labelled := pod.Labels.Lookup(key); labelled {
				gangs = append(gangs, event.GangOf(pod.Namespace, key, value))
			}
		}
	}
	slices.Sort(gangs)
	return slices.Compact(gangs)
}

// HasPod reports whether the pod belongs to a gang.
func HasPod(spec *event.Spec, pod *event.Pod) bool {
	return slices.ContainsFunc(spec.Together, func(key string) bool {
		_, labelled := pod.Labels.Lookup(key)
		return labelled
	})
}

// Set is the nodes that start in one decision.
type Set struct {
	// Gang is the first of the gangs that tie them together.
	Gang event.Gang
	// Rows are by node.
	Rows []*event.Progress
}

// SetOf returns the set of a node that has not started. It leaves out the nodes whose drain has begun: their gang has been interrupted already.
func SetOf(s *state.State, start *event.Progress) Set {
	set := Set{Rows: []*event.Progress{start}}
	nodes, gangs := map[string]bool{start.Node: true}, map[event.Gang]bool{}
	for i := 0; i < len(set.Rows); i++ {
		for _, gang := range set.Rows[i].Gangs {
			if gangs[gang] {
				continue
			}
			gangs[gang] = true
			for row := range s.GangMembers(start.Rollout, gang) {
				if row.Node == set.Rows[i].Node || ProgressOf(row) == Draining || s.Node(row.Node) == nil {
					continue
				}
				if set.Gang = min(cmp.Or(set.Gang, gang), gang); !nodes[row.Node] {
					nodes[row.Node], set.Rows = true, append(set.Rows, row)
				}
			}
		}
	}
	slices.SortFunc(set.Rows, func(a, b *event.Progress) int { return strings.Compare(a.Node, b.Node) })
	return set
}

// Nodes returns the names of the nodes in the set that has this gang.
func Nodes(s *state.State, rollout string, gang event.Gang) (names []string) {
	for first := range s.GangMembers(rollout, gang) {
		if ProgressOf(first) == Draining {
			continue
		}
		for _, row := range SetOf(s, first).Rows {
			names = append(names, row.Node)
		}
		break
	}
	return names
}

// Blocked names a node of the set that cannot start, preferring one that needs a person.
func (set Set) Blocked() (why event.Reason) {
	for _, row := range set.Rows {
		if (row.Claimed || row.Blocked()) && (why == event.NoReason || !why.Cause.NeedsPerson() && row.Reason.Code.NeedsPerson()) {
			why = event.Reason{Code: event.GangBlocked, Cause: row.Reason.Code, Object: event.Ref{Name: row.Node, UID: row.NodeUID}, Via: string(set.Gang)}
		}
	}
	return why
}
