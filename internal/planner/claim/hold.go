package claim

import (
	"cmp"
	"reflect"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// These are the steps of a node that has been handed over to someone else. See [event.Hold].

// protectHold keeps a held node out when its rollout is being deleted, or cannot tell who still wants the node.
func protectHold(c *claimed, d *node.Desired) bool {
	r, unknown := c.Rollout, c.Rollout.Unknown != event.NoReason
	switch {
	case !c.Holder.Hold.Active() || !unknown && (!r.Deleting || !c.plan.Hold.Active()):
		return true
	case r.Deleting && (c.Node.Marks.Cordoned || r.Invalid != ""):
		c.abandon(d)
	default:
		// Only a cordon keeps an abandoned claim in place. For a node that is held without one, the deletion waits.
		setHeld(c, d, cmp.Or(r.Unknown, c.plan.HeldFor))
	}
	return false
}

// awaitLaterDrainAllowed applies the controls, freezes, windows and gates to someone who asks for a node that has been held.
// They do not go through the queue, since the node is out already, but their drain evicts more pods.
func awaitLaterDrainAllowed(c *claimed, d *node.Desired) bool {
	if !c.isLaterDrain() {
		return true
	}
	d.Stop(node.ReadyTimer)
	if len(drain.ToEvict(c.View)) == 0 {
		return true
	}
	r := c.Rollout
	why := cmp.Or(event.When(r.Aborted(), event.RolloutAborted.Reason()), event.When(r.Spec.Paused, event.RolloutPaused.Reason()))
	if why == event.NoReason && !d.Row.Work.GatesPassed {
		c.Watch(node.GatesOf(r.Ref))
		why = cmp.Or(admit.FreezeOf(c.State, c.State.BudgetScopes(c.Node)), r.ClosedWindow(c.State), admit.ClosedGate(c.State, r))
		d.Row.Work.GatesPassed = why == event.NoReason
	}
	switch {
	case why == event.NoReason:
		return true
	case c.plan.Hold.Active():
		d.Holder.Hold = c.plan.Hold
		setHeld(c, d, why)
	default:
		wait(d, why)
	}
	return false
}

// isLaterDrain reports whether the node has been held under this claim. Its drain then has no timeout: to give up would
// take the node from those who hold it, or fail it for what one of them has asked. A deletion must not wait for ever.
func (c *claimed) isLaterDrain() bool {
	return c.Holder.Hold != nil && !c.Holder.Repair && !c.Rollout.Deleting
}

// awaitHoldOver keeps the node Held until everyone is done with it. Each is taken out of the claim first, and so gets a new drain if they ask again.
func awaitHoldOver(c *claimed, d *node.Desired) bool {
	if d.Holder.Hold = c.plan.Hold; c.plan.Hold != nil {
		d.Row.Work.GatesPassed = false
	}
	switch {
	case c.plan.Hold.Active():
		setHeld(c, d, c.plan.HeldFor)
	case !reflect.DeepEqual(d.Holder.Hold, c.Holder.Hold):
		d.Set(event.Verifying, event.Recording.Reason())
	default:
		return true
	}
	return false
}

// setHeld stops every timer that could end a hold, which may last for days.
func setHeld(c *claimed, d *node.Desired, why event.Reason) {
	d.Stop(node.WaitForTimer, node.DrainTimer, node.ReadyTimer, node.PullTimer)
	d.KeepOff = drain.KeepsOwnPodOffHeld(c.View, d.Holder.Hold)
	d.Set(event.Held, why)
}

// revokeHold is for a node that can no longer be called drained. Whoever still wants it gets it again after a new drain.
func revokeHold(h *event.Holder) {
	if h.Hold != nil {
		h.Hold = &event.Hold{}
	}
}
