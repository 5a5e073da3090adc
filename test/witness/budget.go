package witness

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// checkBudget judges the start of a node: a new holder, or a repair.
func (j *judge) checkBudget(w write, h holder) {
	if len(j.specs(h.UID, w.window)) == 0 {
		j.broke(Budget, w.act, "claimed for rollout %s, but no rollout has had the UID %q", h.Rollout, h.UID)
	}
	j.underSomeSpec(Budget, w.act, h.UID, func(r *Rollout) string { return j.overBudget(w, r) })
}

// usage is what the other nodes take of a rollout's budgets.
type usage struct {
	selected                        int
	inProgress, unavailable, failed []string
	// failing were in progress until a moment ago. rollbook may count each as
	// in progress or as failed, but not as neither.
	failing []string
}

func (j *judge) overBudget(w write, r *Rollout) string {
	if !needsSlot(w.after, r) {
		return ""
	}
	u := j.usage(w.act, r)
	maxParallel := limit(r.Spec.MaxParallel, "1", u.selected)
	maxUnavailable := limit(r.Spec.MaxUnavailable, "25%", u.selected)
	maxFailed := limit(r.Spec.MaxFailed, "0", u.selected)

	if !j.repairs(w, r) {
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
	if len(u.unavailable) >= maxUnavailable && !j.maybeUnavailable(w, r) {
		return fmt.Sprintf("started while %v were unavailable; maxUnavailable is %d of %d", u.unavailable, maxUnavailable, u.selected)
	}
	return j.overTopology(w, r, u)
}

func needsSlot(n node, r *Rollout) bool {
	return r.mode() != modeWhenDrained || n.claim.Cordon != theirs
}

func (j *judge) usage(a act, r *Rollout) usage {
	var u usage
	inProgress := func(n node) bool { return n.state(r.UID).inProgress() && needsSlot(n, r) }
	hasFailed := func(n node) bool { return n.state(r.UID) == failed }
	for _, n := range j.nodes {
		if j.maybeSelected(n, r, a.window) {
			u.selected++
		}
		name := n.last().Name
		if name == a.name {
			continue
		}
		switch {
		case knows(n, a.window, inProgress):
			u.inProgress = append(u.inProgress, name)
		case n.always(a.window, hasFailed):
			u.failed = append(u.failed, name)
		case knows(n, a.window, hasFailed) && n.ever(a.window, inProgress):
			u.failing = append(u.failing, name)
		}
		if j.surelyUnavailable(n, r, a.window) {
			u.unavailable = append(u.unavailable, name)
		}
	}
	return u
}

// drivers returns the pods that the rollout looks after on a node, over all time.
func (j *judge) drivers(node string, r *Rollout) []*pod {
	return slices.DeleteFunc(slices.Clone(j.podsOn[node]), func(p *pod) bool { return j.groupOf(p, r) < 0 })
}

func exists(*corev1.Pod) bool { return true }

func (j *judge) maybeSelected(n timeline[node], r *Rollout, w window) bool {
	return n.ever(w, r.matches) && (r.Spec.NodeVersion != nil ||
		slices.ContainsFunc(j.drivers(n.last().Name, r), func(p *pod) bool { return p.ever(w, exists) }) ||
		slices.ContainsFunc(r.Spec.DaemonSets, func(g group) bool { return j.mayPlace(g, n, w, mayBeMeantFor) }))
}

func (j *judge) surelyUnavailable(n timeline[node], r *Rollout, w window) bool {
	if !n.always(w, r.matches) {
		return false
	}
	down := knows(n, w, node.hasClaim) || n.always(w, node.cordoned) || n.always(w, node.notReady)
	if r.Spec.NodeVersion != nil {
		return down
	}
	drivers := j.drivers(n.last().Name, r)
	if !down && slices.ContainsFunc(drivers, func(p *pod) bool { return p.ever(w, ready) }) {
		return false
	}
	return slices.ContainsFunc(drivers, func(p *pod) bool { return p.always(w, exists) }) ||
		slices.ContainsFunc(r.Spec.DaemonSets, func(g group) bool { return len(j.mustPlace(g, n, w)) > 0 })
}

// maybeUnavailable reports whether starting the node could seem to add nothing.
func (j *judge) maybeUnavailable(w write, r *Rollout) bool {
	// A cordon that came with an earlier claim is rollbook's own, and it knows when that ended.
	foreignCordon := func(n node) bool { return n.cordoned() && n.claim.Cordon != ours }
	if w.before.hasClaim() || w.node.ever(w.window, foreignCordon) || w.node.ever(w.window, node.notReady) {
		return true
	}
	drivers := j.drivers(w.name, r)
	return slices.ContainsFunc(r.Spec.DaemonSets, func(g group) bool {
		return !slices.ContainsFunc(drivers, func(p *pod) bool { return j.inGroup(p, g) && p.always(w.window, serving) })
	}) || j.hasBrokenDriver(w.act, r)
}

// repairs reports whether the node had failed. That needs no mark: a node whose
// pod broke after its release counts as failed too.
func (j *judge) repairs(w write, r *Rollout) bool {
	return w.before.state(r.UID) == failed || w.before.Labels[stateLabel] == string(failed) || j.hasBrokenDriver(w.act, r)
}

func (j *judge) hasBrokenDriver(a act, r *Rollout) bool {
	return slices.ContainsFunc(j.drivers(a.name, r), func(p *pod) bool {
		return !p.removedBefore(a.revision) && p.ever(a.window, func(p *corev1.Pod) bool { return !ready(p) })
	})
}
