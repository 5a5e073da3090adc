package drain

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// AwaitDrainable does what has to happen before the node is claimed: it runs a waitFor that does not cordon, and in
// mode WhenDrained it helps rollbook's own pod to leave. It returns why a claim would only keep the node out of service for nothing.
func AwaitDrainable(v *node.View, d *node.Desired) event.Reason {
	if why := awaitNewAttempt(v, d); why != event.NoReason {
		return why
	}
	wait := v.Rollout.Spec.WaitFor
	if wait != nil && !wait.Cordon && v.Holder == nil {
		if !v.Was.Claimed {
			d.Continue(node.WaitForTimer)
		}
		if !WaitForPods(v, d) {
			return event.WaitingForPods.Reason()
		}
	}
	leaving := Leaving(v)
	if v.Policy.AwaitsDrain() {
		keepOwnPodOff(v, d, leaving)
		if len(leaving) > 0 || d.KeepOff {
			return event.NotDrained.Reason()
		}
	}
	return Obstacle(v, leaving)
}

// Obstacle returns why one of the leaving pods will stay until a person acts.
func Obstacle(v *node.View, leaving []*event.Pod) event.Reason {
	all := waits(v)
	for _, pod := range leaving {
		finishesByItself := slices.ContainsFunc(all, func(wait *event.WaitFor) bool { return wait.Cordon && wait.Matches(pod) })
		if why := cannotLeave(v, pod); why != event.NoReason && !finishesByItself {
			return why
		}
	}
	return event.NoReason
}
