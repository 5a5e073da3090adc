package check

import (
	"cmp"
	"slices"
	"sync"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/explain"
	"github.com/rollbook/rollbook/internal/state"
)

// everyWaitIsExplained asks why each rollout and each node waits, as `rollbook why` does, and requires the answer to name what it waits for.
func (c *Checker) everyWaitIsExplained(view *state.State) {
	for status := range view.RolloutStatuses.All() {
		explainer := sync.OnceValue(func() *explain.Explainer { return explain.New(view, status.Rollout) })
		for row := range view.Progress.In(status.Rollout) {
			c.nodeIsExplained(view, explainer, row)
		}
		if view.Synced() && status.Phase != event.Complete && !isMoving(view, status.Rollout) {
			c.rootCauseIsNamed(view, status, explainer().RolloutChain())
		}
	}
}

func (c *Checker) nodeIsExplained(view *state.State, explainer func() *explain.Explainer, row *event.Progress) {
	switch {
	case row.Phase == event.Current:
	case row.Reason.Code == "":
		c.Failf(Explained, "%s is %s in %s without a reason", row.Node, row.Phase, row.Rollout)
	case !view.Synced() || mayBeStale(view, row):
	default:
		if x := explainer().Node(row); !namesItsCause(x, row.Reason.Code == event.Queued) {
			c.Failf(Explained, "%s is %s in %s for %s, which names nothing", row.Node, row.Phase, row.Rollout, x.Reason.Code)
		} else if !c.isTrueOfBudgetsAndHolds(row, x.Reason) {
			c.Failf(Explained, "%s is %s in %s for %s, which is not so", row.Node, row.Phase, row.Rollout, x.Reason.Code)
		}
	}
}

// mayBeStale is true while the node's patch is open, or the target is unknown. The row is then not updated.
func mayBeStale(view *state.State, row *event.Progress) bool {
	return row.Claimed && patching(view, row.Node) || !targetKnown(view.RolloutStatus(row.Rollout))
}

// isTrueOfBudgetsAndHolds compares a reason with what rollbook has observed. Above all, a node is called Held only if it is safe to touch.
func (c *Checker) isTrueOfBudgetsAndHolds(row *event.Progress, why event.Reason) bool {
	n := c.observed.nodes.get(row.NodeUID)
	switch {
	case row.Phase == event.Held && why.Code != event.Recording:
		return isHeld(n.Marks) && (n.Marks.Cordoned || !drains(heldBy(n.Marks).Mode))
	case why.Code == event.ChangeFreeze && len(row.Gangs) == 0:
		return c.freezeOver(n) != nil
	}
	return true
}

func patching(view *state.State, node string) bool {
	return slices.ContainsFunc(view.CommandsOn(node), func(o state.IssuedCommand) bool { return o.Command.Action == event.PatchNode })
}

// targetKnown is also false for most stalls, because their reason hides whether the target is known.
func targetKnown(status *event.RolloutStatus) bool {
	code := status.Reason.Code
	stalled := status.Phase == event.Stalled && !slices.Contains([]event.Code{
		event.NodesBlocked, event.NodesFailed, event.ControlPlaneBehind, event.WaveEmpty, event.WaveFailed, event.LaterWave, event.AnotherDomain,
	}, code)
	return !stalled && code != event.RolloutDeleted && code != event.TargetUnknown && code != event.NotSynced
}

func namesItsCause(x explain.Explanation, queued bool) bool {
	switch x.Reason.Code {
	case event.MaxParallel, event.MaxUnavailable, event.MaxFailed, event.BrokenBefore:
		return len(x.Nodes) > 0
	case event.TopologyLimit, event.AnotherDomain, event.WaveFailed:
		return len(x.Nodes) > 0 && x.Reason.Via != ""
	case event.LaterWave:
		// A node that is released because a new target starts again at the first wave names only that wave.
		return x.Reason.Via != "" && (len(x.Nodes) > 0 || !queued)
	case event.SoakFailed:
		return len(x.Nodes) > 0 || x.Reason.Cause != ""
	case event.NodeBudgetLimit:
		return x.Reason.Object.Name != "" && len(x.Nodes) >= x.Reason.Count
	case event.ChangeFreeze:
		return x.Reason.Object.Name != "" && x.Reason.Until != 0
	case event.NodeBudgetTurn, event.HeldForRequest, event.RequestorFailed:
		return x.Reason.Object.Name != "" && x.Reason.Via != ""
	case event.NodeBudgetInvalid, event.NodeBudgetClash:
		return x.Reason.Object.Name != "" && x.Reason.Detail != ""
	case event.OnHold:
		return x.Reason.Detail != ""
	case event.InMaintenance:
		return x.Reason.Via != ""
	case event.OutsideWindow:
		return x.Reason.Until != 0
	case event.GateClosed:
		return x.Reason.Via != "" && x.Reason.Detail != ""
	case event.Evicting, event.NotDrained, event.WaitingForPods:
		return len(x.Pods) > 0
	case event.Adopted, event.Abandoned:
		return x.Reason.Cause != ""
	default:
	}
	switch cmp.Or(x.Reason.Cause, x.Reason.Code) {
	case event.Orphaned, event.NoSuccessor, event.EmptyDir, event.NoController, event.PodReturns, event.PodTerminating, event.Quorum,
		event.AwaitingPod, event.SuccessorRefused, event.PodNotReady, event.CrashLoop, event.ValidatorStale, event.ValidatorPending,
		event.StartingJob, event.JobRunning, event.RemovingJob, event.ValidationFailed, event.ControlPlaneFirst, event.ControlPlaneBehind,
		event.PodFailed, event.PodStatusStale, event.MirrorPodMissing, event.ImagePullFailed, event.MovingSelf, event.OwnPodCannotLeave:
		return x.Reason.Object.Name != ""
	case event.DisruptionBudget, event.MultipleBudgets, event.Conflict:
		return x.Reason.Object.Name != "" && x.Reason.Via != ""
	case event.AnotherRollout, event.SharingDrain, event.AwaitingAgent, event.AwaitingVersion, event.Soaking, event.AwaitingApproval, event.WaveEmpty,
		event.VolumeInUse, event.DevicesMissing, event.AheadOfServer:
		return x.Reason.Via != ""
	case event.BeforeHook, event.BeforeHookFailed, event.BeforeHookTimeout, event.AfterHookTimeout, event.AfterHookRemoved, event.AnotherHook:
		return x.Reason.Via != "" || x.Reason.Object.Name != ""
	default:
		return true
	}
}
