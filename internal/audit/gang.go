package audit

import "github.com/rollbook/rollbook/internal/event"

// rolloutGang names one gang in one rollout.
type rolloutGang struct {
	rollout *rollout
	gang    event.Gang
}

// gangsOf returns the gang of each of the pod's labels that workloads.together lists.
func (r *rollout) gangsOf(p *pod) (gangs []event.Gang) {
	for _, key := range r.Spec.Together {
		if value, labelled := p.Labels.Lookup(key); labelled {
			gangs = append(gangs, event.GangOf(p.Namespace, key, value))
		}
	}
	return gangs
}

// domainGangsOf returns the gang of each of the node's domains that has together.
func (r *rollout) domainGangsOf(n *node) (gangs []event.Gang) {
	for _, t := range r.Spec.Topology {
		if value := n.Domain(t.Key); t.Together && value != "" {
			gangs = append(gangs, event.GangOf("", t.Key, value))
		}
	}
	return gangs
}

// possibleGangsOf returns the gangs that may tie the node to others. It does not ask whether the drain evicts their pods.
func (r *rollout) possibleGangsOf(n *node) []event.Gang {
	if r.cluster.rules < event.WorkloadRules || !r.Spec.HasGangs() || r.Spec.Mode == event.WhenDrained {
		return nil
	}
	gangs := r.domainGangsOf(n)
	for _, p := range n.pods {
		if !p.Finished && !p.Terminating {
			gangs = append(gangs, r.gangsOf(p)...)
		}
	}
	return gangs
}

// startSet is one rollout's starts in a batch that gangs tie together, or a single start.
type startSet []*start

// linkSets divides a batch's starts into sets, and tells each start its set.
func linkSets(patches [][]start) (sets []startSet) {
	var all []*start
	members, gangs := map[rolloutGang][]*start{}, map[*start][]event.Gang{}
	for _, starts := range patches {
		for i := range starts {
			s := &starts[i]
			if all = append(all, s); !s.repair {
				gangs[s] = s.rollout.possibleGangsOf(s.node)
			}
			for _, gang := range gangs[s] {
				members[rolloutGang{s.rollout, gang}] = append(members[rolloutGang{s.rollout, gang}], s)
			}
		}
	}
	linked := map[*start]bool{}
	for _, first := range all {
		var set startSet
		var nodes []*node
		for queue := []*start{first}; len(queue) > 0; queue = queue[1:] {
			s := queue[0]
			if linked[s] {
				continue
			}
			linked[s], set, nodes = true, append(set, s), append(nodes, s.node)
			for _, gang := range gangs[s] {
				queue = append(queue, members[rolloutGang{s.rollout, gang}]...)
				delete(members, rolloutGang{s.rollout, gang})
			}
		}
		for _, s := range set {
			s.set = nodes
		}
		if len(set) > 0 {
			sets = append(sets, set)
		}
	}
	return sets
}
