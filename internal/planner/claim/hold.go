package claim

import (
	"cmp"
	"reflect"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// held is one visit to a node that has been handed over to someone else under its present claim. See [event.Hold].
// The first drain for a hold is the same as an upgrade's. All that differs from then on is here.
type held struct{ *claimed }

// ifHeld skips a step for a node that has not been handed over.
func ifHeld(s func(held, *node.Desired) bool) step {
	return func(c *claimed, d *node.Desired) bool { return c.Holder.Hold == nil || s(held{c}, d) }
}

// revokeUncordoned is for a held node that has lost its cordon, and so can no longer be called drained.
// Whoever still wants it gets it again after a new drain.
func revokeUncordoned(c held, d *node.Desired) bool {
	if c.lacksCordon() && d.Holder.Hold.Active() {
		d.Holder.Hold = c.plan.Hold.RevokeAll()
	}
	return true
}

// protectHold keeps a held node out when its rollout is being deleted, or cannot tell who still wants the node.
func protectHold(c held, d *node.Desired) bool {
	r, unknown := c.Rollout, c.Rollout.Unknown != event.NoReason
	switch {
	case r.Deleting && (c.plan.Hold.IsRevoked() && c.upgrading || c.plan.Hold.HasRevokedRequests()):
		c.abandon(d)
	case !c.Holder.Hold.Active() || !unknown && (!r.Deleting || !c.plan.Hold.Active()):
		return true
	case r.Deleting && (c.Node.Marks.Cordoned || r.Invalid != ""):
		c.abandon(d)
	default:
		// Only a cordon keeps an abandoned claim in place. For a node that is held without one, the deletion waits.
		c.setHeld(d, cmp.Or(r.Unknown, c.plan.HeldFor))
	}
	return false
}

// followHold takes those who are done out of the claim, so that they get a new drain if they ask again.
// When the last has left, the node does not stay out for someone whose drain may not run now. It returns, and they queue.
func followHold(c held, d *node.Desired) bool {
	if c.plan.Hold == nil {
		return true
	}
	d.Holder.Hold = c.plan.Hold
	if c.upgrading && !c.plan.Hold.Active() && !c.plan.Hold.IsRevoked() && (c.Rollout.Deleting || c.laterDrainWait() != event.NoReason) {
		c.upgrading = false
	}
	return true
}

// evictsForNewcomer reports whether a later drain has pods to evict, other than to make a revoked hold safe again.
func (c held) evictsForNewcomer() bool {
	return c.IsLaterDrain() && !c.plan.DrainsForRevoked && len(drain.ToEvict(c.View)) > 0
}

// laterDrainWait applies the controls, freezes and windows to someone who asks for a node that has been held.
// They do not go through the queue, since the node is out already, but their drain evicts more pods.
func (c held) laterDrainWait() event.Reason {
	if !c.evictsForNewcomer() {
		return event.NoReason
	}
	r := c.Rollout
	c.Watch(node.GatesOf(r.Ref))
	return cmp.Or(
		event.When(r.Aborted(), event.RolloutAborted.Reason()), event.When(r.Spec.Paused, event.RolloutPaused.Reason()),
		c.Freeze(), r.ClosedWindow(c.State),
	)
}

// awaitLaterDrainAllowed also asks the gates, once for each drain, just before its first eviction.
func awaitLaterDrainAllowed(c held, d *node.Desired) bool {
	if !c.IsLaterDrain() {
		return true
	}
	d.Stop(node.ReadyTimer)
	why, work := c.laterDrainWait(), &d.Row.Work
	if why != event.NoReason || !c.evictsForNewcomer() || drain.Obstacle(c.View, drain.Leaving(c.View)) != event.NoReason {
		work.GatesPassed = false
	} else if !work.GatesPassed || !reflect.DeepEqual(c.Drain, c.Was.Drain) {
		why = admit.ClosedGate(c.State, c.Rollout)
		work.GatesPassed = why == event.NoReason
	}
	switch {
	case why == event.NoReason:
		return true
	case c.plan.Hold.Active():
		c.setHeld(d, why)
	default:
		wait(d, why)
	}
	return false
}

// awaitHoldOver keeps the node Held until the claim shows that everyone is done with it.
func awaitHoldOver(c held, d *node.Desired) bool {
	if c.plan.Hold != nil {
		d.Row.Work.GatesPassed = false
	}
	switch {
	case c.plan.Hold.Active():
		c.setHeld(d, c.plan.HeldFor)
	case c.plan.Hold.HasRevokedRequests() && c.plan.Blocked != event.NoReason:
		// These requests may still be at work on the node. Their new drain waits behind an annotation that cannot be served.
		d.Stop(node.ReadyTimer)
		wait(d, c.plan.Blocked)
	case !reflect.DeepEqual(d.Holder.Hold, c.Holder.Hold):
		d.Set(event.Verifying, event.Recording.Reason())
	default:
		return true
	}
	return false
}

// setHeld stops every timer that could end a hold, which may last for days.
func (c held) setHeld(d *node.Desired, why event.Reason) {
	d.Stop(node.WaitForTimer, node.DrainTimer, node.ReadyTimer, node.PullTimer)
	d.KeepOff = drain.KeepsOwnPodOffHeld(c.View, d.Holder.Hold)
	d.Set(event.Held, why)
}
