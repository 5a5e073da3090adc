package node

import "github.com/rollbook/rollbook/internal/event"

// Desired is what should be true of one node in one rollout.
type Desired struct {
	// View is what it was decided on. It is nil if the node is gone.
	View *View
	// Row is the node's phase, reason and timers, as the journal should have them.
	Row event.Progress
	// Left is set if the node is not part of the rollout, and so should have no row.
	Left event.Reason
	// Offer is set if the node is ready to start, as soon as the rollout's limits allow.
	Offer *Offer
	// Commands should be open. Those without an ID are new.
	Commands []*event.Command
	// Wake is when to visit the node again, or 0.
	Wake event.Steady

	// Holder is what the claim should say for this rollout. If it is nil, the rollout leaves the claim.
	Holder *event.Holder
	// Adopts is the rollout whose abandoned entry in the claim Holder takes over.
	Adopts event.UID
	// Cordon is set if the node should be cordoned.
	Cordon bool
	// KeepOff is set if the node should have the taint that keeps rollbook's own pod off it.
	KeepOff bool
	// TakesRequests is set if the patch should remove the annotations that asked for this upgrade.
	TakesRequests bool
	// EditMarks, if set, changes other marks in the same patch that writes Holder.
	EditMarks func(*event.Marks)
}

// Offer says how a node that is ready to start should be queued.
type Offer struct {
	// Repair is set if the node has failed.
	Repair bool
	// Urgent is set if the node is broken until it has been drained.
	Urgent bool
	// Unprepared is set if the node may not start before spec.prepare has succeeded on it.
	Unprepared bool
	// HasImages is set if its preparation begins with a pull. An agent's step has no image.
	HasImages bool
	// JustPrepared is set for a short time after its preparation has succeeded. Cheaper nodes then still go first.
	JustPrepared bool
}

// NewDesired returns a Desired that keeps only what the row remembers from one attempt to the next.
func NewDesired(v *View) *Desired {
	return &Desired{View: v, Row: event.Progress{
		Rollout: v.Rollout.Name, Node: v.Node.Name, NodeUID: v.Node.UID,
		Members: v.MemberList, Drain: v.Drain, OutdatedFor: v.Was.OutdatedFor, FailedDrain: v.Was.FailedDrain,
	}}
}

// NeedsRun reports whether the rollout has work to do on the node, or has to wait for it.
func (d *Desired) NeedsRun() bool {
	return d.Left == event.NoReason && d.Row.Phase != event.Current && d.Row.Phase != event.Deferred
}

// Set sets the node's phase and reason.
func (d *Desired) Set(phase event.NodePhase, why event.Reason) {
	d.Row.Phase, d.Row.Reason = phase, why
}

// SetFailed sets the phase to Failed, and counts the node against maxFailed unless it is skipped.
func (d *Desired) SetFailed(why event.Reason) {
	d.Row.Failed = !d.View.Skipped()
	d.Set(event.Failed, why)
}
