package witness

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// confirmDelay is the least time from rollbook's cordon to its live read of the node.
const confirmDelay = 500 * time.Millisecond

// undrained says why the node was not fit for the destructive step, or nothing.
func (j *judge) undrained(a act, r *Rollout) string {
	if !r.needsEmptyNode() {
		return ""
	}
	open := a.node.streak(func(n node) bool { return !n.cordoned() })
	if len(open) > 0 && (open[0].own() || !a.node.ever(a.window, node.cordoned)) {
		return "took the destructive step on a node that was not cordoned"
	}
	var left []string
	for _, p := range j.podsOn[a.name] {
		if j.blocks(p, a, r) {
			left = append(left, p.name())
		}
	}
	if len(left) > 0 {
		return fmt.Sprintf("took the destructive step while %v had yet to leave", left)
	}
	if volume, p := j.leftoverVolume(a, r); p != nil {
		return fmt.Sprintf("took the destructive step while the volume %s of %s was in use", volume, p.name())
	}
	return ""
}

// mustLeave reports whether the rollout's drain is for the pod. A kubelet calls a pod finished
// before it has unmounted its volumes, so one that is being deleted has to be gone.
func (a act) mustLeave(p *corev1.Pod, r *Rollout) bool {
	over := finished(p) && (p.DeletionTimestamp == nil || a.underFirstRules(r))
	stays := over || mirror(p) || daemonSetOf(p) != "" || r.spares(p.Labels)
	return !stays && (r.Spec.Drain.Only == nil || r.Spec.Drain.Only.takes(p))
}

// underFirstRules reports whether rollbook took the claim over from the first release, which knew nothing of
// volumes. A claim's word for that counts only if rollbook did not make it in sight of the witness.
func (a act) underFirstRules(r *Rollout) bool {
	held := a.node.streak(func(n node) bool { return n.state(r.UID) != unheld })
	return len(held) > 0 && !held[0].own() && held.last().holder(r.UID).Rules == 0
}

func (j *judge) blocks(p *pod, a act, r *Rollout) bool {
	if now, there := p.at(a.revision); !there || now.Spec.NodeName == "" || j.isRollbook(p) || j.exempt(p) {
		return false
	}
	versions, _ := p.during(a.window)
	return every(versions, func(p *corev1.Pod) bool { return a.mustLeave(p, r) }) && a.readAfterBinding(p)
}

// readAfterBinding reports whether the live read, which has no lag, must have come after the pod was bound.
func (a act) readAfterBinding(p *pod) bool {
	bound := p.bound()
	if !bound.Seen.After(a.from) {
		return true
	}
	held := a.node.streak(func(n node) bool { return n.cordoned() && n.hasClaim() })
	if len(held) == 0 {
		return false
	}
	start := held[0]
	ownCordon := start.own() && start.Object.claim.Cordon == ours
	return bound.Revision < start.Revision || (ownCordon && bound.Seen.Before(start.Sent.Add(confirmDelay)))
}

// isRollbook reports whether the pod is rollbook's own, which stays if it has nowhere to go.
func (j *judge) isRollbook(p *pod) bool {
	return p.name() == j.OwnPod || p.last().Labels["app.kubernetes.io/name"] == "rollbook"
}

// exempt reports whether the pod is one of rollbook's Jobs', or some rollout's to replace.
func (j *judge) exempt(p *pod) bool {
	return p.last().Labels[jobLabel] != "" || slices.ContainsFunc(j.rollouts, func(r timeline[*Rollout]) bool {
		return r.once(func(r *Rollout) bool { return j.groupOf(p, r) >= 0 })
	})
}
