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
	switch claim, stray := n.Marks.Claim, admit.JobWithoutClaim(e.s, n); {
	case claim != nil && len(claim.Abandoned) > 0:
		l.Rollout, l.Reason = claim.Abandoned[0].Rollout, Abandonment(claim.Abandoned[0])
	case !n.Ready:
		l.Reason = event.NodeNotReady.Reason()
	case stray != nil:
		// This comes before the cordon, which must not be lifted yet.
		l.Reason = e.strayJob(stray)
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
		l.Reason = e.unhealthyPod(n)
	}
	return l
}

// strayJob returns the wait for a Job that outlives its node's claim.
func (e *Explainer) strayJob(j *event.Job) event.Reason {
	if j.Deleting {
		return event.RemovingJob.About(j.Ref)
	}
	why := event.Reason{Code: event.JobRunning, Object: j.Ref, Detail: j.Problem}
	for _, pod := range e.s.PodsOn(j.Node.Name) {
		if pod.Job == j.UID {
			why.Detail = cmp.Or(pod.Problem, why.Detail)
		}
	}
	return why
}

// deletedHolder handles a node that waits for a deleted rollout. It returns the link for that rollout's entry in the node's claim.
// A new rollout can have the name of the deleted one, and so seem to wait for itself.
func (e *Explainer) deletedHolder(waiter, node string, why event.Reason) (left Link, found bool) {
	n := e.s.Node(node)
	if why.Code != event.AnotherRollout && why.Code != event.InMaintenance || n == nil || n.Marks.Claim == nil {
		return Link{}, false
	}
	if row := e.s.Progress.Get(why.Via, node); row != nil && row.Claimed && why.Via != waiter {
		return Link{}, false
	}
	for _, h := range n.Marks.Claim.Abandoned {
		if h.Rollout == why.Via {
			return Link{Explanation: Explanation{Reason: Abandonment(h)}, Rollout: h.Rollout, Node: node}, true
		}
	}
	for _, h := range n.Marks.Claim.Holders {
		if r := e.s.Rollout(h.Rollout); h.Rollout == why.Via && (r == nil || r.UID != h.UID) {
			// The rollout has just gone, and the claim has yet to say so.
			return Link{Explanation: Explanation{Reason: event.Recording.Reason()}, Node: node}, true
		}
	}
	return Link{}, false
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
