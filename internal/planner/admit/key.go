package admit

import (
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Key is all that a check may know about a node.
type Key struct {
	state.Position
	Traits
	// Budgets are the scopes in which NodeBudgets count the node.
	Budgets []event.BudgetScope
}

// Traits is the part of a [Key] that does not come from the node's labels. Each field added here makes more lanes.
type Traits struct {
	// ControlPlaneNode is the node's name if it is a control-plane node. Each of those has its own lane, since quorum is about the others.
	ControlPlaneNode string
	// CordonedControlPlane is set if it is one, and is cordoned.
	CordonedControlPlane bool
	// GoesFirst is set if the node goes before all waves and domains.
	GoesFirst bool
	// NeedsQuorum is set if starting the node takes a control-plane node out of service.
	NeedsQuorum bool
	// Repair is set if the node has failed, so that starting it repairs it.
	Repair bool
	// DrainedByOthers is set if someone else has drained the node, so that it does not count against maxParallel.
	DrainedByOthers bool
	// Unavailable is set if the node counts against maxUnavailable already.
	Unavailable bool
	// OutOfService is set if it counts against its NodeBudgets already. Unlike Unavailable, that does not depend on its pods.
	OutOfService bool
	// OnTarget is set if the node has the target, and needs a drain all the same, as when someone has asked for an upgrade.
	OnTarget bool
	// Follows is set if the node starts with a gang, in the turn of that gang's first node. TurnDomains is then as in [event.Turn].
	Follows     bool
	TurnDomains event.DomainList
}

// KeyOf returns the key of a node that has this row.
func KeyOf(s *state.State, r *node.Rollout, n *event.Node, row *event.Progress, repair bool) Key {
	t := Traits{
		GoesFirst: r.GoesFirst(n), Repair: repair, DrainedByOthers: r.Policy.AwaitsDrain() && node.CordonedByOther(n),
		Unavailable: row.Unavailable, OnTarget: row.OnTarget,
	}
	if n.ControlPlane {
		t.ControlPlaneNode, t.CordonedControlPlane = n.Name, n.Marks.Cordoned
		t.NeedsQuorum = r.RestartsNode || r.Policy.NeedsDrain && !t.DrainedByOthers
	}
	budgets := s.BudgetScopes(n)
	t.OutOfService = budgets != nil && s.IsOut(n.Name)
	return Key{state.PositionOf(&r.Spec, n), t, budgets}
}

// TakesTurn reports whether the node has to wait for its wave and its domain.
func (t Traits) TakesTurn() bool { return !t.Repair && !t.GoesFirst && !t.OnTarget && !t.Follows }

// Lane is a [Key] in a form that can be compared.
type Lane struct {
	position, budgets string
	traits            Traits
}

// Lane returns the lane of the nodes that have this key.
func (k Key) Lane() Lane {
	var budgets strings.Builder
	for _, scope := range k.Budgets {
		// None of the three can have a space.
		budgets.WriteString(scope.Budget + " " + scope.Key + " " + scope.Domain + " ")
	}
	return Lane{k.Key(), budgets.String(), k.Traits}
}

func (k Key) withoutBudgets() Key { return Key{Position: k.Position, Traits: k.Traits} }

// NeedsBudgetRoom reports whether starting the node adds to the unavailable nodes of a NodeBudget.
func (k Key) NeedsBudgetRoom() bool { return k.Budgets != nil && !k.OutOfService }

// SetStarted changes a row to that of a node which has just started.
func (t Traits) SetStarted(row *event.Progress) {
	row.Phase, row.Reason = event.Cordoning, event.Claiming.Reason()
	row.Claimed, row.Unavailable, row.OnTarget = true, true, false
	row.Slot, row.Failed = !t.DrainedByOthers, t.Repair
}

// RecordTurn notes in the row of a node that starts which wave it is in, and when it started.
// It reports false if the node needs no turn, or has had one for this target.
func (t Traits) RecordTurn(row *event.Progress, r *node.Rollout, sequence uint64) bool {
	if t.GoesFirst {
		return false
	}
	if row.Turn.Digest == r.Target.Digest {
		// When someone requests another upgrade of the node, it may be in a different gang, or in none.
		if !t.Repair {
			row.Turn.Domains = t.TurnDomains
		}
		return false
	}
	row.Turn = event.Turn{Digest: r.Target.Digest}
	if !t.Repair {
		row.Turn.Sequence, row.Turn.Wave, row.Turn.Domains = sequence, r.Waves.Passed+1, t.TurnDomains
	}
	return true
}
