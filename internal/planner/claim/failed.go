package claim

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// followFailed releases a failed node once it is healthy, and offers it for a repair once there is something new to do to it.
func (c *claimed) followFailed(d *node.Desired) {
	// The failed attempt's counts and timeouts are over. The minReady, reboot, Job exit, retry and hook timers go on.
	was := d.Row.Work
	d.Row.Work = event.Work{
		Claim: was.Claim, ReadyAt: was.ReadyAt, ReadyStamp: was.ReadyStamp, MismatchAt: was.MismatchAt, WorkedAt: was.WorkedAt, FailedAt: was.FailedAt,
		Hooks: was.Hooks,
	}
	d.Set(event.Failed, c.Was.Reason)
	if c.Was.Phase != event.Failed {
		d.Row.Reason = event.Reason{Code: event.Adopted, Cause: c.Holder.Failure}
	}
	if c.Holder.Outcome != "" && !c.runAfterHooks(d) {
		return
	}
	if c.DeferralReason().Code == event.InMaintenance {
		// To verify the node would evict its validators and run a Job on it, and prove nothing about how it comes back.
		upgrade.ResetMinReady(d)
	} else if c.Rollout.Unknown == event.NoReason {
		if c.plan = c.method.Plan(c.View); c.plan.HasWork() {
			c.offerRepair(d)
		} else if _, why := c.awaitVerified(d); why == event.NoReason {
			release(d, event.Verified.Reason())
			return
		}
	}
	if c.Rollout.Deleting {
		c.abandon(d)
	}
}

func (c *claimed) offerRepair(d *node.Desired) {
	upgrade.ResetMinReady(d)
	if !c.Policy.Claims || !c.method.AwaitRetry(c.View, d) {
		return
	}
	// The repair would send the refused request again, and fail again after drain.timeout, which can be short.
	if c.Was.Reason.Cause == event.Refused && !c.Requested() && !d.Wait(node.RetryTimer, slowResendAfter) {
		return
	}
	obstacle := drain.AwaitDrainable(c.View, d)
	if cmp.Or(c.reasonToStop(), c.DeferralReason(), obstacle) == event.NoReason {
		d.Offer = &node.Offer{Repair: true}
	}
}

// abandon lets a deleted rollout go, and leaves its failed or held node cordoned until a person or another rollout takes it over.
func (c *claimed) abandon(d *node.Desired) {
	if !c.Node.Marks.Cordoned {
		why := event.RolloutDeleted.Reason()
		if owed := d.Holder.Hooks; owed != nil {
			why, d.Holder.Hooks = event.Reason{Code: event.AfterHookRemoved, Via: owed[0].Name}, nil
		}
		release(d, why)
		return
	}
	d.Commands = nil
	d.Set(event.Releasing, event.Reason{Code: event.Abandoned, Cause: cmp.Or(d.Holder.Failure, event.OnHold)})
}
