package claim

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/hook"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// claimed is one visit to a node whose claim names the rollout.
type claimed struct {
	*node.View
	method upgrade.Method
	plan   upgrade.Plan
	// upgrading is set while the plan has work that may be done.
	upgrading bool

	// The step drainPods sets these two for the steps after it, so that the control plane is watched during the drain too.
	leaving      []*event.Pod
	otherUpgrade event.Reason
	// confirmation is the live read that the step confirm has accepted.
	confirmation event.ID
}

// Advance takes a node whose claim names the rollout as far as it can go now. It does not matter whether the journal knew of that claim.
func Advance(v *node.View, d *node.Desired, m upgrade.Method) {
	c := &claimed{View: v, method: m}
	d.Holder = new(*v.Holder)
	d.Row.Claimed, d.Row.Unavailable = true, true
	countHolder(d, v.Holder)
	sameClaim := v.Was.Work.Claim == v.Node.Marks.Claim.ID
	if d.Row.Work.Claim = v.Node.Marks.Claim.ID; sameClaim {
		d.Row.Work = v.Was.Work
	}
	if v.Changed() {
		d.Row.OutdatedFor = ""
	} else if p := v.Was.Preparation; p != nil && p.Stage == event.Prepared {
		d.Row.Preparation = p
	}
	switch {
	case v.Holder.State == event.StateFailed:
		c.followFailed(d)
	case v.Was.Phase == event.Failed && sameClaim && v.Holder.Outcome == "":
		// The failure stands until the claim shows it. If the node were judged again, it could be released for the halt that it has caused.
		fail(d, v.Was.Reason)
	case v.Holder.Outcome == "" || c.runAfterHooks(d):
		c.runSteps(d)
	}
	if d.Holder != nil {
		hook.KeepRequests(v, d)
	}
	d.Row.Work.Hooks.OwesAfter = d.Holder != nil && d.Holder.OwesAfter()
}

// countHolder counts the node against maxParallel and maxFailed as its claim says.
func countHolder(d *node.Desired, h *event.Holder) {
	d.Row.BrokenBefore = h.BrokenBefore
	d.Row.Slot = d.Row.Slot || h.State != event.StateFailed && !h.DrainedByOthers && h.Hold == nil
	failed := d.Row.Failed || d.Row.Phase == event.Failed || h.State == event.StateFailed || h.Repair
	d.Row.Failed = failed && !d.View.Skipped()
}

func (c *claimed) runSteps(d *node.Desired) {
	// Until the claim has an outcome, each visit decides again whether the work ends. If a before has failed, that stays the reason, even if it has stalled the rollout.
	endedFor := d.Row.Work.Hooks.EndedFor
	d.Row.Work.Hooks.EndedFor = event.NoReason
	c.plan = c.method.Plan(c.View)
	c.upgrading = c.plan.HasWork()
	d.Row.Gangs = gang.OfClaimed(c.View, d.Row.Work)
	if why := c.reasonToStop(); why != event.NoReason && !c.Changed() {
		c.undoClaim(d, cmp.Or(event.When(endedFor.Code.FailedBeforeHook(), endedFor), why))
		return
	}
	for _, step := range steps {
		if !step(c, d) {
			break
		}
	}
	if d.Row.Reason.Code != event.BeforeHook && !d.Row.RunsAfterHooks() {
		// Something else holds the node up, such as a pause.
		d.Stop(node.HookTimer)
	}
	if d.Holder != nil && c.inOthersMaintenance() {
		d.Stop(node.DrainTimer, node.ReadyTimer)
	}
}

// reasonToStop returns why the rollout should not begin to change the node.
func (c *claimed) reasonToStop() event.Reason {
	r := c.Rollout
	switch {
	case r.Deleting:
		return event.RolloutDeleted.Reason()
	case r.Conditions.Stall != event.NoReason:
		return r.Conditions.Stall
	case r.Aborted():
		return event.RolloutAborted.Reason()
	case r.Conditions.Halt != event.NoReason && !c.Holder.Repair:
		return r.Conditions.Halt
	case c.Skipped():
		return event.Skipped.Reason()
	case c.Node.Leaving:
		return event.BeingRemoved.Reason()
	case c.Holder.Repair:
		return c.plan.Blocked
	case c.Mode() != c.Holder.Mode:
		return event.ModeChanged.Reason()
	case !c.Selected && r.Unknown == event.NoReason:
		return event.NotSelected.Reason()
	}
	return cmp.Or(upgrade.Conflict(c.View, c.method), c.plan.Blocked, c.claimedForEarlierTarget())
}

// claimedForEarlierTarget sends a node back to the queue if the target has changed, because the new one has its own canaries and its own preparation.
func (c *claimed) claimedForEarlierTarget() event.Reason {
	r := c.Rollout
	if !c.plan.HasWork() || !r.HasTarget() || c.Holder.Target == r.Target.Digest {
		return event.NoReason
	}
	if wave := r.Wave(); wave != nil && !r.GoesFirst(c.Node) {
		return event.Reason{Code: event.LaterWave, Via: wave.Name}
	}
	return event.When(r.Spec.Prepare != nil && !c.Holder.DrainedByOthers, event.Preparing.Reason())
}

func (c *claimed) lacksCordon() bool { return c.Policy.NeedsDrain && !c.Node.Marks.Cordoned }

// inOthersMaintenance reports whether the node is down, and someone else drained it. That may take any time, so no timeout runs.
func (c *claimed) inOthersMaintenance() bool { return c.Holder.DrainedByOthers && !c.Node.Ready }

// quorumLost names a control-plane node that has gone down since this one was claimed, if the upgrade could take this one down too.
func (c *claimed) quorumLost() event.Reason {
	atRisk := c.Rollout.RestartsNode || c.Policy.NeedsDrain && !c.Changed() && !c.Holder.DrainedByOthers
	if !c.Node.ControlPlane || !atRisk {
		return event.NoReason
	}
	return admit.OtherControlPlaneDown(c.View)
}

// AwaitPatch keeps a claimed node's row and commands as they are, until its open patch has landed or no longer can.
func AwaitPatch(v *node.View, d *node.Desired) {
	d.Row = *v.Was
	// The patch may be from an older journal, and the node may have been claimed again since.
	if v.Holder != nil {
		countHolder(d, v.Holder)
	}
	// A node whose upgrade has begun goes on during a pause or an abort, and so do its evictions.
	stopsDrain := v.Rollout.Stopped() && (v.Holder == nil || v.Holder.State == event.StateClaimed)
	for _, issued := range v.State.CommandsOn(v.Node.Name) {
		switch command := issued.Command; {
		case command.Action == event.PatchNode:
			if refusal := node.Refusal(issued); refusal != event.NoReason && d.Row.Phase != event.Failed && d.Row.Reason.Code != event.Abandoned {
				d.Row.Reason = refusal
			}
		case command.Holder == v.Rollout.UID && !command.Inherited && (command.Action != event.Evict || !stopsDrain):
			d.Keep(issued)
		}
	}
}
