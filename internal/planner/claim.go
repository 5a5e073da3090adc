package planner

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
)

// maxContests is how often someone may lift rollbook's cordon before it gives way.
const maxContests = 3

// claimed advances a node whose claim names the rollout, whether or not the
// journal knew of it.
func (v *visit) claimed(held event.Holder) {
	v.holder, v.policy = &held, policyOf(held.Mode)
	v.row.Claimed = true
	v.row.Slot = held.State != event.StateFailed && !held.Slotless
	v.row.Failed = held.State == event.StateFailed || held.Repair
	if id := v.node.Marks.Claim.ID; v.was.Work.Claim == id {
		v.row.Work = v.was.Work
	} else {
		v.row.Work = event.Work{Claim: id}
	}
	if held.State == event.StateChanged {
		v.row.Behind = ""
	}
	if v.sc.unknown != none {
		v.row.Members = v.was.Members
	}
	switch {
	case held.State == event.StateFailed:
		v.failed()
	case v.was.Phase == event.Failed && v.was.Work.Claim == v.row.Work.Claim:
		// The failure stands until the node shows it. Judged again, it could be let go for the halt that it caused.
		v.fail(v.was.Reason)
	default:
		v.proceed()
	}
}

func (v *visit) proceed() {
	changed := v.holder.State == event.StateChanged
	p := v.plan()
	if why := v.objection(p); !changed && why != none {
		v.letGo(why)
		return
	}
	cordoned, settled := v.keepCordon()
	switch {
	case !settled:
	case !cordoned && !changed:
		v.giveWay()
	case v.sc.unknown != none:
		v.hold(v.sc.unknown)
	case !p.acts() && !changed && !v.holder.Repair:
		v.release(because(event.AlreadyCurrent))
	case !p.acts():
		v.verify()
	case cordoned:
		v.approach(p)
	case v.holder.Slotless && v.lackAny() != none:
		v.verify()
	default:
		v.giveWay()
	}
	if v.holder != nil && v.holder.Slotless && !v.node.Ready {
		// The node is in someone else's maintenance, which may take any time.
		v.row.Work.DrainAt, v.row.Work.StepAt = 0, 0
	}
}

// objection returns why the rollout should not hold a node that it has not changed.
func (v *visit) objection(p plan) event.Reason {
	switch {
	case v.sc.Deleting:
		return because(event.RolloutDeleted)
	case v.sc.climate.stall != none:
		return v.sc.climate.stall
	case v.sc.aborted():
		return because(event.RolloutAborted)
	case v.sc.climate.halt != none && !v.holder.Repair:
		return v.sc.climate.halt
	case v.skipped():
		return because(event.Skipped)
	case v.node.Leaving:
		return because(event.BeingRemoved)
	case v.holder.Repair:
		return p.blocked
	case v.sc.Spec.Mode != v.holder.Mode:
		return because(event.ModeChanged)
	case !v.selected && v.sc.unknown == none:
		return because(event.NotSelected)
	}
	return cmp.Or(v.rival(), p.blocked, v.outOfTurn(p))
}

// keepCordon reports whether the node has the cordon that its mode needs.
// settled is false while a cordon that someone lifted is being put back.
func (v *visit) keepCordon() (cordoned, settled bool) {
	work := &v.row.Work
	switch {
	case !v.policy.empties:
		return true, true
	case v.node.Marks.Cordoned:
		work.CordonAt = cmp.Or(work.CordonAt, v.s.Steady)
		return true, true
	case work.CordonAt != 0:
		work.CordonAt = 0
		work.Uncordons++
	}
	if v.holder.Slotless || work.Uncordons >= maxContests {
		return false, true
	}
	v.cordons = true
	v.set(event.Cordoning, event.Reason{Code: event.Recordoning, Count: max(work.Uncordons, 1)})
	return false, false
}

// giveWay ends an attempt that needs a cordon which someone else has lifted.
func (v *visit) giveWay() {
	if v.holder.Slotless && (v.holder.State == event.StateChanged || !v.holder.Repair) {
		v.release(because(event.NotDrained))
		return
	}
	v.giveUp(because(event.CordonContested), false)
}

// giveUp ends an attempt whose drain cannot finish, and holds the node back from the next.
func (v *visit) giveUp(why event.Reason, fail bool) {
	v.row.FailedDrain = event.FailedDrain{Reason: why, Generation: v.sc.Generation, Digest: v.sc.digest, Requested: v.requested(), At: v.s.Steady}
	if fail || v.holder.State == event.StateChanged {
		v.fail(why)
	} else {
		v.letGo(why)
	}
}

// letGo undoes a claim on a node that was not changed. A repair goes back to Failed.
func (v *visit) letGo(why event.Reason) {
	if v.holder.Repair {
		v.fail(why)
	} else {
		v.release(why)
	}
}

func (v *visit) release(why event.Reason) {
	v.holder, v.commands = nil, nil
	v.set(event.Releasing, why)
}

// hold keeps a node as it is, and stops its drain's clock.
func (v *visit) hold(why event.Reason) {
	v.row.Work.DrainAt = 0
	switch v.was.Phase {
	case event.Draining, event.Upgrading, event.Verifying:
		v.set(v.was.Phase, why)
	default:
		v.set(event.Waiting, why)
	}
}
