package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// quorum returns the control-plane node that keeps another from starting.
func quorum(s *state.State, node *event.Node, repair bool) event.Reason {
	for other := range s.ControlPlane() {
		if other.UID == node.UID {
			continue
		}
		// Where people keep the control plane cordoned, their cordons are no outage.
		down := isDown(s, other) || other.Marks.Cordoned && (!node.Marks.Cordoned || !foreignCordon(other)) ||
			claimMayLand(s, other) || changingVersion(other) || runsUnclaimed(s, other)
		for r := range s.Rollouts.All() {
			row := s.Progress.Get(r.Name, other.Name)
			// Two failed nodes must not keep each other from their repairs.
			down = down || row != nil && row.Claimed && (!repair || row.Phase != event.Failed)
		}
		if down {
			return about(event.Quorum, other.Ref)
		}
	}
	return none
}

// changingVersion reports whether a step that has not been seen to work may have left the node half upgraded.
func changingVersion(n *event.Node) bool {
	return slices.ContainsFunc(n.Marks.Claim.AllHolders(), func(h event.Holder) bool {
		return h.Step != nil && !h.Step.Task.Done
	})
}

// runsUnclaimed reports whether a Job is still at work on a node that a person has taken back.
func runsUnclaimed(s *state.State, n *event.Node) bool {
	return n.Marks.Claim == nil && slices.ContainsFunc(s.JobsOn(n.Name), func(job *event.Job) bool {
		return job.Node.UID == n.UID && !job.Unstarted && !job.Succeeded && !job.Failed
	})
}

// quorumLost returns a control-plane node that has gone down since this one was
// claimed. A drain can take long, and the step may take this node down too.
func (v *visit) quorumLost() event.Reason {
	if !v.node.ControlPlane || v.sc.Spec.Version == nil && (v.holder.State == event.StateChanged || !v.policy.empties || v.holder.Slotless) {
		return none
	}
	v.follow(controlPlane)
	for other := range v.s.ControlPlane() {
		if other.UID != v.node.UID && isDown(v.s, other) {
			return about(event.Quorum, other.Ref)
		}
	}
	return none
}

func isDown(s *state.State, n *event.Node) bool {
	pods := s.PodsOn(n.Name)
	return !n.Ready || unreadyMirror(pods) != nil ||
		slices.ContainsFunc(n.Marks.Claim.AllHolders(), func(h event.Holder) bool { return mirrorNotBack(h.Baseline, pods, n) != none })
}
