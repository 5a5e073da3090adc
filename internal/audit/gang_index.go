package audit

import "github.com/rollbook/rollbook/internal/event"

// gangIndex has the nodes on which each gang of a rollout may be. Only the nodes in stale are looked at again.
type gangIndex struct {
	nodes  map[event.Gang]map[string]struct{}
	byNode map[string][]event.Gang
	stale  map[string]struct{}
}

func newGangIndex(c *cluster) *gangIndex {
	x := &gangIndex{nodes: map[event.Gang]map[string]struct{}{}, byNode: map[string][]event.Gang{}, stale: map[string]struct{}{}}
	for name := range c.nodes {
		x.stale[name] = struct{}{}
	}
	return x
}

func (x *gangIndex) update(r *rollout) {
	for name := range x.stale {
		for _, gang := range x.byNode[name] {
			if delete(x.nodes[gang], name); len(x.nodes[gang]) == 0 {
				delete(x.nodes, gang)
			}
		}
		delete(x.byNode, name)
		if n := r.cluster.nodes[name]; n != nil && n.Node != nil {
			x.byNode[name] = r.possibleGangsOf(n)
		}
		for _, gang := range x.byNode[name] {
			if x.nodes[gang] == nil {
				x.nodes[gang] = map[string]struct{}{}
			}
			x.nodes[gang][name] = struct{}{}
		}
	}
	x.stale = map[string]struct{}{}
}
