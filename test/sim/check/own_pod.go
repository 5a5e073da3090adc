package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// ownPodMayLeave reports whether the drain covers rollbook's own pod, and its volume lets it move.
func (c *Checker) ownPodMayLeave(r *event.Rollout, pod *event.Pod) bool {
	return c.isSelf(pod) && c.OwnVolumeMovable && !c.PVCsForbidden && c.drainAskedFor(r, pod.Node).cover(r.Spec.Drain, pod, nil)
}

// hasFreeNode reports whether another node is known to be in service.
func (c *Checker) hasFreeNode(beside *event.Node) bool {
	return slices.ContainsFunc(c.observed.nodes, func(n *event.Node) bool {
		return n.UID != beside.UID && n.Ready && !n.Leaving && len(n.Taints) == 0 && !n.Marks.Cordoned && n.Marks.Claim == nil
	})
}
