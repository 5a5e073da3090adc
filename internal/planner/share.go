package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// lingers keeps a verified node, and its slot, while another rollout that has
// joined the claim is getting on with it. Both then leave together and take the
// next node together. One that ran ahead would uncordon nodes that the other has to drain again.
func (v *visit) lingers() bool {
	sc := v.sc
	if !v.policy.evicts || sc.Deleting || sc.Spec.Paused || sc.aborted() || !sc.climate.sharing {
		return false
	}
	others := v.others()
	at := slices.IndexFunc(others, func(row *event.Progress) bool {
		return row.Slot && row.Work.SharedAt == 0 && gettingOn(row) && v.drainsToo(row.Rollout)
	})
	if at < 0 || v.elapsed(&v.row.Work.SharedAt, sc.Spec.ReadyTimeout) {
		return false
	}
	// The other's step can take this rollout's pods down for a while. They are verified again after it.
	v.row.Work.StepAt = 0
	v.set(event.Waiting, event.Reason{Code: event.SharingDrain, Via: others[at].Rollout})
	return true
}

// gettingOn takes a node that is down during its step to be rebooting.
func gettingOn(row *event.Progress) bool {
	switch code := row.Reason.Code; {
	case row.Phase == event.Releasing || row.Phase == event.Failed || code == event.RolloutPaused:
		return false
	case code == event.NodeNotReady:
		return row.Phase != event.Draining
	}
	return !row.Blocked()
}

func (v *visit) drainsToo(rollout string) bool {
	return slices.ContainsFunc(v.scopes, func(sc *scope) bool { return sc.Name == rollout && sc.policy.evicts })
}

// otherStep returns the rollout whose step is running on the node, if any.
func (v *visit) otherStep() event.Reason {
	for _, row := range v.others() {
		if row.Claimed && row.Work.SharedAt == 0 && (row.Phase == event.Upgrading || row.Phase == event.Verifying) {
			return event.Reason{Code: event.AnotherRollout, Via: row.Rollout}
		}
	}
	return none
}

// aboutToJoin reports whether another rollout's node is the candidate, and can be joined as soon as a patch is answered.
func (d *pass) aboutToJoin(c candidate) bool {
	order, open := d.s.CommandFor(c.node.Name, event.Purpose{Action: event.PatchNode, Object: c.node.UID})
	return c.rank == rankShared && open && order.Result == nil && order.Command.Patch.To.Claim != nil
}
