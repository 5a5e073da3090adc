package witness

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// checkTogether checks an eviction from a node that one rollout has claimed, and has not changed yet.
func (c *checker) checkTogether(p *pod, eviction action) {
	holders := eviction.node.last().claim.Holders
	if len(holders) != 1 || holders[0].State != claimed || holders[0].Repair || holders[0].Rules < workloadRules {
		return
	}
	start := c.startOf(eviction.node, holders[0].UID)
	// The eviction may be a late one from an earlier claim, or that of a rollout which has left this one since.
	if !eviction.sent.After(start.sent) || len(start.node) == 0 || eviction.node.ever(eviction.window, func(n node) bool { return len(n.claim.Holders) > 1 }) {
		return
	}
	// rollbook looks at a gang only until it lets the drain begin. So a node counts only if it was in the gang all the time since the start.
	eviction.from = start.from
	c.requireSomeSpecAllows(Together, eviction, holders[0].UID, func(r *Rollout) string {
		for _, g := range c.certainGangs(eviction, r, []*pod{p}) {
			if name := c.uncordonedMember(g, r, eviction.window); name != "" && !c.wasInterrupted(g, r, start) {
				return fmt.Sprintf("evicted pod %s before node %s of the gang %s=%s was cordoned", p.name(), name, g.key, g.value)
			}
		}
		return ""
	})
}

// certainGangs returns the node's domains and the gangs of these pods on it, as far as rollbook must have known of them.
func (c *checker) certainGangs(a action, r *Rollout, pods []*pod) []gang {
	gangs := slices.DeleteFunc(r.domainGangsOf(a.node.last()), func(g gang) bool {
		return !a.node.always(a.window, func(n node) bool { return n.Labels[g.key] == g.value })
	})
	for _, p := range pods {
		for _, g := range r.gangsOf(p.last()) {
			if c.surelyEvicts(p, a, r) && p.always(a.window, func(p *corev1.Pod) bool { return slices.Contains(r.gangsOf(p), g) }) {
				gangs = append(gangs, g)
			}
		}
	}
	return gangs
}

// uncordonedMember names a node that was an outdated node of the gang, and in service, for the whole window.
func (c *checker) uncordonedMember(g gang, r *Rollout, w window) string {
	inService := func(n node) bool { return r.matches(n) && !r.skips(n) && !n.cordoned() && !n.hasClaim() }
	for _, n := range c.nodes {
		if !n.always(w, inService) {
			continue
		}
		a := action{window: w, name: n.last().Name, node: n.before(w.revision)}
		// A node with an unready pod may count as failed, and is then repaired alone.
		if slices.Contains(c.certainGangs(a, r, c.podsOn[a.name]), g) && c.surelyOutdated(a, r) && !c.hasUnreadyManagedPod(a, r) {
			return a.name
		}
	}
	return ""
}

// surelyOutdated is false for a version that the kubelet does not show.
func (c *checker) surelyOutdated(a action, r *Rollout) bool {
	if version := r.Spec.NodeVersion; version != nil {
		return cmp.Or(version.Verify, "Kubelet") == "Kubelet" && !a.node.ever(a.window, func(n node) bool { return n.runs(r.version()) })
	}
	return len(c.outdatedSets(a.node, r, a.window)) > 0
}

// wasInterrupted reports whether, at a start, rollbook had begun to drain another node of the gang. It then holds no node back.
func (c *checker) wasInterrupted(g gang, r *Rollout, start action) bool {
	inProgress := func(n node) bool { return n.state(r.UID).inProgress() }
	return slices.ContainsFunc(c.nodes, func(n timeline[node]) bool {
		name := n.last().Name
		if name == start.name || !n.ever(start.window, inProgress) {
			return false
		}
		begun := n.ever(start.window, func(n node) bool { return n.state(r.UID) == changed }) ||
			slices.ContainsFunc(c.podsOn[name], func(p *pod) bool { return p.removedBefore(start.revision) && pullsFor(p.last()) == "" })
		return begun && slices.Contains(c.possibleGangs(name, r, window{revision: start.revision}), g)
	})
}
