package witness

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// checkRemovals checks rollbook's deletions and evictions of one pod. It may delete its own pull pods at any time.
func (c *checker) checkRemovals(p *pod) {
	end, ended := p.end()
	n := c.node[p.last().Spec.NodeName]
	if len(p.removals) == 0 || !ended || pullsFor(p.last()) != "" || len(n.before(end.Revision)) == 0 {
		return
	}
	first := p.removals[0]
	a := c.newAction(n, end.Revision, first.Sent)
	if deletedTwice(p.removals) {
		c.violationf(Once, a, "deleted pod %s twice", p.name())
	}
	switch {
	case end.Seen.Before(first.Arrived):
		// Someone else's deletion came first, so rollbook's changed nothing.
	case !first.Evicted:
		c.checkDeletion(p, a)
	case !a.node.ever(a.window, node.hasClaim):
		c.violationf(Once, a, "evicted pod %s from a node that it had not claimed", p.name())
	default:
		c.checkTogether(p, a)
		c.checkBeforeEviction(p, a)
	}
}

// deletedTwice ignores requests that overlapped or that a proxy delayed. In those cases rollbook cannot know that the first
// succeeded, and the second does no harm.
func deletedTwice(removals []Removal) bool {
	undelayed := slices.DeleteFunc(slices.Clone(removals), func(r Removal) bool { return r.Evicted || r.Arrived.After(r.Sent) })
	return len(undelayed) > 1 && undelayed[len(undelayed)-1].Sent.After(undelayed[0].Answered)
}

func (c *checker) checkDeletion(p *pod, a action) {
	var covering []types.UID
	for _, r := range c.rollouts {
		past := r.before(a.revision)
		if past.anyVersion(func(r *Rollout) bool { return c.groupOf(p, r) >= 0 }) {
			covering = append(covering, r.last().UID)
		} else if past.anyVersion(func(r *Rollout) bool { return r.Spec.Validation.Pods.has(p.last()) }) {
			return // rollbook restarts a validator that was Ready before the upgrade.
		}
	}
	if len(covering) == 0 {
		c.violationf(Successor, a, "deleted pod %s, which no rollout's DaemonSet would replace", p.name())
		return
	}
	i := slices.IndexFunc(covering, func(rollout types.UID) bool { return markedChanged(a, rollout) })
	if i < 0 {
		c.violationf(Budget, a, "deleted pod %s on a node that was not claimed and marked changed", p.name())
	}
	rollout := covering[max(i, 0)]
	c.requireSomeSpecAllows(DrainedFirst, a, rollout, func(r *Rollout) string { return c.drainProblem(a, r) })
	c.requireSomeSpecAllows(Successor, a, rollout, func(r *Rollout) string {
		if slices.ContainsFunc(r.Spec.DaemonSets, func(g group) bool { return c.inGroup(p, g) && c.mayPlace(g, a.node, a.window, fits) }) {
			return ""
		}
		return fmt.Sprintf("deleted pod %s though no DaemonSet of its group selects and tolerates the node", p.name())
	})
	c.requireSomeSpecAllows(Once, a, rollout, func(r *Rollout) string {
		if c.neededReplacing(p, a, r) {
			return ""
		}
		return fmt.Sprintf("deleted pod %s, which was on the current template", p.name())
	})
}

// markedChanged reports whether the rollout had marked the node changed. It also accepts a node that has failed since, because
// a deletion can arrive late.
func markedChanged(a action, rollout types.UID) bool {
	isChanged := func(n node) bool { return n.state(rollout) == changed }
	unmarked := a.node.streak(func(n node) bool { return !isChanged(n) })
	if len(unmarked) == 0 {
		return isChanged(a.node.last())
	}
	lostByOthers := !unmarked[0].byRollbook()
	return (lostByOthers || a.node.last().state(rollout) == failed) && a.node.ever(a.window, isChanged)
}

// neededReplacing reports whether there was a reason to replace the pod.
func (c *checker) neededReplacing(p *pod, a action, r *Rollout) bool {
	// A changed node's upgrade is always finished, so a pod that was outdated when the node was marked still counts.
	w := a.window
	step := a.node.streak(func(n node) bool { return n.state(r.UID) == changed })
	if len(step) > 0 {
		w = c.widen(w, step[0].Seen)
	}
	// One outdated pod justifies replacing its own group and the later groups, but only once. Replacing the new pods again needs a
	// newer reason.
	boundAt := p.bound().Revision
	successor := len(step) > 0 && boundAt > step[0].Revision
	for _, other := range c.managedPods(a.name, r) {
		alreadyReplaced := successor && other.removedBefore(boundAt)
		// In mode WhenDrained it also justifies replacing the earlier groups.
		takes := c.groupOf(other, r) <= c.groupOf(p, r) || r.mode() == modeWhenDrained
		if !alreadyReplaced && takes && c.maybeOutdated(other, r, w) {
			return true
		}
	}
	if successor {
		return false
	}
	holderVersions := a.node.streak(func(n node) bool { return n.state(r.UID) != unclaimed })
	if len(holderVersions) > 0 {
		w = c.widen(w, holderVersions[0].Seen)
	}
	return p.ever(w, func(p *corev1.Pod) bool { return !ready(p) }) ||
		holderVersions.anyVersion(func(n node) bool { return n.state(r.UID) == failed }) ||
		a.node.ever(w, r.requestedOn)
}

// widen stretches the window back to what rollbook knew at an earlier moment.
func (c *checker) widen(w window, moment time.Time) window {
	if from := c.knownAt(moment); from.Before(w.from) {
		w.from = from
	}
	return w
}

// maybeOutdated reports whether rollbook could have taken the pod for outdated or orphaned.
func (c *checker) maybeOutdated(p *pod, r *Rollout, w window) bool {
	i := c.groupOf(p, r)
	return i >= 0 && p.ever(w, func(version *corev1.Pod) bool {
		sets, _ := c.daemonSet[daemonSetOf(version)].during(w)
		return len(sets) == 0 || !every(sets, func(set *appsv1.DaemonSet) bool {
			return c.isCurrent(version, set, r.Spec.DaemonSets[i])
		})
	})
}
