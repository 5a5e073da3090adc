package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

func (c *Checker) startIsPermitted(s start) {
	spec, marks := s.rollout.Spec, s.node.Marks
	var why string
	switch {
	case spec.Mode == event.Observe:
		why = "the mode is Observe"
	case spec.Paused:
		why = "the rollout is paused"
	case c.course(s.rollout.UID).abort.surely:
		why = "the rollout is aborted"
	case s.rollout.Deleting || !s.rollout.Finalized:
		why = "the rollout is being deleted or lacks its finalizer"
	case marks.Skip:
		why = "the node is marked skip"
	case !s.node.Ready || s.node.Leaving:
		why = "the node is NotReady or being removed"
	case holder(marks, s.rollout.UID) != nil || marks.Claim != nil && len(marks.Claim.Abandoned) > 0:
		return
	case s.holder.Rules != event.CurrentRules:
		why = "its claim names the rules of an earlier release"
	case !matches(&spec.NodeSelector, s.node.Labels):
		why = "the node is not selected"
	case marks.Cordoned && !ourCordon(marks) && !spec.UpgradeCordoned && spec.Mode != event.WhenDrained:
		why = "someone else has cordoned the node"
	default:
		return
	}
	c.Brokef(Permitted, "%s starts %s, though %s", s.rollout.Name, s.node.Name, why)
}

// markIsPermitted judges the last moment at which a node can be let go.
func (c *Checker) markIsPermitted(r *event.Rollout, node *event.Node, h *event.Holder) {
	if h == nil {
		c.Brokef(Permitted, "%s changes %s without having claimed it", r.Name, node.Name)
		return
	}
	failed := slices.DeleteFunc(slices.Clone(c.told.nodes), func(n *event.Node) bool { return !hasFailed(n.Marks, r.UID) })
	switch {
	case h.State != event.StateClaimed:
	case c.heldBack(r, node, h) != "":
		c.Brokef(Permitted, "%s changes %s, though %s", r.Name, node.Name, c.heldBack(r, node, h))
	case r.Deleting || node.Marks.Skip:
		c.Brokef(Permitted, "%s changes %s, though it is deleted, or the node is marked skip", r.Name, node.Name)
	case len(failed) > r.Spec.MaxFailed && !h.Repair:
		c.Brokef(Budget, "%s changes %s, though %s has failed and the run is halted", r.Name, node.Name, failed[0].Name)
	}
}

func (c *Checker) evictionIsPermitted(command *event.Command, node *event.Node) {
	r, h, pod := c.told.rollouts.get(command.Holder), holder(node.Marks, command.Holder), c.told.pods.get(command.Object.UID)
	var why string
	switch {
	case r == nil || h == nil || pod == nil || pod.Node != node.Name:
		why = "the pod is on no node that the rollout holds"
	case validates(r, pod) && h.State != event.StateClaimed:
		return
	case h.Mode != event.Drain:
		why = "the mode is " + string(h.Mode)
	case !node.Marks.Cordoned:
		why = "the node is not cordoned"
	case c.heldBack(r, node, h) != "":
		why = c.heldBack(r, node, h)
	case pod.Controller == "" && !r.Spec.Drain.Force || pod.EmptyDir && !r.Spec.Drain.DeleteEmptyDirData:
		why = "that loses the pod or its data"
	case r.Spec.WaitFor != nil && r.Spec.WaitFor.Timeout == 0 && h.State == event.StateClaimed && matches(r.Spec.WaitFor.Pods, pod.Labels):
		why = "waitFor lets it finish"
	case c.ownPodMayLeave(r, pod) && node.Marks.KeepOff:
		return
	case !c.mustLeave(r, pod) && !c.inDoubt(pod):
		why = "the drain is not for it"
	default:
		return
	}
	c.Brokef(Permitted, "%s is to be evicted from %s, though %s", command.Object, node.Name, why)
}

// inDoubt reports whether rollbook cannot know that a pod may stay: its device
// claim has not been seen, or it is an orphan whose DaemonSet never was.
func (c *Checker) inDoubt(pod *event.Pod) bool {
	return c.makers[pod.UID] != "" && pod.DaemonSet == "" ||
		slices.ContainsFunc(pod.Claims, func(name string) bool { return c.told.claims.named(pod.Namespace, name) == nil })
}
