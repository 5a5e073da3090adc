package planner

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
)

// idle assesses a node that the rollout does not hold.
func (v *visit) idle() {
	switch {
	case v.sc.Deleting:
		v.left = because(event.RolloutDeleted)
		if v.was.Reason.Code == event.Abandoned {
			v.left = v.was.Reason
		}
	case v.sc.unknown != none && v.was.Claimed:
		v.row.Members = v.was.Members
		v.set(event.Pending, v.sc.unknown)
	case v.sc.unknown != none && v.was.Phase != "":
		v.row = *v.was
	case v.sc.unknown != none || !v.selected:
		v.left = because(event.NotSelected)
	case !v.policy.replaces:
		v.observe()
	default:
		v.assess()
	}
}

func (v *visit) assess() {
	if rival := v.rival(); rival != none {
		v.set(event.Deferred, rival)
		return
	}
	if v.adopt() {
		return
	}
	p := v.plan()
	deferral := cmp.Or(v.unfit(), v.cordonedByOther(), p.blocked)
	switch {
	case !v.skipped() && v.stillFailed():
		if p.marks && deferral == none && v.obstacle() == none {
			v.offer(p, true)
		}
	case !p.marks && p.blocked == none:
		v.watch()
	case deferral != none:
		v.row.Behind = v.sc.digest
		v.set(event.Deferred, deferral)
	default:
		v.row.Behind = v.sc.digest
		v.row.OnTarget = v.sc.Spec.Ordered() && v.onTarget()
		obstacle := v.obstacle()
		v.set(event.Pending, cmp.Or(obstacle, p.urgent, because(event.Queued)))
		if obstacle == none {
			v.offer(p, false)
		}
	}
}

// observe follows a node whose pods Kubernetes replaces.
func (v *visit) observe() {
	v.row.Late = !v.sc.retargeted(v.s) && (v.was.Phase == "" || v.was.Late)
	old := v.pick(func(m member) bool { return m.outdated && !m.Terminating })
	if len(old) == 0 && v.lackAny() == none {
		v.row.Late = false
		if !v.stillFailed() {
			v.watch()
		}
		return
	}
	deferral := v.unfit()
	switch {
	case deferral != none:
	case v.node.Marks.Cordoned:
		deferral = because(event.Cordoned)
	case v.row.Late:
		deferral = because(event.JoinedLate)
	case len(old) > 0 && v.successor(old[0]) == nil:
		deferral = v.noSuccessor(old[0])
	}
	// With maxSurge the new pod fails beside the old one.
	broken := none
	if deferral == none && len(old) > 0 {
		v.row.Work.PullAt = v.was.Work.PullAt
		broken = cmp.Or(v.crash(), v.pullFailure(none))
	}
	switch {
	case deferral != none:
		v.set(event.Deferred, deferral)
	case broken != none:
		v.row.Failed = true
		v.set(event.Failed, broken)
	case len(old) > 0:
		v.set(event.Pending, about(event.AwaitingRollout, old[0].Ref))
	case !v.stillFailed():
		v.watch()
	}
}

// watch judges a node whose pods are all of the target. Between runs their
// health is not rollbook's business.
func (v *visit) watch() {
	if v.failsSoak() {
		return
	}
	lack := v.lackAny()
	if lack == none {
		v.row.Behind, v.row.FailedDrain = "", event.FailedDrain{}
	}
	again := v.was.Phase == event.Verifying && !v.was.Claimed
	if again {
		v.row.Work = v.was.Work
	}
	// A node that was left behind and has only now got its pod counts whenever that is.
	watching := v.sc.climate.watching || !v.policy.replaces && v.was.Phase == event.Deferred
	if !watching || v.unfit() != none || lack == none && (!again || v.steady()) {
		v.row.Work = event.Work{}
		v.set(event.Current, none)
		return
	}
	if lack != none {
		v.unsteady()
	}
	why := cmp.Or(lack, because(event.MinReady))
	if failure := v.failure(why); failure != none {
		// Pods that are Ready by now go on towards minReady, which heals the node.
		v.row.Work, v.row.Failed = event.Work{ReadyAt: v.row.Work.ReadyAt, ReadyStamp: v.row.Work.ReadyStamp}, true
		v.set(event.Failed, failure)
		return
	}
	v.set(event.Verifying, why)
}

// stillFailed keeps an unclaimed node Failed until its pods have been Ready for minReady.
func (v *visit) stillFailed() bool {
	if v.was.Phase != event.Failed || v.was.Claimed {
		return false
	}
	if v.lackAny() == none && (v.was.Reason.Code != event.SoakFailed || v.ailment() == none) {
		v.row.Work = v.was.Work
		if v.steady() {
			v.row.Work = event.Work{}
			return false
		}
	}
	v.row.Failed = true
	v.set(event.Failed, v.was.Reason)
	return true
}

// unfit returns why no rollout should start on the node.
func (v *visit) unfit() event.Reason {
	switch {
	case v.skipped():
		return because(event.Skipped)
	case v.node.Leaving:
		return because(event.BeingRemoved)
	case !v.node.Ready:
		return because(event.NodeNotReady)
	case v.node.Marks.Unreadable:
		return because(event.ClaimUnreadable)
	}
	return none
}

func (v *visit) cordonedByOther() event.Reason {
	if foreignCordon(v.node) && !v.sc.Spec.UpgradeCordoned && !v.policy.awaitsDrain() {
		return because(event.Cordoned)
	}
	return none
}

func foreignCordon(n *event.Node) bool {
	return n.Marks.Cordoned && (n.Marks.Claim == nil || n.Marks.Claim.Cordon != event.CordonOurs)
}
