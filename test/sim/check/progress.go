package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Lifts returns how often someone else has lifted the node's cordon.
func (c *Checker) Lifts(node event.UID) int { return c.history(node).lifts }

// Settled judges the end: faults and blockers have stopped, and nothing more is going to happen.
func (c *Checker) Settled(view *state.State) {
	if !view.Synced() {
		c.Brokef(Progress, "the view is not synced")
	}
	for o := range view.Commands() {
		// The answer to a dry run is kept for as long as its rollout.
		if o.Command.Action != event.CheckJobs || o.Open() {
			c.Brokef(Progress, "%s of %s is still open", o.Command.Action, o.Command.Object)
		}
	}
	for _, r := range c.truth.rollouts {
		c.rolloutHasEnded(r, view)
	}
	c.noErrandIsLeft()
	for standing := range view.RolloutStatuses.All() {
		if c.truth.rollouts.get(standing.UID) == nil {
			c.Brokef(Progress, "the deleted rollout %s is still %s", standing.Rollout, standing.Phase)
		}
	}
	for _, n := range c.truth.nodes {
		if m := n.Marks; m.Claim != nil || m.State != "" || m.Outdated || m.KeepOff || m.Fence != "" {
			c.Brokef(Progress, "%s keeps marks of rollbook's: %+v", n.Name, m)
		}
	}
}

func (c *Checker) rolloutHasEnded(r *event.Rollout, view *state.State) {
	standing := view.RolloutStatus(r.Name)
	if standing == nil || standing.UID != r.UID || standing.Generation != r.Generation {
		c.Brokef(Progress, "rollout %s has no standing for its present spec", r.Name)
		return
	}
	if run := view.LastRun(r.Name); standing.Phase != event.Complete || run != nil && run.Outcome == "" {
		var stuck []string
		for row := range view.Progress.In(r.Name) {
			if row.Phase != event.Current {
				stuck = append(stuck, row.Node+":"+string(row.Phase)+"/"+string(row.Reason.Code)+"/"+string(row.Reason.Cause))
			}
		}
		c.Brokef(Progress, "rollout %s is left %s for %s, with %v", r.Name, standing.Phase, standing.Reason.Code, stuck)
	}
	for _, n := range c.truth.nodes {
		selected, _ := c.selection(&c.truth, r, n)
		row := view.Progress.Get(r.Name, n.Name)
		switch {
		case !selected:
		case row == nil || row.NodeUID != n.UID:
			c.Brokef(Explained, "%s selects %s and says nothing of it", r.Name, n.Name)
		case row.Phase == event.Current && r.Spec.Version != nil && !hasVersion(r, n):
			c.Brokef(Progress, "%s calls %s Current, and it lacks %s", r.Name, n.Name, r.Spec.Version.Version)
		case row.Phase == event.Current && c.outdated(r, n) != nil:
			c.Brokef(Progress, "%s calls %s Current, and %s is outdated", r.Name, n.Name, c.outdated(r, n))
		case row.Phase == event.Current && r.Spec.Mode != event.Observe && n.Marks.Requested.Includes(r.Name) && n.Marks.Requested != event.RequestAll:
			c.Brokef(Progress, "%s calls %s Current, and has not taken its request", r.Name, n.Name)
		case row.Phase == event.Deferred && !c.trulyDeferred(r, n, row.Reason):
			c.Brokef(Explained, "%s defers %s as %s, which is not so", r.Name, n.Name, row.Reason.Code)
		}
	}
}

func (c *Checker) outdated(r *event.Rollout, n *event.Node) *event.Pod {
	for _, pod := range c.truth.podsOn(n.Name) {
		if ds := c.truth.daemonSets.get(pod.DaemonSet); groupOf(r, ds) >= 0 && c.offTarget(pod, ds) {
			return pod
		}
	}
	return nil
}

func (c *Checker) trulyDeferred(r *event.Rollout, n *event.Node, why event.Reason) bool {
	pod := c.truth.pods.get(why.Object.UID)
	switch why.Code {
	case event.Skipped:
		return n.Marks.Skip
	case event.Cordoned:
		return n.Marks.Cordoned
	case event.NodeNotReady:
		return !n.Ready
	case event.BeingRemoved:
		return n.Leaving
	case event.Orphaned:
		return pod != nil && c.orphaned(&c.truth, pod)
	case event.NoSuccessor:
		return pod != nil && !slices.ContainsFunc(c.truth.setsOf(r), func(ds *event.DaemonSet) bool {
			return places(ds, n) && (ds.UID == pod.DaemonSet || pod.DaemonSet == "" && ds.Namespace == pod.Namespace)
		})
	default:
		return why.Code == event.JoinedLate
	}
}
