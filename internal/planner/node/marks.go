package node

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Requested reports whether someone has asked for the node to be upgraded, even if it is current.
func (v *View) Requested() bool {
	return v.Node.Marks.Requested.Includes(v.Rollout.Name) || v.hasNvidiaMark(func(m event.NvidiaMarks) bool { return m.Requested })
}

// Skipped reports whether someone has asked for the node to be left out. That does not apply to a hold, which someone has asked for too.
func (v *View) Skipped() bool {
	return v.Node.Marks.Skip && !v.Rollout.HoldsNodes || v.hasNvidiaMark(func(m event.NvidiaMarks) bool { return m.Skip })
}

// AwaitsSafeLoad reports whether an NVIDIA driver waits for a drained node before it loads.
func (v *View) AwaitsSafeLoad() bool {
	return v.hasNvidiaMark(func(m event.NvidiaMarks) bool { return m.SafeLoad })
}

func (v *View) hasNvidiaMark(isSet func(event.NvidiaMarks) bool) bool {
	return slices.ContainsFunc(v.Rollout.Spec.Nvidia, func(d event.NvidiaDriver) bool { return isSet(v.Node.Marks.Nvidia[d]) })
}

// DeferralReason returns why the rollout should not start on the node.
func (v *View) DeferralReason() event.Reason {
	switch holding := v.holdingRollout(); {
	case holding != "" && !v.Rollout.HoldsNodes:
		return event.Reason{Code: event.InMaintenance, Via: holding}
	case v.Skipped():
		return event.Skipped.Reason()
	case v.Node.Leaving:
		return event.BeingRemoved.Reason()
	case !v.Node.Ready && !v.Rollout.HoldsNodes:
		return event.NodeNotReady.Reason()
	case v.Node.Marks.Unreadable:
		return event.ClaimUnreadable.Reason()
	}
	return event.NoReason
}

// holdingRollout returns the name of another rollout, live or deleted, that has claimed the node for a hold.
func (v *View) holdingRollout() string {
	for _, h := range v.Node.Marks.Claim.AllHolders() {
		if other := v.Rollout.Find(h.UID); h.UID != v.Rollout.UID && (h.Hold != nil || other != nil && other.HoldsNodes) {
			return h.Rollout
		}
	}
	for _, other := range v.Rollout.Others {
		if !other.HoldsNodes {
			continue
		}
		if row := v.State.Progress.Get(other.Name, v.Node.Name); row != nil && row.Claimed && row.NodeUID == v.Node.UID {
			return other.Name
		}
	}
	return ""
}

// Changed reports whether the claim says that the upgrade has begun. Such a node can only go forward.
func (v *View) Changed() bool { return v.Holder != nil && v.Holder.State == event.StateChanged }

// IsLaterDrain reports whether the node has been held under this claim. Its drain then has no timeout: to give up would
// take the node from those who hold it, or fail it for what one of them has asked.
func (v *View) IsLaterDrain() bool {
	return v.Holder != nil && v.Holder.Hold != nil && !v.Holder.Repair
}

// HasOldClaim reports whether a release from before [event.KubeletRules] claimed the node. It is finished under that release's rules.
func (v *View) HasOldClaim() bool { return v.Holder != nil && v.Holder.Rules < event.KubeletRules }

// IsReplacing reports whether the claim lists the pod as being replaced.
func (v *View) IsReplacing(pod event.UID) bool {
	return v.Holder != nil && slices.ContainsFunc(v.Holder.Replacing, func(r event.Replacement) bool { return r.Pod == pod })
}

// ClaimedByOther reports whether a node that this rollout has not claimed has a claim, or is about to get one.
func (v *View) ClaimedByOther() bool {
	return v.Node.Marks.Claim != nil || ClaimMayLand(v.State, v.Node) || v.ClaimedInOtherRow()
}

// ClaimedInOtherRow reports whether another rollout has decided to claim the node.
func (v *View) ClaimedInOtherRow() bool {
	return slices.ContainsFunc(v.OtherRows(), func(row *event.Progress) bool { return row.Claimed })
}

// DrainedForOther reports whether another rollout is draining the node, or keeps it drained.
func (v *View) DrainedForOther() bool {
	return slices.ContainsFunc(v.OtherRows(), func(row *event.Progress) bool {
		return PolicyOf(v.State.Rollout(row.Rollout).Spec.Mode).Evicts && row.Slot && row.Phase != event.Releasing && !row.RunsAfterHooks()
	})
}

// CordonedByOther reports whether the node has a cordon that is not rollbook's.
func CordonedByOther(n *event.Node) bool {
	return n.Marks.Cordoned && (n.Marks.Claim == nil || n.Marks.Claim.Cordon != event.CordonOurs)
}

// OpenPatch returns the patch of the node that has no final result yet. A node has at most one.
func OpenPatch(s *state.State, n *event.Node) (state.IssuedCommand, bool) {
	return s.CommandFor(n.Name, event.Purpose{Action: event.PatchNode, Object: n.UID})
}

// HasOpenPatch reports whether the node has an [OpenPatch].
func HasOpenPatch(s *state.State, n *event.Node) bool {
	_, open := OpenPatch(s, n)
	return open
}

// ClaimMayLand reports whether an open patch would leave a claim on the node. Such a patch
// outlives the row that asked for it if the rollout is deleted without its finalizer.
func ClaimMayLand(s *state.State, n *event.Node) bool {
	patch, open := OpenPatch(s, n)
	return open && patch.Command.Patch.To.Claim != nil
}
