package upgrade

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Conflict returns who else upgrades the same thing on the node: NVIDIA's upgrade controller, or a rollout that has priority.
// Such a rollout also conflicts if it gives a label of whileClaimed another value.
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
			if key := v.Rollout.Spec.WhileClaimed.ClashingLabel(other.Spec.WhileClaimed); key != "" && v.State.Progress.Get(other.Name, v.Node.Name) != nil {
				return event.Reason{Code: event.WhileClaimedClash, Via: other.Name, Detail: key}
			}
		}
	}
	return event.NoReason
}

// hasPriority gives the node to the older rollout. One that is younger, or is being deleted, still finishes a node that it has begun.
func hasPriority(v *node.View, other *node.Rollout) bool {
	holder := v.Node.Marks.Claim.Holder(other.UID)
	if holder != nil && v.Holder == nil && (other.Deleting || holder.State == event.StateChanged) {
		return true
	}
	// Creation times are whole seconds, so the name breaks a tie.
	older := cmp.Or(cmp.Compare(other.Created, v.Rollout.Created), cmp.Compare(other.Name, v.Rollout.Name)) < 0
	return older && !other.Deleting && other.Spec.NodeSelector.Matches(v.Node.Labels)
}
