package drain

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// unwatchedCauseLife is how long a node is left alone when no watch would show that the cause of its failed drain
// is over, as with a webhook that refuses evictions. Each try evicts the node's other pods, so it is long.
const unwatchedCauseLife = time.Hour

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
	for _, pod := range leaving {
		finishesByItself := wait != nil && wait.Cordon && wait.Pods.Matches(pod.Labels)
		if why := Unevictable(v, pod); why != event.NoReason && !finishesByItself {
			return why
		}
	}
	return event.NoReason
}

// RecordFailure notes in the row that the drain could not finish, so that it is not tried again while nothing has changed.
func RecordFailure(v *node.View, d *node.Desired, why event.Reason) {
	d.Row.FailedDrain = event.FailedDrain{
		Reason: why, Generation: v.Rollout.Generation, Digest: v.Rollout.Target.Digest, Requested: v.Requested(), At: v.State.Steady,
	}
}

// awaitNewAttempt returns why the node's last drain failed, until the cause, the spec
// or the target has changed, or someone has newly asked for the upgrade.
func awaitNewAttempt(v *node.View, d *node.Desired) event.Reason {
	failed := &d.Row.FailedDrain
	failed.Requested = failed.Requested && v.Requested()
	unchanged := failed.Reason != event.NoReason && failed.Generation == v.Rollout.Generation &&
		failed.Digest == v.Rollout.Target.Digest && failed.Requested == v.Requested()
	if unchanged {
		if remains, unwatched := causeRemains(v, failed.Reason); remains && (!unwatched || !d.WaitUntil(failed.At.Add(unwatchedCauseLife))) {
			return failed.Reason
		}
	}
	*failed = event.FailedDrain{}
	return event.NoReason
}

// causeRemains reports whether what stopped a drain is still there. unwatched is set if it could also end unseen.
func causeRemains(v *node.View, why event.Reason) (remains, unwatched bool) {
	if why.Code == event.CordonContested {
		return !node.CordonedByOther(v.Node), false
	}
	if why.Cause == event.VolumeInUse {
		// A pod that may stay could be using the volume by now. Only another live read can tell.
		return slices.Contains(v.Node.VolumesInUse, why.Via), true
	}
	leaving := Leaving(v)
	at := slices.IndexFunc(leaving, func(p *event.Pod) bool { return p.UID == why.Object.UID })
	if at < 0 {
		return false, false
	}
	switch why.Cause {
	case event.DisruptionBudget, event.MultipleBudgets:
		return watchPDBs(v, leaving[at]).Protection() != Unprotected, false
	case event.NodeNotReady:
		return !v.Node.Ready || leaving[at].Terminating, false
	case event.MovingSelf:
		return !ownPodCanMoveNow(v), false
	default:
		return true, why.Cause == event.Refused
	}
}
