package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// rival returns who else manages the rollout's pods on this node, or its kubelet.
func (v *visit) rival() event.Reason {
	for _, driver := range v.sc.Spec.Nvidia {
		if v.node.Marks.Nvidia[driver].Busy {
			return event.NvidiaUpgrading(v.node.Ref, driver)
		}
	}
	for _, other := range v.scopes {
		if other == v.sc || !other.policy.replaces {
			continue
		}
		// A rollout that is being deleted, or is younger, still finishes the nodes that it holds.
		held := v.node.Marks.Claim.Holder(other.UID)
		finishing := held != nil && v.holder == nil && (other.Deleting || held.State == event.StateChanged)
		if !finishing && (other.Deleting || !other.olderThan(v.sc) || !other.Spec.NodeSelector.Matches(v.node.Labels)) {
			continue
		}
		if a, b := v.sc.Spec.Version, other.Spec.Version; a != nil && b != nil && a.Verify == event.ByKubelet && b.Verify == event.ByKubelet {
			return event.Reason{Code: event.Conflict, Object: v.node.Ref, Via: other.Name}
		}
		for _, m := range v.members {
			if m.owner != nil && other.set(m.owner.UID) != nil {
				return event.Reason{Code: event.Conflict, Object: m.owner.Ref, Via: other.Name}
			}
			if row := v.s.Progress.Get(other.Name, v.node.Name); m.owner == nil && row != nil && isMember(row, m.UID) {
				return event.Reason{Code: event.Conflict, Object: m.Ref, Via: other.Name}
			}
		}
		for _, set := range v.sc.sets {
			if other.set(set.UID) != nil && set.Places(v.node) {
				return event.Reason{Code: event.Conflict, Object: set.Ref, Via: other.Name}
			}
		}
	}
	return none
}

func isMember(row *event.Progress, pod event.UID) bool {
	return slices.ContainsFunc(row.Members, func(m event.Member) bool { return m.Pod == pod })
}
