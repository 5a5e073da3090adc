package claim

import (
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// A step does its part of a node's upgrade, and reports whether to go on to the next.
// If not, it has set the node's phase and reason: the node is waiting, is released, or has failed.
type step func(c *claimed, d *node.Desired) (goOn bool)

// steps is a claimed node's upgrade. To add a step, write it and list it here.
// [Advance] does not run it for a node that has failed, or that a halt or an abort sends back unchanged.
// However the work ends, the hooks' after comes before the release: see [claimed.runAfterHooks].
var steps = []step{
	ifHeld(revokeUncordoned),
	cordon,
	ifHeld(protectHold),
	awaitTarget,
	ifHeld(followHold),
	releaseIfCurrent,
	requireAttempt,
	requireCordon,

	// These run before each request that cannot be undone, so that each has a drained node and a live read
	// of its own. With several groups of DaemonSets they run once for each.
	whileUpgrading(awaitSentRequests),
	whileUpgrading(awaitResume),
	whileUpgrading(awaitRevertsOver),
	whileUpgrading(awaitPods),
	whileUpgrading(awaitWindowAndGates),
	whileUpgrading(ifHeld(awaitLaterDrainAllowed)),
	whileUpgrading(runBeforeHooks),
	whileUpgrading(delayDrain),
	whileUpgrading(awaitOtherHooks),
	whileUpgrading(awaitGang),
	whileUpgrading(drainPods),
	whileUpgrading(awaitHookPods),
	whileUpgrading(awaitNodeReady),
	whileUpgrading(awaitOtherUpgrades),
	whileUpgrading(awaitOwnPodMoved),
	whileUpgrading(confirm),
	whileUpgrading(mark),
	whileUpgrading(sendRequests),

	ifHeld(awaitHoldOver),
	verify,
	shareDrain,
	releaseVerified,
}

// whileUpgrading skips a step when the method's plan for the node has no work left.
func whileUpgrading(s step) step {
	return func(c *claimed, d *node.Desired) bool { return !c.upgrading || s(c, d) }
}

// maxUncordons is how often someone may lift rollbook's cordon before rollbook stops putting it back.
const maxUncordons = 3

// cordon keeps the node cordoned, if its mode needs that.
func cordon(c *claimed, d *node.Desired) bool {
	if !c.lacksCordon() {
		if c.Policy.NeedsDrain {
			d.Start(node.CordonTimer)
		}
		return true
	}
	if node.CordonTimer.RunsIn(&d.Row) {
		d.Stop(node.CordonTimer)
		d.Row.Work.Uncordons++
	}
	switch {
	case !c.Holder.DrainedByOthers && d.Row.Work.Uncordons < maxUncordons:
		d.Cordon = true
		d.Set(event.Cordoning, event.Reason{Code: event.Recordoning, Count: max(d.Row.Work.Uncordons, 1)})
	case !c.Changed() || c.plan.Hold.Active():
		c.giveUpCordon(d)
	default:
		// The upgrade has begun, and can still be verified without a cordon.
		return true
	}
	return false
}

func awaitTarget(c *claimed, d *node.Desired) bool {
	if c.Rollout.Unknown != event.NoReason {
		c.suspend(d, c.Rollout.Unknown)
		return false
	}
	return true
}

// releaseIfCurrent releases a node that turns out to need nothing, as after a revert.
func releaseIfCurrent(c *claimed, d *node.Desired) bool {
	if !c.upgrading && !c.Changed() && !c.Holder.Repair {
		release(d, event.AlreadyCurrent.Reason())
		return false
	}
	return true
}

// requireAttempt ends a repair whose cause has gone before its step began, as when someone takes back a retry.
func requireAttempt(c *claimed, d *node.Desired) bool {
	if c.plan.NoAttemptLeft {
		fail(d, event.NoAttemptLeft.Reason())
	}
	return !c.plan.NoAttemptLeft
}

// requireCordon ends an upgrade that has more to do on a node which has lost its cordon for good.
func requireCordon(c *claimed, d *node.Desired) bool {
	if !c.upgrading || !c.lacksCordon() {
		return true
	}
	if c.Holder.DrainedByOthers && c.method.Unhealthy(c.View) != event.NoReason {
		// Someone else's maintenance is over. What has been replaced so far has to be healthy before the node is released.
		c.upgrading = false
		return true
	}
	c.giveUpCordon(d)
	return false
}

// awaitSentRequests waits for the answers to the requests that the last visit sent.
// The node has work left, so any earlier verification no longer counts.
func awaitSentRequests(c *claimed, d *node.Desired) bool {
	d.Stop(node.ShareTimer)
	upgrade.ResetMinReady(d)
	keepUnanswered := func(action event.Action, object event.UID) {
		if sent, issued := c.Command(action, object); issued && sent.Result == nil {
			d.Keep(sent)
		}
	}
	// The watch can show a pod as terminating, which takes it out of the plan, before its deletion is answered.
	for _, pod := range c.Members {
		keepUnanswered(event.DeletePod, pod.UID)
	}
	for _, a := range c.plan.Actions {
		keepUnanswered(a.Action, a.Object.UID)
	}
	if len(d.Commands) > 0 {
		d.Set(event.Upgrading, event.Replacing.Reason())
		return false
	}
	return true
}

func awaitResume(c *claimed, d *node.Desired) bool {
	if c.Rollout.Spec.Paused && !c.Changed() {
		c.suspend(d, event.RolloutPaused.Reason())
		return false
	}
	return true
}

// awaitRevertsOver keeps a changed node from being upgraded again and again while something undoes a write that the upgrade needs.
func awaitRevertsOver(c *claimed, d *node.Desired) bool {
	why := c.Rollout.RevertedWrite(c.State)
	if why != event.NoReason {
		d.Stop(node.ReadyTimer)
		wait(d, why)
	}
	return why == event.NoReason
}

func awaitNodeReady(c *claimed, d *node.Desired) bool {
	if c.Node.Ready || c.IsHeldWhileDown() {
		return true
	}
	c.waitWithTimeout(d, event.Draining, event.NodeNotReady.Reason())
	return false
}

// awaitOtherUpgrades waits while another rollout upgrades this node, or another control-plane node is down.
func awaitOtherUpgrades(c *claimed, d *node.Desired) bool {
	if c.otherUpgrade != event.NoReason {
		d.Stop(node.ReadyTimer)
		wait(d, c.otherUpgrade)
		return false
	}
	return true
}

func awaitOwnPodMoved(c *claimed, d *node.Desired) bool {
	if why := drain.OwnPodMayArrive(c.View); why != event.NoReason {
		wait(d, why)
		return false
	}
	if why := drain.FinishOwnPodMove(c.View, d); why != event.NoReason {
		c.waitWithTimeout(d, event.Draining, why)
		return false
	}
	return true
}

// confirm waits for a live read which shows that the node is as the watches say.
func confirm(c *claimed, d *node.Desired) bool {
	var why event.Reason
	if c.confirmation, why = c.awaitLiveRead(d); c.confirmation != "" {
		d.Stop(node.DrainTimer)
		return true
	}
	phase := event.Draining
	if (c.Changed() || !c.Policy.NeedsDrain) && !c.Rollout.HoldsNodes {
		phase = event.Upgrading
	}
	c.waitWithTimeout(d, phase, why)
	return false
}

// mark writes into the claim all that is needed to finish the node without the journal. It goes on once the node shows that.
func mark(c *claimed, d *node.Desired) bool {
	c.method.Mark(c.View, d, c.plan)
	// A validation pod that has become Ready since the last mark has not seen the upgrade either.
	validators := readyValidators(c.View)
	if !c.plan.NeedsMark && reflect.DeepEqual(d.Holder, c.Holder) && slices.Equal(validators, c.Holder.Validators) {
		return true
	}
	target := c.Rollout.Target.Digest
	if c.Holder.Target != target || c.Requested() {
		d.Stop(node.ReadyTimer)
	}
	d.Holder.State, d.Holder.Target, d.Holder.Validators, d.Holder.Validation = event.StateChanged, target, validators, nil
	d.TakesRequests = c.plan.NeedsMark
	if c.Rollout.HoldsNodes {
		d.Set(event.Draining, event.Recording.Reason())
	} else {
		d.Set(event.Upgrading, event.Replacing.Reason())
	}
	return false
}

// sendRequests is the upgrade itself: it deletes the pods, or resumes the Job. Verification begins in a later visit, when no work is left.
func sendRequests(c *claimed, d *node.Desired) bool {
	upgrade.StartReadyTimeout(d)
	for _, a := range c.plan.Actions {
		command := d.Issue(a.Action, a.Object)
		command.Confirmation, command.Cordoned = c.confirmation, c.Policy.NeedsDrain
	}
	d.Set(event.Upgrading, event.Replacing.Reason())
	return false
}

// verify waits for the node to be healthy, and fails it when it has had its time.
func verify(c *claimed, d *node.Desired) bool {
	d.Stop(node.DrainTimer)
	// The other rollout's upgrade can take this one's pods down for a while. They are verified again after it.
	if node.ShareTimer.RunsIn(&d.Row) && !shareDrain(c, d) {
		return false
	}
	phase, why := c.awaitVerified(d)
	if why == event.NoReason {
		return true
	}
	d.Set(phase, why)
	if !c.inOthersMaintenance() {
		if failure := upgrade.AwaitFailure(c.View, d, why); failure != event.NoReason {
			fail(d, failure)
		}
	}
	return false
}

// shareDrain keeps a verified node, and its slot, while another rollout is making progress under the same claim. Both then
// leave together, and take the next node together. A rollout that ran ahead would uncordon nodes that the other has to drain again.
func shareDrain(c *claimed, d *node.Desired) bool {
	other := c.sharingRollout()
	if other == "" || d.Wait(node.ShareTimer, c.Rollout.Spec.ReadyTimeout) {
		return true
	}
	d.Stop(node.ReadyTimer)
	d.Set(event.Waiting, event.Reason{Code: event.SharingDrain, Via: other})
	return false
}

func releaseVerified(_ *claimed, d *node.Desired) bool {
	release(d, event.Verified.Reason())
	return false
}
