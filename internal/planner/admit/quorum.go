package admit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// otherControlPlaneOut names a control-plane node that is out of service, or may soon be, and so keeps this one from starting.
func otherControlPlaneOut(s *state.State, k Key) event.Reason {
	for other := range s.ControlPlane() {
		if other.Name == k.ControlPlaneNode {
			continue
		}
		// Some clusters keep all their control-plane nodes cordoned. That is not an outage.
		cordoned := other.Marks.Cordoned && (!k.CordonedControlPlane || !node.CordonedByOther(other))
		out := cordoned || isDown(s, other) || node.ClaimMayLand(s, other) || hasUnfinishedStep(other) || JobWithoutClaim(s, other) != nil
		for r := range s.Rollouts.All() {
			row := s.Progress.Get(r.Name, other.Name)
			// Two failed nodes must not keep each other from being repaired.
			out = out || row != nil && row.Claimed && (!k.Repair || row.Phase != event.Failed)
		}
		if out {
			return event.Quorum.About(other.Ref)
		}
	}
	return event.NoReason
}

// OtherControlPlaneDown names another control-plane node that is down. A drain
// can take long, so this is asked again just before a control-plane node's upgrade.
func OtherControlPlaneDown(v *node.View) event.Reason {
	for other := range v.WatchControlPlane() {
		if other.UID != v.Node.UID && isDown(v.State, other) {
			return event.Quorum.About(other.Ref)
		}
	}
	return event.NoReason
}

// isDown includes a held node, which may be powered off at any moment.
func isDown(s *state.State, n *event.Node) bool {
	pods := s.PodsOn(n.Name)
	return !n.Ready || n.Marks.Claim.Hold().Active() || node.UnreadyMirrorPod(pods) != nil || slices.ContainsFunc(n.Marks.Claim.AllHolders(), func(h event.Holder) bool {
		return node.MirrorPodNotBack(h.Baseline, pods, n) != event.NoReason
	})
}

// hasUnfinishedStep reports whether a step that has not been seen to work may have left the node half upgraded.
func hasUnfinishedStep(n *event.Node) bool {
	return slices.ContainsFunc(n.Marks.Claim.AllHolders(), func(h event.Holder) bool { return h.Step != nil && !h.Step.Task.Done })
}

// JobWithoutClaim returns a Job that is still at work on a node whose claim someone has removed, or nil.
func JobWithoutClaim(s *state.State, n *event.Node) *event.Job {
	for _, j := range s.JobsOn(n.Name) {
		if n.Marks.Claim == nil && j.Node.UID == n.UID && j.Active() && !j.Prepares {
			return j
		}
	}
	return nil
}
