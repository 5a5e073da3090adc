package node

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Rollout is a NodeRollout, with what the planner has worked out about it as a whole.
// The planner's root and package run fill it in. The other stages only read it.
type Rollout struct {
	*event.Rollout
	Policy Policy
	// Others are all the other rollouts, by name.
	Others []*Rollout
	Target Target
	// RestartsNode is set if the upgrade may take the node itself down. Control-plane nodes then go first.
	RestartsNode bool

	// HoldsNodes is set if the rollout hands drained nodes over to others. It takes a node in any condition, and no other rollout starts there.
	HoldsNodes bool
	// Unknown is why no node can be called current or outdated yet.
	Unknown event.Reason
	// Fault is what stalls the rollout, whatever its nodes are like.
	Fault event.Reason
	// Unchecked is set until the rollout's Jobs have passed a dry run, and its credentials and kinds have been found.
	Unchecked bool

	// Waves, ControlState, BeforeFailures and BudgetTurn are written to the rollout's status at the end of each pass.
	Waves          event.WaveProgress
	ControlState   event.ControlState
	BeforeFailures event.BeforeFailures
	BudgetTurn     event.BudgetTurn
	Conditions     Conditions
	// Resumed is set during the first pass over a rollout that only a lost journal knew.
	Resumed bool
	// RunBegan is set during the pass in which a run begins.
	RunBegan bool
}

// Conditions are what follows for each node from all of a rollout's nodes together.
// When they change, every node is visited again.
type Conditions struct {
	// Stall stops the whole rollout. Halt stops all but repairs.
	Stall, Halt event.Reason
	// DefersBroken is set if the rollout would be halted, but for nodes that were broken before. No more of those start.
	DefersBroken bool
	// Soaking is set while a wave is done and is being watched.
	Soaking bool
	// TaintsOutdated is set while evicted pods should be steered away from outdated nodes.
	TaintsOutdated bool
	// ChecksHealth is set during a run. Between runs, an unhealthy pod does not fail its node.
	ChecksHealth bool
	// SharesDrains is set unless the rollout is halted. It is not the same as an empty Halt, which a
	// full pass clears at its start. Clearing this too would restart the wait of each node that shares a drain.
	SharesDrains bool
}

// HasTarget reports whether the rollout has a target that it could move to.
func (r *Rollout) HasTarget() bool {
	return r.Target.Digest != "" && r.Fault == event.NoReason && !r.Deleting
}

// TargetChanged reports whether the target differs from the one that the last pass recorded.
func (r *Rollout) TargetChanged(s *state.State) bool {
	status := s.RolloutStatus(r.Name)
	return r.HasTarget() && (status == nil || status.Digest != r.Target.Digest)
}

// SetsChanged is TargetChanged, but is also true if a DaemonSet has joined or left the same target.
func (r *Rollout) SetsChanged(s *state.State) bool {
	return r.TargetChanged(s) || r.HasTarget() && s.RolloutStatus(r.Name).SetsDigest != r.Target.SetsDigest
}

// PreparationDigest stands for the target and spec.prepare together. A node that was prepared for another digest is prepared again.
func (r *Rollout) PreparationDigest() string {
	p := r.Spec.Prepare
	if p == nil {
		return ""
	}
	digest := r.Target.Digest + "/" + p.Job
	if p.Images {
		digest += "/images/" + r.Spec.JobTemplate(event.JobRequest{})
	}
	return digest
}

// MayMarkNodes reports whether the rollout may put new marks on nodes. Without its
// finalizer, nothing would take them off if the rollout were deleted.
func (r *Rollout) MayMarkNodes() bool {
	return r.Policy.Claims && r.HasFinalizer && !r.Deleting && r.Conditions.Stall == event.NoReason
}

// Aborted reports whether an abort applies to the present target.
func (r *Rollout) Aborted() bool {
	return r.ControlState.Abort != "" && r.ControlState.ExpiredAbort == ""
}

// MayBeAborted is also true for an abort that cannot be compared with the target yet, because the rollout is stalled.
func (r *Rollout) MayBeAborted() bool {
	return r.Aborted() || r.Controls.Abort.Stamp != "" && r.Controls.Abort.Stamp != r.ControlState.Abort
}

// RetriedSince reports whether someone has run rollbook retry since the last control was the one with this stamp.
func (r *Rollout) RetriedSince(stamp string) bool {
	return r.Controls.LastControl.Verb == event.Retry && r.Controls.LastControl.Stamp != stamp
}

// Stopped reports whether a person has paused or aborted the rollout.
func (r *Rollout) Stopped() bool { return r.Spec.Paused || r.Aborted() }

// Wave returns the present wave. It is nil in the last wave, which the spec does not list and which takes every node.
func (r *Rollout) Wave() *event.Wave {
	if r.Waves.Passed >= len(r.Spec.Waves) {
		return nil
	}
	return &r.Spec.Waves[r.Waves.Passed]
}

// GoesFirst reports whether the node goes before all waves and domains.
func (r *Rollout) GoesFirst(n *event.Node) bool { return n.ControlPlane && r.RestartsNode }

// ClosedWindow returns OutsideWindow unless a maintenance window is open, or the rollout has none.
// Windows that the engine has not read yet count as closed.
func (r *Rollout) ClosedWindow(s *state.State) event.Reason {
	if len(r.Spec.Windows) == 0 {
		return event.NoReason
	}
	window := cmp.Or(s.WindowState(r.Ref), &event.WindowState{})
	return event.When(!window.Open, event.Reason{Code: event.OutsideWindow, Until: window.Until})
}

// Find returns the rollout that has this UID, which may be r itself, or nil if it is gone.
func (r *Rollout) Find(uid event.UID) *Rollout {
	if r.UID == uid {
		return r
	}
	for _, other := range r.Others {
		if other.UID == uid {
			return other
		}
	}
	return nil
}
