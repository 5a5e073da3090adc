package claim

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/hook"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// runBeforeHooks holds the drain until the before of every hook has succeeded, and gives the node up if one fails.
func runBeforeHooks(c *claimed, d *node.Desired) bool {
	if len(c.Rollout.Spec.Hooks)+len(d.Holder.Hooks) == 0 {
		return true
	}
	// The other upgrade could reboot the node under a hook.
	if other := c.otherRolloutUpgrading(); other != event.NoReason && d.Holder.Hooks == nil {
		wait(d, other)
		return false
	}
	why := hook.RunBefore(c.View, d)
	switch {
	case why == event.NoReason:
		return true
	case why.Code.FailedBeforeHook():
		d.Row.Work.Hooks.BeforeFailed = true
		c.giveUpDrain(d, why, false)
	default:
		d.Stop(node.ReadyTimer)
		wait(d, why)
	}
	return false
}

// awaitOtherHooks keeps this rollout's evictions and upgrade from overtaking a before of one that shares the node.
func awaitOtherHooks(c *claimed, d *node.Desired) bool {
	for _, row := range c.OtherRows() {
		if row.Claimed && c.hasHooksAhead(row) {
			d.Stop(node.ReadyTimer)
			wait(d, event.Reason{Code: event.AnotherHook, Via: row.Rollout})
			return false
		}
	}
	return true
}

// hasHooksAhead reports whether another rollout has yet to finish its before hooks, or the drain.delay that follows its hooks and labels.
// A node that is half upgraded does not wait for that rollout's waitFor, windows or gates, which can take days.
func (c *claimed) hasHooksAhead(other *event.Progress) bool {
	spec := &c.State.Rollout(other.Rollout).Spec
	switch code := other.Reason.Code; {
	case code == event.BeforeHook:
		return true
	case code == event.DrainDelay:
		return !c.Changed() && (spec.Hooks != nil || spec.WhileClaimed != nil)
	case code == event.WaitingForPods || code.AwaitsWindowOrGates():
		return !c.Changed() && spec.Hooks != nil && other.Phase == event.Waiting
	default:
		return code == event.Claiming && spec.Hooks != nil
	}
}

// awaitHookPods lets the pod of another node's hook end, if the scheduler has put it here and the upgrade could kill it.
func awaitHookPods(c *claimed, d *node.Desired) bool {
	for _, pod := range c.Pods() {
		if c.Rollout.RestartsNode && pod.IsScheduledHookPod() && !pod.Finished && pod.Namespace == c.State.Process.Self.Namespace {
			c.waitWithTimeout(d, event.Draining, event.AnotherHook.About(pod.Ref))
			return false
		}
	}
	return true
}

// endWork writes into the claim how the work on the node has ended. From then on no before runs, and each after is due.
func endWork(d *node.Desired, outcome event.HookOutcome, why event.Reason) {
	d.Holder.Outcome, d.Holder.EndedFor, d.Row.Work.Hooks.EndedFor = outcome, why.Code, why
}

// runAfterHooks takes the place of the steps from when the work on the node has ended until no after is owed.
// It then releases a node that was to be released unchanged. For any other it reports that the usual steps go on.
func (c *claimed) runAfterHooks(d *node.Desired) (goOn bool) {
	h, r := c.Holder, c.Rollout
	d.Stop(node.DrainTimer, node.ReadyTimer)
	endedFor := cmp.Or(d.Row.Work.Hooks.EndedFor, event.Reason{Code: event.Adopted, Cause: h.EndedFor})
	if h.Outcome == event.HookUpgraded {
		endedFor = event.Verified.Reason()
	}
	// The node stays in its gangs until it is released. Otherwise the others would start without it.
	d.Row.Work.Hooks.EndedFor, d.Row.Gangs = endedFor, c.Was.Gangs
	var why event.Reason
	switch {
	case h.Hooks == nil && h.Outcome == event.HookReleased && !c.isCordonedHalfway():
		release(d, endedFor)
		return false
	case h.Hooks == nil:
		d.Holder.Outcome, d.Holder.EndedFor, d.Row.Work.Hooks = "", "", event.HookWork{}
		// A second visit in the same pass finds the reason in the row, and no longer in its work.
		if h.Outcome == event.HookFailed && c.Was.Work.Hooks.EndedFor != event.NoReason {
			d.Row.Reason = endedFor
		}
		return true
	case r.Invalid != "" && !r.Deleting:
		// The hooks cannot be read, which does not mean that they were removed.
		why = r.Fault
		d.Stop(node.HookTimer)
	case r.Invalid != "" && h.OwesAfter():
		// Nobody will correct a rollout that is being deleted. The hooks stay in the claim, for a rollout that adopts the node.
		failHolder(d.Holder, cmp.Or(h.Failure, event.RolloutDeleted))
		c.abandon(d)
		return false
	default:
		why = hook.RunAfter(c.View, d)
	}
	switch {
	case h.State == event.StateFailed:
		c.followFailedAfter(d, why, endedFor)
	case why.Code == event.AfterHookTimeout:
		failHolder(d.Holder, why.Code)
		d.Row.Gangs = nil
		d.SetFailed(why)
	default:
		d.Set(event.Waiting, why)
	}
	return false
}

// isCordonedHalfway reports whether the upgrade has begun and the node is cordoned. rollbook gives up
// on a node that someone uncordons halfway. If they cordon it again before the release, it has to be verified.
func (c *claimed) isCordonedHalfway() bool {
	return c.Node.Marks.Cordoned && (len(c.Holder.Replacing) > 0 || c.Holder.Step != nil || c.Holder.Hold != nil)
}

// followFailedAfter sets a failed node's reason. That stays its failure, unless an after has timed out or was removed.
func (c *claimed) followFailedAfter(d *node.Desired, why, endedFor event.Reason) {
	switch {
	case why.Code == event.AfterHookTimeout || why.Code == event.AfterHookRemoved:
		d.Row.Reason = why
	case c.Holder.Outcome == event.HookFailed:
		d.Row.Reason = endedFor
	}
	someHaveTimeLeft := slices.ContainsFunc(c.Holder.Hooks, func(h event.BegunHook) bool { return !h.TimedOut })
	if c.Rollout.Deleting && why.Code == event.AfterHookTimeout && !someHaveTimeLeft {
		// The deletion must not wait for ever.
		c.abandon(d)
	}
}
