package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Uncordons returns how often someone else has lifted the node's cordon.
func (c *Checker) Uncordons(node event.UID) int { return c.history(node).uncordons }

// CheckEnd checks the final state, when the faults and blockers have stopped and nothing more is going to happen.
func (c *Checker) CheckEnd(view *state.State) {
	if !view.Synced() {
		c.Failf(Progress, "the view is not synced")
	}
	for o := range view.Commands() {
		// The answer to a dry run is kept for as long as its rollout.
		if o.Command.Action != event.CheckJobs && o.Command.Action != event.CheckReferences || o.Open() {
			c.Failf(Progress, "%s of %s is still open", o.Command.Action, o.Command.Object)
		}
	}
	for _, r := range c.actual.rollouts {
		c.rolloutHasEnded(r, view)
	}
	c.noJobOrInstructionIsLeft()
	c.noPullPodIsLeft()
	for status := range view.RolloutStatuses.All() {
		if c.actual.rollouts.get(status.UID) == nil {
			c.Failf(Progress, "the deleted rollout %s is still %s", status.Rollout, status.Phase)
		}
	}
	for _, n := range c.actual.nodes {
		if m := n.Marks; m.Claim != nil || m.State != "" || m.Outdated || m.KeepOff || m.Fence != "" || m.WhileClaimed != nil {
			c.Failf(Progress, "%s keeps marks of rollbook's: %+v", n.Name, m)
		}
	}
}

func (c *Checker) rolloutHasEnded(r *event.Rollout, view *state.State) {
	status := view.RolloutStatus(r.Name)
	if status == nil || status.UID != r.UID || status.Generation != r.Generation {
		c.Failf(Progress, "rollout %s has no status for its present spec", r.Name)
		return
	}
	if run := view.LastRun(r.Name); status.Phase != event.Complete || run != nil && run.Outcome == "" {
		var stuck []string
		for row := range view.Progress.In(r.Name) {
			if row.Phase != event.Current {
				stuck = append(stuck, row.Node+":"+string(row.Phase)+"/"+string(row.Reason.Code)+"/"+string(row.Reason.Cause))
			}
		}
		c.Failf(Progress, "rollout %s is left %s for %s, with %v", r.Name, status.Phase, status.Reason.Code, stuck)
	}
	for _, n := range c.actual.nodes {
		selected, _ := c.selection(&c.actual, r, n)
		row := view.Progress.Get(r.Name, n.Name)
		switch {
		case !selected:
		case row == nil || row.NodeUID != n.UID:
			c.Failf(Explained, "%s selects %s and says nothing of it", r.Name, n.Name)
		case row.Phase == event.Current && r.Spec.Version != nil && c.lacksVersion(r, n):
			c.Failf(Progress, "%s calls %s Current, and it lacks %s", r.Name, n.Name, r.Spec.Version.Version)
		case row.Phase == event.Current && holdsNodes(r) && c.actual.newcomersOn(r, n).exist():
			c.Failf(Progress, "%s calls %s Current, and someone still waits for it", r.Name, n.Name)
		case row.Phase == event.Current && c.outdatedPod(r, n) != nil:
			c.Failf(Progress, "%s calls %s Current, and %s is outdated", r.Name, n.Name, c.outdatedPod(r, n))
		case row.Phase == event.Current && r.Spec.Mode != event.Observe && n.Marks.Requested.Includes(r.Name) && n.Marks.Requested != event.RequestAll:
			c.Failf(Progress, "%s calls %s Current, and has not taken its request", r.Name, n.Name)
		case row.Phase == event.Deferred && !c.deferralIsTrue(r, n, row.Reason):
			c.Failf(Explained, "%s defers %s as %s, which is not so", r.Name, n.Name, row.Reason.Code)
		}
	}
}

func (c *Checker) outdatedPod(r *event.Rollout, n *event.Node) *event.Pod {
	for _, pod := range c.actual.podsOn(n.Name) {
		if ds := c.actual.daemonSets.get(pod.DaemonSet); groupOf(r, ds) >= 0 && c.isOutdated(pod, ds) {
			return pod
		}
	}
	return nil
}

func (c *Checker) deferralIsTrue(r *event.Rollout, n *event.Node, why event.Reason) bool {
	pod := c.actual.pods.get(why.Object.UID)
	switch why.Code {
	case event.Skipped:
		return n.Marks.Skip
	case event.Cordoned:
		return n.Marks.Cordoned
	case event.NodeNotReady:
		return !n.Ready
	case event.BeingRemoved:
		return n.Leaving
	case event.OwnPodCannotLeave:
		return pod != nil && c.isSelf(pod) && pod.Node == n.Name
	case event.StaleSentinel:
		return n.Reboot == event.RebootStale
	case event.Orphaned:
		return pod != nil && c.orphaned(&c.actual, pod)
	case event.NoSuccessor:
		return pod != nil && !slices.ContainsFunc(c.actual.daemonSetsOf(r), func(ds *event.DaemonSet) bool {
			return places(ds, n) && (ds.UID == pod.DaemonSet || pod.DaemonSet == "" && ds.Namespace == pod.Namespace)
		})
	default:
		return why.Code == event.JoinedLate
	}
}
