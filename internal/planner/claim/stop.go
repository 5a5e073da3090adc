package claim

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// These are the ways in which a step can stop: by waiting, by releasing the node, or by failing it.

// wait keeps the node waiting for something that has no timeout. The drain's timeout begins again afterwards.
func wait(d *node.Desired, why event.Reason) {
	d.Stop(node.DrainTimer)
	d.Set(event.Waiting, why)
}

// suspend is wait for a node that keeps its phase if it is past waiting.
func (c *claimed) suspend(d *node.Desired, why event.Reason) {
	wait(d, why)
	if was := c.Was.Phase; was == event.Draining || was == event.Upgrading || was == event.Verifying {
		d.Set(was, why)
	}
}

// waitWithTimeout keeps the node waiting under drain.timeout, and under readyTimeout once its upgrade has begun.
func (c *claimed) waitWithTimeout(d *node.Desired, phase event.NodePhase, why event.Reason) {
	d.Set(phase, why)
	// A drained node is not given up because the live read is under way.
	if why == event.Confirming.Reason() || why.Code == event.StaleHold || c.inOthersMaintenance() {
		return
	}
	if node.ReadyTimer.RunsIn(&d.Row) && c.Holder.Target == c.Rollout.Target.Digest {
		if failure := upgrade.AwaitReadyTimeout(c.View, d, why); failure != event.NoReason {
			fail(d, failure)
			return
		}
	}
	if timeout, limited := drain.Timeout(c.View); limited && !c.IsLaterDrain() && d.Wait(node.DrainTimer, timeout) {
		c.giveUpDrain(d, drain.TimedOut(why, c.leaving), c.Rollout.Spec.Drain.FailOnTimeout)
	}
}

// giveUpCordon ends an attempt that needs a cordon which someone else has lifted.
func (c *claimed) giveUpCordon(d *node.Desired) {
	if c.Holder.DrainedByOthers && (c.Changed() || !c.Holder.Repair) {
		release(d, event.NotDrained.Reason())
		return
	}
	c.giveUpDrain(d, event.CordonContested.Reason(), false)
}

// giveUpDrain ends an attempt whose drain cannot finish, and keeps the node from being tried again at once.
func (c *claimed) giveUpDrain(d *node.Desired, why event.Reason, failNode bool) {
	drain.SetAside(c.View, d, why)
	if failNode || c.Changed() {
		fail(d, why)
	} else {
		c.undoClaim(d, why)
	}
}

// undoClaim puts a node that has not been changed back as it was. For a repair, that is Failed.
func (c *claimed) undoClaim(d *node.Desired, why event.Reason) {
	if c.Holder.Repair {
		fail(d, why)
	} else {
		release(d, why)
	}
}

// release takes the rollout out of the claim or, if hooks have begun, ends the work so that their after runs first.
func release(d *node.Desired, why event.Reason) {
	d.Commands, d.KeepOff = nil, false
	if d.Holder.Hooks != nil {
		outcome := event.HookReleased
		if why.Code == event.Verified {
			outcome = event.HookUpgraded
		}
		endWork(d, outcome, why)
		d.Set(event.Waiting, event.AfterHook.Reason())
		return
	}
	d.Holder = nil
	d.Set(event.Releasing, why)
}

func fail(d *node.Desired, why event.Reason) {
	if d.Holder.Hooks != nil && d.Holder.Outcome == "" {
		endWork(d, event.HookFailed, why)
	}
	failHolder(d.Holder, why.Code)
	if why.Code == event.StepFailed && d.Holder.Step != nil {
		d.Holder.Step.ReportedFailure = true
	}
	d.Commands, d.Row.Gangs = nil, nil
	d.SetFailed(why)
}

func failHolder(h *event.Holder, why event.Code) {
	h.State, h.Failure, h.Repair = event.StateFailed, why, true
	h.Hold = h.Hold.RevokeAll()
	if h.Step != nil {
		// The state shares the old step, so it is copied.
		h.Step = new(*h.Step)
		h.Step.Failed = true
	}
}
