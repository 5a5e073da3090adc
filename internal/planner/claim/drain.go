package claim

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// These are the steps from the cordon until the node's pods are gone.

// awaitPods lets the pods that waitFor names finish.
func awaitPods(c *claimed, d *node.Desired) bool {
	// A node that is held already may be asked for again, with other pods to wait for.
	if c.Changed() && c.Holder.Hold == nil || drain.WaitForPods(c.View, d) {
		return true
	}
	if spec := c.Rollout.Spec.WaitFor; spec != nil && !spec.Cordon && !c.Holder.Repair && !c.Changed() {
		// Such a pod has come just before the cordon. The node waits for it in service, and without a slot.
		release(d, event.WaitingForPods.Reason())
		return false
	}
	d.Row.Work.GatesPassed = false
	wait(d, event.WaitingForPods.Reason())
	return false
}

// awaitWindowAndGates checks them a second time if the node has waited for pods, which can take days.
func awaitWindowAndGates(c *claimed, d *node.Desired) bool {
	if !checksGatesAgain(c.Rollout) || d.Row.Work.GatesPassed || c.Holder.Repair || c.Changed() {
		return true
	}
	c.Watch(node.GatesOf(c.Rollout.Ref))
	if why := cmp.Or(c.Rollout.ClosedWindow(c.State), admit.ClosedGate(c.State, c.Rollout)); why != event.NoReason {
		wait(d, why)
		return false
	}
	d.Row.Work.GatesPassed = true
	return true
}

// delayDrain gives others time to react to the cordon. A load balancer needs that even if the node has no pod to evict.
// A hook may be what tells the load balancer, so the delay also counts from the end of the last before.
func delayDrain(c *claimed, d *node.Desired) bool {
	delay := c.Rollout.Spec.Drain.Delay
	if delay == 0 || !c.Policy.Evicts || c.Changed() || d.Wait(node.CordonTimer, delay) && (d.Holder.Hooks == nil || d.Wait(node.BeforeDoneTimer, delay)) {
		return true
	}
	wait(d, event.DrainDelay.Reason())
	return false
}

// awaitGang holds the drain until every node of the node's gangs is cordoned and ready for its own.
func awaitGang(c *claimed, d *node.Desired) bool {
	if len(d.Row.Gangs) == 0 || d.Row.Work.GangCordoned {
		return true
	}
	why, startAgain := gang.Wait(c.View, d.Row.Gangs)
	if obstacle := drain.Obstacle(c.View, drain.Leaving(c.View)); obstacle != event.NoReason {
		// This node would evict nothing, and so interrupt the gang a second time later.
		why, startAgain = obstacle, true
	}
	switch {
	case why == event.NoReason || !c.Policy.Evicts || c.Changed():
		d.Row.Work.GangCordoned = true
	case startAgain:
		release(d, why)
	default:
		wait(d, why)
	}
	return d.Row.Work.GangCordoned
}

func drainPods(c *claimed, d *node.Desired) bool {
	c.leaving, c.otherUpgrade = drain.Leaving(c.View), cmp.Or(c.otherRolloutUpgrading(), c.quorumLost())
	switch {
	case len(c.leaving) == 0:
		return true
	case c.Policy.AwaitsDrain() && !c.Changed():
		c.undoClaim(d, event.NotDrained.Reason())
	default:
		c.waitWithTimeout(d, event.Draining, drain.Evict(c.View, d, c.leaving))
	}
	return false
}
