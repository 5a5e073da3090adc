package witness

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A gang is the pods of a namespace that share a label's value or, without a namespace, the nodes that do.
type gang struct{ namespace, key, value string }

func (r *Rollout) gangsOf(p *corev1.Pod) (gangs []gang) {
	for _, key := range r.Spec.Workloads.Together {
		if value, labelled := p.Labels[key]; labelled {
			gangs = append(gangs, gang{p.Namespace, key, value})
		}
	}
	return gangs
}

func (r *Rollout) domainGangsOf(n node) (gangs []gang) {
	for _, t := range r.Spec.Topology {
		if value := n.domain(t.Key); t.Together && value != "" {
			gangs = append(gangs, gang{key: t.Key, value: value})
		}
	}
	return gangs
}

// possibleGangs returns the gangs that rollbook could have seen on a node.
func (c *checker) possibleGangs(name string, r *Rollout, w window) (gangs []gang) {
	nodes, _ := c.node[name].during(w)
	for _, n := range nodes {
		gangs = append(gangs, r.domainGangsOf(n)...)
	}
	for _, p := range c.podsOn[name] {
		versions, _ := p.during(w)
		for _, version := range versions {
			gangs = append(gangs, r.gangsOf(version)...)
		}
	}
	return gangs
}

// possibleSet returns the node that starts, followed by all those that rollbook could have seen tied to it by gangs.
func (c *checker) possibleSet(start action, r *Rollout) []string {
	set, gangs := []string{start.name}, c.possibleGangs(start.name, r, start.window)
	for grown := len(gangs) > 0 && r.mode() != modeWhenDrained; grown; {
		grown = false
		for _, n := range c.nodes {
			name := n.last().Name
			if slices.Contains(set, name) {
				continue
			}
			if theirs := c.possibleGangs(name, r, start.window); slices.ContainsFunc(theirs, func(g gang) bool { return slices.Contains(gangs, g) }) {
				set, gangs, grown = append(set, name), append(gangs, theirs...), true
			}
		}
	}
	return set
}
