package drain

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// A node whose claim, preparation, hook or drain has failed is set aside: it is not tried again until the cause has changed.

// unwatchedCauseLife is how long a node is left alone when its cause could end unseen, as with a
// webhook that refuses evictions. Each try evicts the node's other pods, so it is long.
const unwatchedCauseLife = time.Hour

// SetAside notes in the row that an attempt at the node has failed.
func SetAside(v *node.View, d *node.Desired, why event.Reason) {
	failed := event.FailedDrain{
		Reason: why, Generation: v.Rollout.Generation, Digest: v.Rollout.Target.Digest, Requested: v.Requested(), At: v.State.Steady,
	}
	if why.Code == event.ClaimRefused && WasTried(v, &d.Row) {
		failed.DryRun = event.DryRunInDoubt
	}
	if status := v.State.RolloutStatus(v.Rollout.Name); status != nil && !v.Rollout.HasTarget() {
		// The target may turn out to be the one that it was, which is no change.
		failed.Digest = status.Digest
	}
	if why.Code.AwaitsRetry() {
		failed.Retry = v.Rollout.Controls.LastControl.Stamp
	}
	switch why.Cause {
	case event.Unschedulable:
		room := NewRoom(v.State)
		failed.Nodes, failed.Fitted, failed.CheckedAt = room.NodeCount(), room.FirstUnplaced(v.Node, ToEvict(v)) == nil, failed.At
		if pdb := pdbOnNode(v, why); pdb != nil {
			failed.PDBGeneration = pdb.Generation
		}
	case event.DisruptionBudget, event.MultipleBudgets:
		failed.ByCordon = isClosedByCordon(v, d.Row.Work, why)
	case event.PodTerminating:
		// The first timeout may be due to one stuck pod. A second suggests that its whole workload stops too slowly, so the reason names that.
		if pod := v.State.Pods.Get(why.Object.Namespace, why.Object.Name); pod != nil && d.Row.FailedDrain.Digest == failed.Digest {
			failed.Reason.Via = string(pod.Owner)
		}
	}
	d.Row.FailedDrain = failed
}

// isClosedByCordon reports whether an operator has closed the PodDisruptionBudget that the reason names because of a cordon.
// That is taken to be so if it was open when the node started, and no unready replica explains why it no longer is.
func isClosedByCordon(v *node.View, work event.Work, why event.Reason) bool {
	pod := v.State.Pods.Get(why.Object.Namespace, why.Object.Name)
	if pod == nil || !PDBsOf(v.State, pod).MayBeOperatorManaged(pod) {
		return false
	}
	// A node that starts just after another's release finds the budget still closed from that cordon.
	for row := range v.State.Notable(v.Rollout.Name) {
		if other := row.FailedDrain; other.ByCordon && other.Reason.Object.Namespace == pod.Namespace && other.Reason.Via == why.Via {
			return true
		}
	}
	for replica := range node.PodsOf(v.State, pod.Workload()) {
		if !replica.Serving() {
			return false
		}
	}
	return !slices.ContainsFunc(PDBsOf(v.State, pod), func(pdb *event.Budget) bool { return slices.Contains(work.ClosedPDBs, pdb.UID) })
}

// WasTried reports whether the node has been set aside in this run, and nobody has asked for it since.
func WasTried(v *node.View, row *event.Progress) bool {
	return row.FailedDrain.Digest != "" && row.FailedDrain.Digest == v.Rollout.Target.Digest && !v.Requested()
}

// awaitNewAttempt returns why the node was set aside, until the cause, the spec
// or the target has changed, or someone has newly asked for the upgrade.
func awaitNewAttempt(v *node.View, d *node.Desired) event.Reason {
	if was := v.Was; v.Holder == nil && was.Phase == event.Cordoning && was.Reason.Code == event.Refused {
		SetAside(v, d, event.Reason{Code: event.ClaimRefused, Detail: was.Reason.Detail})
	}
	failed := &d.Row.FailedDrain
	failed.Requested = failed.Requested && v.Requested()
	unchanged := failed.Reason != event.NoReason && failed.Generation == v.Rollout.Generation &&
		failed.Digest == v.Rollout.Target.Digest && failed.Requested == v.Requested()
	if unchanged {
		switch remains, unwatched := awaitChange(v, d); {
		case remains && (!unwatched || !d.WaitUntil(failed.At.Add(unwatchedCauseLife))):
			return failed.Reason
		case !remains && failed.Reason.SlowWorkload().Owner != "":
			// The failure is kept, because the workload can still come back while the node is in the queue.
			return event.NoReason
		}
	}
	*failed = event.FailedDrain{Digest: failed.Digest}
	return event.NoReason
}

// awaitChange reports whether what set the node aside is still there. unwatched is set if it could also end unseen.
func awaitChange(v *node.View, d *node.Desired) (remains, unwatched bool) {
	switch why := d.Row.FailedDrain.Reason; {
	case why.Code == event.CordonContested:
		return !node.CordonedByOther(v.Node), false
	case why.Code == event.ClaimRefused:
		allowed := awaitClaimAllowed(v, d)
		return !allowed, d.Row.FailedDrain.DryRun == event.DryRunMisleads
	case why.Code.FailedToPrepare():
		return !v.Rollout.RetriedSince(d.Row.FailedDrain.Retry) && v.Was.Phase != event.Failed && !IsDrained(v), true
	case why.Code.FailedBeforeHook():
		return !v.Rollout.RetriedSince(d.Row.FailedDrain.Retry), true
	case why.Cause == event.Unschedulable:
		return !awaitRoom(v, d), true
	case why.Cause == event.VolumeInUse:
		// A pod that may stay could be using the volume by now. Only another live read can tell.
		return slices.Contains(v.Node.VolumesInUse, why.Via), true
	case why.Cause == event.Evicting:
		// The evictions got no answer.
		return len(Leaving(v)) > 0, true
	case why.Object.Namespace == "":
		// No pod was in the way, but the node itself or its live read.
		return why.Cause != event.NodeNotReady || !v.Node.Ready, true
	}
	return podRemains(v, d.Row.FailedDrain)
}

// podRemains is awaitChange for a drain that one pod has held up.
func podRemains(v *node.View, failed event.FailedDrain) (remains, unwatched bool) {
	why, leaving := failed.Reason, Leaving(v)
	at := slices.IndexFunc(leaving, func(p *event.Pod) bool { return p.UID == why.Object.UID })
	if at < 0 {
		slow := why.SlowWorkload()
		return slow.Owner != "" && slices.ContainsFunc(leaving, func(p *event.Pod) bool { return p.Workload() == slow }), true
	}
	switch why.Cause {
	case event.DisruptionBudget, event.MultipleBudgets:
		closed := watchPDBs(v, leaving[at]).Protection() != Unprotected
		return closed || failed.ByCordon, !closed
	case event.NodeNotReady:
		return !v.Node.Ready || leaving[at].Terminating, false
	case event.MovingSelf:
		return !ownPodCanMoveNow(v), false
	default:
		return true, why.Cause == event.Refused
	}
}
