package witness

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// confirmDelay is the least time from rollbook's cordon to its live read of the node.
const confirmDelay = 500 * time.Millisecond

// drainProblem returns why the node was not ready for the destructive step, or "".
func (c *checker) drainProblem(a action, r *Rollout) string {
	if !r.needsEmptyNode() {
		return ""
	}
	open := a.node.streak(func(n node) bool { return !n.cordoned() })
	if len(open) > 0 && (open[0].byRollbook() || !a.node.ever(a.window, node.cordoned)) {
		return "took the destructive step on a node that was not cordoned"
	}
	var left []string
	for _, p := range c.podsOn[a.name] {
		if c.blocksStep(p, a, r) {
			left = append(left, p.name())
		}
	}
	if len(left) > 0 {
		return fmt.Sprintf("took the destructive step while %v had yet to leave", left)
	}
	if volume, p := c.leftoverVolume(a, r); p != nil && !a.maybeHeldWhileDown(r) {
		return fmt.Sprintf("took the destructive step while the volume %s of %s was in use", volume, p.name())
	}
	return ""
}

// mustLeave reports whether the rollout's drain has to remove the pod. A kubelet reports a pod as finished before it has
// unmounted its volumes, so a pod that is being deleted counts until it is gone.
func (a action) mustLeave(p *corev1.Pod, r *Rollout) bool {
	over := finished(p) && (p.DeletionTimestamp == nil || a.isFirstReleaseClaim(r))
	if over || mirror(p) || r.Spec.Validation.Pods.has(p) || daemonSetOf(p) != "" && !r.awaits(p) {
		return false
	}
	if r.Asked != nil {
		return r.Asked.selects(p)
	}
	return !r.excludesFromDrain(p.Labels) && (r.awaits(p) || r.Spec.Drain.Only == nil || r.Spec.Drain.Only.matches(p))
}

// maybeHeldWhileDown reports whether rollbook could have seen a node that is wanted for a hold as NotReady. Its
// kubelet then reports neither a pod nor a volume as gone.
func (a action) maybeHeldWhileDown(r *Rollout) bool {
	return r.Spec.Maintenance != nil && a.node.ever(a.window, node.notReady)
}

// isFirstReleaseClaim reports whether rollbook inherited the claim from its first release, which did not wait for volumes. The
// claim's rules number is not trusted if the witness saw rollbook write the claim.
func (a action) isFirstReleaseClaim(r *Rollout) bool {
	holderVersions := a.node.streak(func(n node) bool { return n.state(r.UID) != unclaimed })
	return len(holderVersions) > 0 && !holderVersions[0].byRollbook() && holderVersions.last().holder(r.UID).Rules == 0
}

func (c *checker) blocksStep(p *pod, a action, r *Rollout) bool {
	now, there := p.at(a.revision)
	if !there || now.Spec.NodeName == "" || c.isRollbook(p) || c.exemptFromDrain(p) || now.DeletionTimestamp != nil && a.maybeHeldWhileDown(r) {
		return false
	}
	versions, _ := p.during(a.window)
	return every(versions, func(p *corev1.Pod) bool { return a.mustLeave(p, r) }) && a.readAfterBinding(p)
}

// surelyEvicts reports whether rollbook must have known that the pod is on the node, and is for the drain to evict.
func (c *checker) surelyEvicts(p *pod, a action, r *Rollout) bool {
	return p.always(a.window, func(p *corev1.Pod) bool {
		return p.Spec.NodeName != "" && running(p) && a.mustLeave(p, r) && !r.awaits(p)
	}) &&
		!c.isRollbook(p) && !c.exemptFromDrain(p) && (r.Spec.Maintenance == nil || a.node.always(a.window, r.surelyDrainsBySpec))
}

// readAfterBinding reports whether the live read, which has no lag, must have come after the pod was bound.
func (a action) readAfterBinding(p *pod) bool {
	bound := p.bound()
	if !bound.Seen.After(a.from) {
		return true
	}
	holderVersions := a.node.streak(func(n node) bool { return n.cordoned() && n.hasClaim() })
	if len(holderVersions) == 0 {
		return false
	}
	start := holderVersions[0]
	ownCordon := start.byRollbook() && start.Object.claim.Cordon == ours
	return bound.Revision < start.Revision || (ownCordon && bound.Seen.Before(start.Sent.Add(confirmDelay)))
}

// isRollbook reports whether the pod is rollbook's own, which stays if it has nowhere to go.
func (c *checker) isRollbook(p *pod) bool {
	return p.name() == c.OwnPod || p.last().Labels["app.kubernetes.io/name"] == "rollbook"
}

// exemptFromDrain reports whether the pod is a pull pod, belongs to one of rollbook's Jobs, or is one that a rollout replaces.
func (c *checker) exemptFromDrain(p *pod) bool {
	return p.last().Labels[jobLabel] != "" || slices.ContainsFunc(c.rollouts, func(r timeline[*Rollout]) bool {
		return r.anyVersion(func(r *Rollout) bool { return c.groupOf(p, r) >= 0 })
	})
}
