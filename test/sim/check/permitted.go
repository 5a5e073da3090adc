package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

func (c *Checker) startIsPermitted(s nodeStart) {
	spec, marks := s.rollout.Spec, s.node.Marks
	var why string
	switch {
	case spec.Mode == event.Observe:
		why = "the mode is Observe"
	case spec.Paused:
		why = "the rollout is paused"
	case c.runState(s.rollout.UID).abortProblem() != "":
		why = c.runState(s.rollout.UID).abortProblem()
	case s.rollout.Deleting || !s.rollout.HasFinalizer:
		why = "the rollout is being deleted or lacks its finalizer"
	case c.kuredHoldsLock(s.rollout):
		why = "kured holds its lock"
	case marks.Skip && !holdsNodes(s.rollout):
		why = "the node is marked skip"
	case !s.node.Ready && !holdsNodes(s.rollout) || s.node.Leaving:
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
	c.Failf(Permitted, "%s starts %s, though %s", s.rollout.Name, s.node.Name, why)
}

// markIsPermitted checks the decision to mark a node changed, which is the last point at which it could still be released.
func (c *Checker) markIsPermitted(r *event.Rollout, node *event.Node, h *event.Holder) {
	if h == nil {
		c.Failf(Permitted, "%s changes %s without having claimed it", r.Name, node.Name)
		return
	}
	failed := slices.DeleteFunc(slices.Clone(c.observed.nodes), func(n *event.Node) bool {
		return !hasFailed(n.Marks, r.UID) || n.Marks.Skip || claimedAsBroken(n, r.UID)
	})
	switch {
	case h.State != event.StateClaimed:
	case c.reasonToWait(r, node, h) != "":
		c.Failf(Permitted, "%s changes %s, though %s", r.Name, node.Name, c.reasonToWait(r, node, h))
	case r.Deleting || node.Marks.Skip && !holdsNodes(r):
		c.Failf(Permitted, "%s changes %s, though it is deleted, or the node is marked skip", r.Name, node.Name)
	case len(failed) > r.Spec.MaxFailed && !h.Repair:
		c.Failf(Budget, "%s changes %s, though %s has failed and the run is halted", r.Name, node.Name, failed[0].Name)
	}
}

func (c *Checker) evictionIsPermitted(command *event.Command, node *event.Node) {
	r, h, pod := c.observed.rollouts.get(command.Holder), holder(node.Marks, command.Holder), c.observed.pods.get(command.Object.UID)
	if r != nil && pod != nil && !validates(r, pod) {
		c.beforesHaveSucceeded(r, node, "drain")
	}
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
	case c.reasonToWait(r, node, h) != "":
		why = c.reasonToWait(r, node, h)
	case ruleOf(r.Spec.Drain, pod).Action == event.DrainAwait:
		why = "a rule says that it goes by itself"
	case ruleOf(r.Spec.Drain, pod).Action != event.DrainForce && !c.drainAskedFor(r, node.Name).mayLose(r.Spec.Drain, pod):
		why = "that loses the pod or its data"
	case r.Spec.WaitFor != nil && r.Spec.WaitFor.Timeout == 0 && h.State == event.StateClaimed && c.isAwaited(r.Spec.WaitFor, pod):
		why = "waitFor lets it finish"
	case c.drainAskedFor(r, node.Name).awaitForEver(pod):
		why = "a request lets it finish"
	case c.ownPodMayLeave(r, pod) && node.Marks.KeepOff:
		return
	case !c.mustLeave(r, pod) && !c.mayNeedEviction(pod):
		why = "the drain is not for it"
	default:
		return
	}
	c.Failf(Permitted, "%s is to be evicted from %s, though %s", command.Object, node.Name, why)
}

// mayNeedEviction reports whether rollbook cannot know that a pod may stay: it has not seen the pod's ResourceClaim, or the pod
// is an orphan whose DaemonSet it never saw.
func (c *Checker) mayNeedEviction(pod *event.Pod) bool {
	return c.createdBy[pod.UID] != "" && pod.DaemonSet == "" ||
		slices.ContainsFunc(pod.ResourceClaims, func(name string) bool { return c.observed.resourceClaims.named(pod.Namespace, name) == nil })
}
