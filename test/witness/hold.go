package witness

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// A hold lists those whom a node has been handed over to: whoever set the annotation, and NodeMaintenance objects. Its methods accept nil.
type hold struct {
	Annotation bool        `json:"annotation"`
	Requests   []types.UID `json:"requests"`
}

func (h *hold) active() bool { return h != nil && (h.Annotation || len(h.Requests) > 0) }

// without returns those who are not in the other hold.
func (h *hold) without(other *hold) *hold {
	switch {
	case h == nil:
		return &hold{}
	case other == nil:
		return h
	}
	inOther := func(request types.UID) bool { return slices.Contains(other.Requests, request) }
	return &hold{h.Annotation && !other.Annotation, slices.DeleteFunc(slices.Clone(h.Requests), inOther)}
}

// hold returns nil if the node has not been handed over, by a live rollout or by a deleted one.
func (n node) hold() *hold {
	for _, h := range slices.Concat(n.claim.Holders, n.claim.Abandoned) {
		if h.Hold != nil {
			return h.Hold
		}
	}
	return nil
}

func (n node) hasHoldAnnotation() bool {
	_, ok := n.Annotations[holdAnnotation]
	return ok
}

func (n node) keepsRollbookOff() bool {
	return slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == keepOffTaint })
}

// checkHandOver checks a write that adds someone to the holder's hold. They may power the node off at once.
func (c *checker) checkHandOver(w write, h holder) {
	added := h.Hold.without(w.before.hold())
	if !added.active() {
		return
	}
	if w.before.state(h.UID) == unclaimed {
		c.violationf(Budget, w.action, "handed over a node that rollout %s had not claimed", h.Rollout)
	}
	for _, other := range w.after.claim.Holders {
		if other.UID != h.UID && other.State.inProgress() {
			c.violationf(Held, w.action, "handed the node over while rollout %s was at work on it", other.Rollout)
		}
	}
	if added.Annotation {
		c.requireSomeSpecAllows(DrainedFirst, w.action, h.UID, func(r *Rollout) string { return c.drainProblem(w.action, r) })
		c.checkOwnPodIsSafe(w, h)
	}
	for _, request := range added.Requests {
		c.requireSomeSpecAllows(DrainedFirst, w.action, h.UID, func(r *Rollout) string { return c.requestProblem(w.action, r, c.maintenance[request]) })
	}
}

// checkOwnPodIsSafe checks that rollbook cannot be powered off with a node that it hands over to a person.
func (c *checker) checkOwnPodIsSafe(w write, h holder) {
	for _, p := range c.pods {
		if p.name() != c.OwnPod || !p.always(w.window, func(p *corev1.Pod) bool { return running(p) && p.Spec.NodeName != "" }) {
			continue
		}
		// A new process has yet to find out where its pod may run.
		knowsPlacement := !c.mayHaveRestarted(w.from, w.sent)
		if p.last().Spec.NodeName == w.name {
			c.violationf(Held, w.action, "handed over the node that its own pod runs on")
		} else if len(h.Hold.Requests) == 0 && !w.after.keepsRollbookOff() && !c.Rewritten && knowsPlacement &&
			w.node.always(w.window, func(n node) bool { return c.surelyFits(p.last(), n) }) {
			c.violationf(Held, w.action, "handed over a node that its own pod could move to, without the taint %s", keepOffTaint)
		}
	}
}

// surelyFits reports whether neither a selector, a volume nor a taint other than the cordon's keeps the pod off the node.
func (c *checker) surelyFits(p *corev1.Pod, n node) bool {
	selected, err := nodeaffinity.GetRequiredNodeAffinity(p).Match(n.Node)
	return err == nil && selected &&
		every(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable }) &&
		every(p.Spec.Volumes, func(v corev1.Volume) bool {
			if v.PersistentVolumeClaim == nil {
				return v.HostPath == nil && v.Ephemeral == nil
			}
			pv := c.volumes.byPVC[types.NamespacedName{Namespace: p.Namespace, Name: v.PersistentVolumeClaim.ClaimName}]
			return !c.volumes.unreadable && pv != nil && pv.Spec.CSI != nil && pv.Spec.NodeAffinity == nil
		})
}

// checkStaysHeld checks that a write takes the node from nobody who was given it under this claim, and has wanted it ever since.
func (c *checker) checkStaysHeld(w write) {
	if w.before.hold() == nil || c.isTakenBack(w) {
		return
	}
	for _, v := range w.node.streak(func(n node) bool { return n.hold() != nil }) {
		given, what := v.Object.hold(), "returned the node to service"
		if !w.returnsToService() {
			// Once someone has lifted the cordon, the node can no longer be called drained.
			if v.Object.Node != w.before.Node || !w.before.cordoned() {
				continue
			}
			given, what = given.without(w.after.hold()), "ended the hold"
		}
		if who := c.stillWants(w.action, given, v.Revision); who != "" {
			c.violationf(Held, w.action, "%s while %s wanted it", what, who)
			return
		}
	}
}

// stillWants names someone in the hold who has wanted the node from the revision until the action, or returns "".
func (c *checker) stillWants(a action, h *hold, since int64) string {
	// If the annotation was taken off and put back a moment ago, rollbook may have seen only the first.
	annotated := a.node.streak(node.hasHoldAnnotation)
	putBack := len(annotated) < len(a.node) && a.node[len(a.node)-len(annotated)-1].Object.hold() != nil
	if h.Annotation && len(annotated) > 0 && annotated[0].Revision <= since && (!putBack || a.node.always(a.window, node.hasHoldAnnotation)) {
		return "the annotation " + holdAnnotation
	}
	for _, uid := range h.Requests {
		request := c.maintenance[uid].before(a.revision)
		if len(request) > 0 && len(request.streak((*NodeMaintenance).wantsNode)) == len(request) {
			return "NodeMaintenance " + request.last().Name
		}
	}
	return ""
}

// isTakenBack reports whether the node has no cordon, and no rollout that could look after its hold. That is how a person takes it back.
func (c *checker) isTakenBack(w write) bool {
	return !w.before.cordoned() && !slices.ContainsFunc(w.before.claim.Holders, func(h holder) bool {
		r, live := c.rollout[h.UID].at(w.revision)
		return h.Hold != nil && live && (r.DeletionTimestamp == nil || h.Hold.active())
	})
}

// checkHeldMarks checks the state label and the taint that come with a new claim annotation.
func (c *checker) checkHeldMarks(w write) {
	if c.Rewritten || !w.after.hasClaim() || w.after.Annotations[claimAnnotation] == w.before.Annotations[claimAnnotation] {
		return
	}
	now, label := w.after.hold(), state(w.after.Labels[stateLabel])
	hasFailed := slices.ContainsFunc(w.after.claim.Holders, func(h holder) bool { return h.State == failed }) ||
		slices.ContainsFunc(w.after.claim.Abandoned, func(h holder) bool { return !h.Hold.active() })
	switch {
	case label == held && !now.active():
		c.violationf(Held, w.action, "labelled a node as held that is not")
	case label != held && now.active() && !hasFailed:
		c.violationf(Held, w.action, "labelled a held node as %q", label)
	}
	if len(now.without(w.before.hold()).Requests) > 0 && w.after.keepsRollbookOff() {
		c.violationf(Held, w.action, "handed the node over to a NodeMaintenance with the taint %s, which keeps its new pods away", keepOffTaint)
	}
}
