package assess

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/prepare"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// Node assesses a node that the rollout has not claimed.
func Node(v *node.View, d *node.Desired, m upgrade.Method) {
	r := v.Rollout
	unknown := r.Unknown != event.NoReason
	switch {
	case r.Deleting && v.Was.Reason.Code == event.Abandoned:
		d.Left = v.Was.Reason
	case r.Deleting:
		d.Left = event.RolloutDeleted.Reason()
	case unknown && v.Was.Claimed:
		d.Set(event.Pending, r.Unknown)
	case unknown && v.Was.Phase != "":
		d.Row = *v.Was
	case unknown || !v.Selected:
		d.Left = event.NotSelected.Reason()
	case !r.Policy.Claims:
		observe(v, d, m)
	default:
		assess(v, d, m)
	}
	d.Row.Unavailable = d.Row.Claimed || isUnavailable(v, m)
}

func assess(v *node.View, d *node.Desired, m upgrade.Method) {
	if conflict := upgrade.Conflict(v, m); conflict != event.NoReason {
		d.Set(event.Deferred, conflict)
		return
	}
	if v.Node.ClaimLost && !v.Skipped() {
		d.Set(event.Deferred, event.ClaimLost.About(v.Node.Ref))
		return
	}
	if adoptAbandoned(v, d, m) {
		return
	}
	plan := m.Plan(v)
	deferral := cmp.Or(Deferral(v), plan.Blocked)
	// A node that has never been healthy does not go first as a repair, which would ignore maxFailed and the waves.
	d.Row.BrokenBefore = v.Was.BrokenBefore && !v.RolledBack()
	if queuesAgain := d.Row.BrokenBefore && getsLaterTarget(v); !queuesAgain && !v.Skipped() && keepFailed(v, d, m) {
		if plan.NeedsMark && deferral == event.NoReason && drain.AwaitDrainable(v, d) == event.NoReason {
			d.Offer = &node.Offer{Repair: true}
		}
		return
	}
	d.Row.BrokenBefore = brokenBefore(v, m)
	switch {
	case !plan.NeedsMark && plan.Blocked == event.NoReason:
		checkHealth(v, d, m)
		if d.Row.Phase == event.Current && plan.Ignored != event.NoReason {
			d.Set(event.Deferred, plan.Ignored)
		}
	case deferral != event.NoReason:
		setOutdated(v, d)
		d.Set(event.Deferred, deferral)
	case d.Row.BrokenBefore && v.Rollout.Conditions.DefersBroken:
		// Waves and domains move on past a Deferred node. If it were Pending, the healthy nodes would wait for it.
		setOutdated(v, d)
		d.Set(event.Deferred, event.BrokenBefore.Reason())
	default:
		setOutdated(v, d)
		d.Row.OnTarget = v.Rollout.Spec.HasWavesOrTopology() && v.OnTarget
		setPending(v, d, m, plan.Urgent)
	}
}

// Deferral returns why the node would be left out, whatever the target is.
func Deferral(v *node.View) event.Reason {
	cordoned := node.CordonedByOther(v.Node) && !v.Rollout.Spec.UpgradeCordoned && !v.Policy.AwaitsDrain()
	return cmp.Or(v.DeferralReason(), event.When(cordoned, event.Cordoned.Reason()))
}

func setOutdated(v *node.View, d *node.Desired) {
	d.Row.OutdatedFor, d.Row.Gangs = v.Rollout.Target.Digest, gang.Of(v)
}

// setPending offers the node to the queue, unless something of its own is in its way.
func setPending(v *node.View, d *node.Desired, m upgrade.Method, urgent event.Reason) {
	offer := &node.Offer{Urgent: urgent != event.NoReason}
	// The preparation comes first, because one that fails sets the node aside.
	preparation := prepare.Advance(v, d, m, offer)
	obstacle := cmp.Or(drain.AwaitDrainable(v, d), event.When(preparation.Blocks(), preparation))
	d.Set(event.Pending, cmp.Or(obstacle, preparation, urgent, event.Queued.Reason()))
	if obstacle == event.NoReason {
		d.Offer = offer
	}
}

// isUnavailable reports whether an unclaimed node counts against maxUnavailable.
func isUnavailable(v *node.View, m upgrade.Method) bool {
	return v.Node.Marks.Cordoned || !v.Node.Ready || v.Node.Marks.Unreadable || v.ClaimedByOther() || m.Unhealthy(v) != event.NoReason ||
		slices.ContainsFunc(v.Members, func(pod node.Member) bool { return pod.Orphan && !pod.Ready })
}

// adoptAbandoned takes over a failure or a hold that a deleted rollout has left in the node's claim, and reports whether there was one.
func adoptAbandoned(v *node.View, d *node.Desired, m upgrade.Method) (adopted bool) {
	r := v.Rollout
	// Only the rollout's own fault counts here. A stall over other nodes is not known until all have been visited.
	if v.Node.Marks.Claim == nil || !r.HasFinalizer || r.Fault != event.NoReason {
		return false
	}
	for _, holder := range v.Node.Marks.Claim.Abandoned {
		if (holder.Hold == nil || r.HoldsNodes) && m.CanAdopt(v, holder) {
			d.Adopts = holder.UID
			// The other rollout's validation says nothing about this one's.
			holder.Rollout, holder.UID, holder.Validation = r.Name, r.UID, nil
			d.Holder, d.Row.Claimed, d.Row.BrokenBefore = &holder, true, holder.BrokenBefore
			if holder.Hold != nil && holder.State != event.StateFailed {
				d.Set(event.Held, event.Recording.Reason())
			} else {
				d.SetFailed(event.Reason{Code: event.Adopted, Cause: holder.Failure})
			}
			return true
		}
	}
	return false
}
