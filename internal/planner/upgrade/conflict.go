package upgrade

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Conflict returns who else upgrades the same thing on the node: NVIDIA's upgrade controller, or a rollout that has priority.
// It also names a rollout with which a label of whileClaimed clashes.
func Conflict(v *node.View, m Method) event.Reason {
	for _, driver := range v.Rollout.Spec.Nvidia {
		if v.Node.Marks.Nvidia[driver].Busy {
			return event.NvidiaUpgrading(v.Node.Ref, driver)
		}
	}
	for _, other := range v.Rollout.Others {
		if other.Policy.Claims && hasPriority(v, other) {
			if object, found := m.Conflict(v, other); found {
				return event.Reason{Code: event.Conflict, Object: object, Via: other.Name}
			}
		}
		if key := clashingLabel(v, other); key != "" {
			return event.Reason{Code: event.WhileClaimedClash, Via: other.Name, Detail: key}
		}
	}
	return event.NoReason
}

// clashingLabel returns a label of whileClaimed that another rollout on the node gives another value, or selects by.
// While such a label is set, that rollout would no longer select the node, and could report Complete without it.
func clashingLabel(v *node.View, other *node.Rollout) string {
	ours := v.Rollout.Spec.WhileClaimed
	if ours == nil || !other.Policy.Claims || v.State.Progress.Get(other.Name, v.Node.Name) == nil {
		return ""
	}
	for _, label := range ours.Labels {
		places := slices.ContainsFunc(other.Target.Placements, func(p event.Placement) bool { return p.Reads(label.Key) })
		if places || other.Spec.FieldThatReads(label.Key) != "" {
			return label.Key
		}
	}
	if !hasPriority(v, other) {
		return ""
	}
	return ours.ClashingLabel(other.Spec.WhileClaimed)
}

// hasPriority gives the node to the older rollout. One that is younger, or is being deleted, still finishes a node that it has begun.
func hasPriority(v *node.View, other *node.Rollout) bool {
	holder := v.Node.Marks.Claim.Holder(other.UID)
	if holder != nil && v.Holder == nil && (other.Deleting || holder.State == event.StateChanged) {
		return true
	}
	return other.IsOlderThan(v.Rollout.Rollout) && !other.Deleting && other.Spec.NodeSelector.Matches(v.Node.Labels)
}
