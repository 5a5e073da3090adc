package witness

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// checkLimits checks a start against the limits on nodes.
func (c *checker) checkLimits(w write, h holder) {
	if len(c.specs(h.UID, w.window)) == 0 {
		c.violationf(Budget, w.action, "claimed for rollout %s, but no rollout has had the UID %q", h.Rollout, h.UID)
	}
	c.requireSomeSpecAllows(Budget, w.action, h.UID, func(r *Rollout) string { return c.limitProblem(w, r) })
}

// usage is how much of a rollout's limits the other nodes use.
type usage struct {
	selected                        int
	inProgress, unavailable, failed []string
	// failing were in progress until a moment ago. rollbook may count each as
	// in progress or as failed, but not as neither.
	failing []string
}

func (c *checker) limitProblem(w write, r *Rollout) string {
	if !needsSlot(w.after, r) {
		return ""
	}
	brokenBefore := w.after.holder(r.UID).BrokenBefore
	if brokenBefore && r.Spec.Validation.Pods == nil && !c.maybeUnavailable(w, r) {
		return "claimed as broken before, though it was healthy"
	}
	u := c.usage(w.action, r, brokenBefore)
	maxParallel := limit(r.Spec.MaxParallel, "1", u.selected)
	maxUnavailable := limit(r.Spec.MaxUnavailable, "25%", u.selected)
	maxFailed := limit(r.Spec.MaxFailed, "0", u.selected)

	if !c.isRepair(w, r, brokenBefore) {
		if len(u.failed) > maxFailed {
			return fmt.Sprintf("started while %v had failed; maxFailed is %d", u.failed, maxFailed)
		}
		if excess := len(u.failed) + len(u.failing) - maxFailed; excess > 0 && len(u.inProgress)+excess >= maxParallel {
			return fmt.Sprintf("started while %v were in progress and %v had just failed; maxParallel is %d and maxFailed %d",
				u.inProgress, u.failing, maxParallel, maxFailed)
		}
	}
	if len(u.inProgress) >= maxParallel {
		return fmt.Sprintf("started while %v were in progress; maxParallel is %d", u.inProgress, maxParallel)
	}
	if len(u.unavailable) >= maxUnavailable && !c.maybeUnavailable(w, r) {
		return fmt.Sprintf("started while %v were unavailable; maxUnavailable is %d of %d", u.unavailable, maxUnavailable, u.selected)
	}
	return c.topologyProblem(w, r, u)
}

func needsSlot(n node, r *Rollout) bool {
	return r.mode() != modeWhenDrained || n.claim.Cordon != theirs
}

// usage counts for the start of a node. One that failed, and was broken before, holds back only others like it.
func (c *checker) usage(a action, r *Rollout, brokenBefore bool) usage {
	var u usage
	inProgress := func(n node) bool { return n.holder(r.UID).takesSlot() && needsSlot(n, r) }
	hasFailed := func(n node) bool { return n.state(r.UID) == failed && (brokenBefore || !n.holder(r.UID).BrokenBefore) }
	for _, n := range c.nodes {
		if c.maybeSelected(n, r, a.window) {
			u.selected++
		}
		name := n.last().Name
		if name == a.name {
			continue
		}
		switch {
		case mustKnow(n, a.window, inProgress):
			u.inProgress = append(u.inProgress, name)
		case n.ever(a.window, r.skips):
		case n.always(a.window, hasFailed):
			u.failed = append(u.failed, name)
		case mustKnow(n, a.window, hasFailed) && n.ever(a.window, inProgress):
			u.failing = append(u.failing, name)
		}
		if c.surelyUnavailable(n, r, a.window) {
			u.unavailable = append(u.unavailable, name)
		}
	}
	return u
}

// managedPods returns the pods that the rollout looks after on a node, over all time.
func (c *checker) managedPods(node string, r *Rollout) []*pod {
	return slices.DeleteFunc(slices.Clone(c.podsOn[node]), func(p *pod) bool { return c.groupOf(p, r) < 0 })
}

func exists(*corev1.Pod) bool { return true }

func (c *checker) maybeSelected(n timeline[node], r *Rollout, w window) bool {
	return n.ever(w, r.matches) && (r.hasNoPods() ||
		slices.ContainsFunc(c.managedPods(n.last().Name, r), func(p *pod) bool { return p.ever(w, exists) }) ||
		slices.ContainsFunc(r.Spec.DaemonSets, func(g group) bool { return c.mayPlace(g, n, w, mayBeMeantFor) }))
}

func (c *checker) surelyUnavailable(n timeline[node], r *Rollout, w window) bool {
	if !n.always(w, r.matches) {
		return false
	}
	down := mustKnow(n, w, node.hasClaim) || n.always(w, node.cordoned) || n.always(w, node.notReady)
	if r.hasNoPods() {
		return down
	}
	managed := c.managedPods(n.last().Name, r)
	if !down && slices.ContainsFunc(managed, func(p *pod) bool { return p.ever(w, ready) }) {
		return false
	}
	return slices.ContainsFunc(managed, func(p *pod) bool { return p.always(w, exists) }) ||
		slices.ContainsFunc(r.Spec.DaemonSets, func(g group) bool { return len(c.mustPlace(g, n, w)) > 0 })
}

// maybeUnavailable reports whether rollbook could have seen the node as unavailable already, so that starting it costs nothing.
func (c *checker) maybeUnavailable(w write, r *Rollout) bool {
	if w.maybeOut() {
		return true
	}
	managed := c.managedPods(w.name, r)
	return slices.ContainsFunc(r.Spec.DaemonSets, func(g group) bool {
		return !slices.ContainsFunc(managed, func(p *pod) bool { return c.inGroup(p, g) && p.always(w.window, serving) })
	}) || c.hasUnreadyManagedPod(w.action, r)
}

// isRepair reports whether the node had failed. It need not be marked so: a node whose pod broke after its release counts as failed too,
// unless the claim says that it was broken before.
func (c *checker) isRepair(w write, r *Rollout, brokenBefore bool) bool {
	return w.before.state(r.UID) == failed || w.before.Labels[stateLabel] == string(failed) || !brokenBefore && c.hasUnreadyManagedPod(w.action, r)
}

func (c *checker) hasUnreadyManagedPod(a action, r *Rollout) bool {
	return slices.ContainsFunc(c.managedPods(a.name, r), func(p *pod) bool {
		return !p.removedBefore(a.revision) && p.ever(a.window, func(p *corev1.Pod) bool { return !ready(p) })
	})
}
