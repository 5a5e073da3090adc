package claim

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// sharingRollout returns another rollout that is making progress on the node under the same drain, if this one should wait for it.
func (c *claimed) sharingRollout() string {
	r := c.Rollout
	if !c.Policy.Evicts || r.Deleting || r.Stopped() || !r.Conditions.SharesDrains {
		return ""
	}
	for _, row := range c.OtherRows() {
		evicts := slices.ContainsFunc(r.Others, func(other *node.Rollout) bool {
			// A hold begins only when this rollout has left.
			return other.Name == row.Rollout && other.Policy.Evicts && !other.HoldsNodes
		})
		if evicts && row.Slot && !node.ShareTimer.RunsIn(row) && isMakingProgress(row) {
			return row.Rollout
		}
	}
	return ""
}

// isMakingProgress assumes that a node which is down after its drain is rebooting.
func isMakingProgress(row *event.Progress) bool {
	switch code := row.Reason.Code; {
	case row.Phase == event.Releasing || row.Phase == event.Failed || code == event.RolloutPaused:
		return false
	case code == event.NodeNotReady:
		return row.Phase != event.Draining
	}
	return !row.Blocked()
}

// otherRolloutUpgrading names the rollout whose upgrade is running on the node, if there is one.
func (c *claimed) otherRolloutUpgrading() event.Reason {
	for _, row := range c.OtherRows() {
		// A rollout verifies the node once more when its hooks are done.
		verifies := row.Phase == event.Verifying || row.Work.Hooks.EndedFor.Code == event.Verified && row.Phase == event.Waiting
		if row.Claimed && !node.ShareTimer.RunsIn(row) && (row.Phase == event.Upgrading || verifies) {
			return event.Reason{Code: event.AnotherRollout, Via: row.Rollout}
		}
	}
	return c.plan.Busy
}
