package explain

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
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
	case node.ClaimMayLand(e.s, n):
		patch, _ := node.OpenPatch(e.s, n)
		l.Reason = cmp.Or(node.Refusal(patch), event.Claiming.Reason())
	default:
		l.Reason = cmp.Or(e.unhealthyPod(n), e.strayJob(n))
	}
	return l
}

// strayJob names a Job that outlives the node's claim. It keeps the other control-plane nodes from starting.
func (e *Explainer) strayJob(n *event.Node) event.Reason {
	switch j := admit.JobWithoutClaim(e.s, n); {
	case j == nil:
		return event.NoReason
	case j.Deleting:
		return event.RemovingJob.About(j.Ref)
	default:
		return event.JobRunning.About(j.Ref)
	}
}

// deletedHolder returns what is left on a link's node of the rollout that it waits for. found is false if that rollout is at work there.
// A new rollout can have the name of a deleted one, and so seem to wait for itself.
func (e *Explainer) deletedHolder(l Link) (left Link, found bool) {
	name, n := l.Reason.Via, e.s.Node(l.Node)
	row := e.s.Progress.Get(name, l.Node)
	if n == nil || n.Marks.Claim == nil || row != nil && row.Claimed && name != l.Rollout {
		return Link{}, false
	}
	for _, h := range n.Marks.Claim.Abandoned {
		if h.Rollout == name {
			return Link{Explanation: Explanation{Reason: Abandonment(h)}, Rollout: name, Node: n.Name}, true
		}
	}
	if row != nil && name != l.Rollout {
		return Link{}, false
	}
	// The rollout has just gone, and the claim has yet to say so.
	return Link{Explanation: Explanation{Reason: event.Recording.Reason()}, Node: n.Name}, true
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
