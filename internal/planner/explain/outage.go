package explain

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// outage says why a node is out of service although no rollout is at work on it.
func (e *Explainer) outage(n *event.Node) Link {
	l := Link{Node: n.Name}
	switch claim := n.Marks.Claim; {
	case claim != nil && len(claim.Abandoned) > 0:
		l.Rollout, l.Reason = claim.Abandoned[0].Rollout, Abandonment(claim.Abandoned[0])
	case !n.Ready:
		l.Reason = event.NodeNotReady.Reason()
	case n.Marks.Unreadable:
		l.Reason = event.ClaimUnreadable.Reason()
	case n.ClaimLost:
		l.Reason = event.ClaimLost.About(n.Ref)
	case n.Marks.Cordoned && node.CordonedByOther(n):
		l.Reason = event.Cordoned.Reason()
	case claim != nil:
		// The claim is that of a rollout that has just gone, and is about to be removed.
		l.Reason = event.Recording.Reason()
	default:
		l.Reason = e.unhealthyPod(n)
	}
	return l
}

// Abandonment returns why a deleted rollout's entry is still in a node's claim.
func Abandonment(h event.Holder) event.Reason {
	if h.Hold.Active() {
		return event.Reason{Code: event.Abandoned, Cause: event.OnHold}
	}
	return event.Reason{Code: event.Abandoned, Cause: h.Failure}
}

// unhealthyPod names the pod that makes a Ready node count as unavailable: one of the rollout's, which may be missing, or else a static pod.
func (e *Explainer) unhealthyPod(n *event.Node) event.Reason {
	pods, row := e.s.PodsOn(n.Name), e.s.Progress.Get(e.name, n.Name)
	for _, pod := range pods {
		if row != nil && !pod.Serving() && slices.ContainsFunc(row.Members, func(m event.Member) bool { return m.Pod == pod.UID }) {
			return whyNotServing(pod)
		}
	}
	for _, set := range e.status.Target.DaemonSets {
		ds := e.s.DaemonSets.Get(set.Namespace, set.Name)
		// A pod that has ended is no member, and is as good as missing.
		if ds != nil && ds.Placement.Selects(n) && !slices.ContainsFunc(pods, func(pod *event.Pod) bool { return pod.DaemonSet == ds.UID && pod.Serving() }) {
			return event.AwaitingPod.About(ds.Ref)
		}
	}
	if pod := node.UnreadyMirrorPod(pods); pod != nil {
		return whyNotServing(pod)
	}
	return event.NoReason
}

func whyNotServing(pod *event.Pod) event.Reason {
	switch {
	case pod.Terminating:
		return event.PodTerminating.About(pod.Ref)
	case pod.Finished:
		return event.PodFailed.WithProblem(pod)
	case pod.CannotBeScheduled():
		return event.Unschedulable.WithProblem(pod)
	}
	return event.PodNotReady.WithProblem(pod)
}
