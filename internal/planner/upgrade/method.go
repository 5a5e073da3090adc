package upgrade

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Method is one kind of upgrade, for one rollout. Only the functions that take a *node.Desired decide anything.
type Method interface {
	// Resolve works out the rollout's target. It is called once, before any function that takes a View.
	Resolve(s *state.State) node.Target
	// RestartsNode reports whether the upgrade may take the node itself down.
	RestartsNode() bool
	// HoldsNodes reports whether the rollout hands drained nodes over to others, and changes nothing itself. See [node.Rollout].
	HoldsNodes() bool
	// PendingControlPlane names a control-plane node that has to be upgraded before any worker is.
	PendingControlPlane(s *state.State) event.Reason

	// Select finds what the rollout upgrades on a node.
	Select(v *node.View) node.Selection
	// Conflict returns what another rollout also upgrades on the node, if anything.
	Conflict(v *node.View, other *node.Rollout) (object event.Ref, found bool)
	// Unhealthy names a pod of the rollout's that is missing from the node, or is not Ready.
	Unhealthy(v *node.View) event.Reason
	// Plan returns what is left to do to the node.
	Plan(v *node.View) Plan
	// Pulls returns a request for each pod template whose images the upgrade will need on the node.
	Pulls(v *node.View) []event.PullRequest
	// CanAdopt reports whether the method can tell when a failure that a deleted rollout left on the node is over.
	CanAdopt(v *node.View, abandoned event.Holder) bool

	// Mark writes into the claim all that is needed to finish the plan without the journal.
	Mark(v *node.View, d *node.Desired, p Plan)
	// Verify follows the upgrade of a Ready node, and returns what has yet to happen, with the phase that goes with it.
	Verify(v *node.View, d *node.Desired) (event.NodePhase, event.Reason)
	// CleanUp returns what a verified node still waits for before it is released.
	CleanUp(v *node.View, d *node.Desired) event.Reason
	// AwaitRetry reports whether a failed node may be tried again now.
	AwaitRetry(v *node.View, d *node.Desired) (allowed bool)
}

// Plan is what is left to do to a node.
type Plan struct {
	// Blocked is why the node is outdated and yet may not be upgraded.
	Blocked event.Reason
	// Ignored is why a request on the node is not acted on. The node is then Deferred instead of Current, so that the status lists it.
	Ignored event.Reason
	// Urgent is why the node should go before others. It is set when the node needs a drain although it may be on the target.
	Urgent event.Reason
	// Busy names another rollout whose upgrade may still change the node, whatever its row says.
	Busy event.Reason
	// Hold is those of the claim's hold who still want the node, and HeldFor is what to say of that.
	Hold    *event.Hold
	HeldFor event.Reason
	// DrainsForRevoked is set if the next drain is for those who had the node, and only makes their hold safe again.
	DrainsForRevoked bool
	// NeedsMark is set if there is work that the claim does not list yet.
	NeedsMark bool
	// NoAttemptLeft is set if that work is to repeat a failed step, and nothing allows that now.
	NoAttemptLeft bool
	// Replace are the pods that Mark has to add to the claim.
	Replace []node.Member
	// Actions are the requests that change the node, and are due as soon as the claim lists the work.
	Actions []Action
}

// HasWork reports whether anything is to be done to the node now.
func (p Plan) HasWork() bool { return p.NeedsMark || len(p.Actions) > 0 }

// Action is a request that cannot be undone, and what a live read must show before it is sent.
type Action struct {
	Action event.Action
	Object event.Ref
	// PodRuns is set if Object is a pod that must still be running.
	PodRuns bool
	// NoNewPods is set if the node must have no pod that the watch has not shown yet, even in a mode that does not drain.
	NoNewPods bool
	// Successor, if set, is a DaemonSet that must be unchanged, and must still want a pod on the node.
	Successor *event.DaemonSet
}
