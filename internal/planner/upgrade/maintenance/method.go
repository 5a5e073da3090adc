package maintenance

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
	"github.com/rollbook/rollbook/internal/state"
)

// Method implements [upgrade.Method] for a rollout that has maintenance.
type Method struct{ rollout *event.Rollout }

// New returns the rollout's method.
func New(r *event.Rollout) *Method { return &Method{rollout: r} }

// RestartsNode is true: a held node may be powered off.
func (*Method) RestartsNode() bool { return true }

// HoldsNodes is true.
func (*Method) HoldsNodes() bool { return true }

// PendingControlPlane names none: a hold changes no version.
func (*Method) PendingControlPlane(*state.State) event.Reason { return event.NoReason }

// Resolve gives each run a target of its own. A run lasts until no node is wanted or held.
func (m *Method) Resolve(s *state.State) node.Target {
	t := upgrade.TargetPerRun(s, m.rollout.Ref, "hold-")
	if m.rollout.Spec.Maintenance.NodeMaintenance {
		t.Needs = event.NodeMaintenances
	}
	return t
}

// Select selects every node that matches nodeSelector, so that the rollout's limits count them all.
func (m *Method) Select(v *node.View) node.Selection {
	selected := m.rollout.Spec.NodeSelector.Matches(v.Node.Labels)
	if !selected && v.Holder == nil {
		return node.Selection{}
	}
	w := m.wanted(v)
	found := node.Selection{Selected: selected, OnTarget: !w.hasNewcomer()}
	// With nobody left to ask for it, a repair drains nothing.
	if len(w.requests) > 0 || !w.annotation && v.Holder != nil {
		found.Drain = w.drain()
	}
	return found
}

// Conflict returns the node if both rollouts would serve its holds.
func (*Method) Conflict(v *node.View, other *node.Rollout) (event.Ref, bool) {
	return v.Node.Ref, other.HoldsNodes
}

// Unhealthy names nothing, because the rollout has no pods of its own.
func (*Method) Unhealthy(*node.View) event.Reason { return event.NoReason }

// Plan asks for a mark if someone wants the node who is not in the claim yet.
func (m *Method) Plan(v *node.View) upgrade.Plan {
	w := m.wanted(v)
	p := upgrade.Plan{Hold: w.kept, HeldFor: w.heldReason(v), DrainsForRevoked: w.forRevoked, Busy: otherRolloutAtWork(v)}
	if !w.hasNewcomer() {
		// rollbook retry verifies a failed node anew.
		p.NeedsMark = v.Holder != nil && v.Holder.Repair && v.Holder.Hold != nil && v.Requested()
		return p
	}
	own := v.State.OwnPod()
	switch {
	case w.personWaits() && own != nil && own.Node == v.Node.Name && drain.OwnPodOutcome(v) != drain.OwnPodMoves:
		// Nothing would be left to release the node once it was powered off.
		p.Blocked = event.OwnPodCannotLeave.About(own.Ref)
	case v.Changed() && !v.Policy.NeedsDrain && !v.Drain.NoCordon():
		// The node was handed over without a cordon. The newcomer starts when that is over, through the queue.
	default:
		p.NeedsMark = true
	}
	return p
}

// otherRolloutAtWork names a rollout that had begun on the node, and has to finish before anyone else may touch it.
// One that has failed there is waited for only until its after hooks have run: a broken node is what a technician is called to.
func otherRolloutAtWork(v *node.View) (why event.Reason) {
	for _, h := range cmp.Or(v.Node.Marks.Claim, &event.Claim{}).Holders {
		runsHooks := slices.ContainsFunc(h.Hooks, func(hook event.BegunHook) bool { return !hook.TimedOut })
		if h.UID != v.Rollout.UID && (h.State != event.StateFailed || runsHooks) {
			why = event.Reason{Code: event.AnotherRollout, Via: h.Rollout}
		}
	}
	rows := v.OtherRows()
	if at := slices.IndexFunc(rows, func(row *event.Progress) bool { return row.Claimed && row.Phase != event.Failed }); at >= 0 {
		why = event.Reason{Code: event.AnotherRollout, Via: rows[at].Rollout}
	}
	return why
}

// Pulls asks for nothing.
func (*Method) Pulls(*node.View) []event.PullRequest { return nil }

// CanAdopt accepts a node that was held, and a drain that failed under an earlier rollout of this name.
func (m *Method) CanAdopt(_ *node.View, abandoned event.Holder) bool {
	return abandoned.Hold != nil || abandoned.Rollout == m.rollout.Name && abandoned.Step == nil && abandoned.Replacing == nil
}

// Mark hands the node over to all who want it, and records what is healthy on it.
func (m *Method) Mark(v *node.View, d *node.Desired, _ upgrade.Plan) {
	d.Holder.Baseline, d.Holder.Hold = upgrade.Baseline(v), m.wanted(v).all()
	// A failed node that someone has taken again is in their hands, and must not halt the other holds for days.
	d.Holder.Repair = d.Holder.Repair && !d.Holder.Hold.Active()
	d.KeepOff = drain.KeepsOwnPodOffHeld(v, d.Holder.Hold)
}

// Verify waits for all that was healthy before the hold.
func (*Method) Verify(v *node.View, _ *node.Desired) (event.NodePhase, event.Reason) {
	return event.Verifying, upgrade.VerifyBaseline(v)
}

// CleanUp waits for nothing.
func (*Method) CleanUp(*node.View, *node.Desired) event.Reason { return event.NoReason }

// AwaitRetry lets a failed node be held again at once.
func (*Method) AwaitRetry(*node.View, *node.Desired) bool { return true }
