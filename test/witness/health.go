package witness

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// checkHealthyFirst checks a node's return to service for every rollout that changed it under this claim, including one that
// has left the claim since.
func (c *checker) checkHealthyFirst(w write) {
	if !w.returnsToService() {
		return
	}
	claimVersions := w.node.streak(node.hasClaim)
	// A rollout that left the claim before the node was handed over does not answer for what happened to it afterwards.
	from := max(0, slices.IndexFunc(claimVersions, func(v Version[node]) bool { return v.Object.hold() != nil }))
	if w.before.hold() != nil && c.isTakenBack(w) {
		return
	}
	var judged []types.UID
	for _, v := range claimVersions[from:] {
		for _, h := range v.Object.claim.Holders {
			if h.State == changed && !slices.Contains(judged, h.UID) {
				judged = append(judged, h.UID)
				c.requireSomeSpecAllows(HealthyFirst, w.action, h.UID, func(r *Rollout) string {
					if reason := c.healthProblem(w.action, r, claimVersions[0].Revision); reason != "" {
						return "returned the node to service while " + reason
					}
					return ""
				})
			}
		}
	}
}

// healthProblem returns why the node was not ready to return to service, or "". claimedAt is the revision of its claim.
func (c *checker) healthProblem(a action, r *Rollout, claimedAt int64) string {
	if a.node.always(a.window, node.notReady) {
		return "it was NotReady"
	}
	if r.Spec.NodeVersion != nil {
		return cmp.Or(c.versionProblem(a, r, claimedAt), c.validationProblem(a, r.Spec.Validation.Pods))
	}
	if r.Spec.Maintenance != nil {
		return cmp.Or(c.controlPlaneProblem(a), c.baselineProblem(a, r), c.validationProblem(a, r.Spec.Validation.Pods))
	}
	managed := c.managedPods(a.name, r)
	replaced := slices.ContainsFunc(managed, func(p *pod) bool { return p.removedBefore(a.revision) && !p.removedBefore(claimedAt) })
	// A rollout that is being deleted does not have to follow a newer template.
	_, live := c.rollout[r.UID].at(a.revision)
	mustBeCurrent := replaced && live && c.rollout[r.UID].before(a.revision).last().DeletionTimestamp == nil

	for _, g := range r.Spec.DaemonSets {
		for _, set := range c.mustPlace(g, a.node, a.window) {
			verified := func(p *pod) bool {
				return !p.removedBefore(a.revision) && readyFor(p, a, r.Spec.MinReady.Duration) && p.ever(a.window, func(p *corev1.Pod) bool {
					return serving(p) && daemonSetOf(p) == set.last().UID &&
						(!mustBeCurrent || set.ever(a.window, func(set *appsv1.DaemonSet) bool { return c.isCurrent(p, set, g) }))
				})
			}
			if !slices.ContainsFunc(managed, verified) {
				return fmt.Sprintf("DaemonSet %s/%s had no current pod there that was Ready for minReady", set.last().Namespace, set.last().Name)
			}
		}
	}
	for _, p := range managed {
		if now, there := p.at(a.revision); there && p.removedBefore(a.revision) && metav1.GetControllerOfNoCopy(now) == nil {
			return fmt.Sprintf("the orphan %s was still there", p.name())
		}
	}
	return c.validationProblem(a, r.Spec.Validation.Pods)
}

// readyFor reports whether the pod could have seemed Ready for that long.
func readyFor(p *pod, a action, minReady time.Duration) bool {
	// Conditions carry whole seconds, and the witness may see a pod late.
	const slack = 1500 * time.Millisecond
	past := p.before(a.revision)
	for end := len(past); end > 0; end-- {
		if streak := past[:end].streak(ready); len(streak) > 0 && a.sent.Sub(streak[0].Seen) >= minReady-slack {
			return true
		}
		if !past[end-1].Seen.After(a.from) {
			break
		}
	}
	return minReady == 0
}

func (c *checker) validationProblem(a action, v *validators) string {
	if v == nil {
		return ""
	}
	passed, sentAway := false, c.sentAway(a)
	for _, p := range c.podsOn[a.name] {
		if v.has(p.last()) && slices.Contains(sentAway, daemonSetOf(p.last())) {
			passed = true
			continue
		}
		if p.removedBefore(a.revision) {
			continue
		}
		if p.always(a.window, func(p *corev1.Pod) bool { return v.has(p) && !ready(p) && !finished(p) && p.DeletionTimestamp == nil }) {
			return fmt.Sprintf("the validator %s was not Ready", p.name())
		}
		passed = passed || p.ever(a.window, func(p *corev1.Pod) bool { return v.has(p) && ready(p) })
	}
	if !passed {
		return "it had no Ready validator"
	}
	return ""
}
