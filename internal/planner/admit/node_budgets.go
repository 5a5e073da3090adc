package admit

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// budgetsAllow runs the checks that read a key's Budgets. It is asked about every queued node after every fact, so it first tries the scope that was full last.
func (c *Checker) budgetsAllow(k *Key) bool {
	if !k.Out && slices.Contains(k.Budgets, c.Budgets.lastFull) {
		return false
	}
	if why := checkBudgetLimits(c, *k); why != event.NoReason {
		if why.Code == event.NodeBudgetLimit {
			c.Budgets.lastFull = why.BudgetScope()
		}
		return false
	}
	return checkBudgetsUsable(c, *k) == event.NoReason && checkFreeze(c, *k) == event.NoReason
}

// checkBudgetsUsable starts no node while it is not known what the NodeBudgets allow.
func checkBudgetsUsable(c *Checker, k Key) event.Reason {
	s := c.State
	if !s.KnowsBudgets() {
		return event.Reason{Code: event.NotSynced, Via: string(event.NodeBudgets)}
	}
	if count := s.NodeBudgets.Len(); count > event.MaxNodeBudgets {
		return event.Reason{Code: event.TooManyNodeBudgets, Count: count}
	}
	for _, scope := range k.Budgets {
		if scope.Key != "" {
			continue
		}
		b := s.NodeBudget(scope.Budget)
		if b.Invalid != "" && (!k.Repair || !k.Out) {
			return event.Reason{Code: event.NodeBudgetInvalid, Object: b.Ref, Detail: b.Invalid}
		}
		// Such a label would move a claimed node out of the counts.
		for _, label := range cmp.Or(c.Rollout.Spec.WhileClaimed, &event.WhileClaimed{}).Labels {
			if b.Reads(label.Key) {
				return event.Reason{Code: event.NodeBudgetClash, Object: b.Ref, Detail: label.Key}
			}
		}
	}
	return event.NoReason
}

// checkFreeze lets repairs through, as checkWindow does.
func checkFreeze(c *Checker, k Key) event.Reason {
	if k.Repair || c.Budgets.forecast != nil {
		return event.NoReason
	}
	return FreezeOf(c.State, k.Budgets)
}

// FreezeOf returns the change freeze that ends last, of those that the scopes' budgets are in.
func FreezeOf(s *state.State, scopes []event.BudgetScope) (why event.Reason) {
	for _, scope := range scopes {
		if freeze := s.Freezing(scope.Budget); freeze != nil && freeze.Until > why.Until {
			why = event.Reason{Code: event.ChangeFreeze, Object: freeze.Budget, Detail: freeze.Reason, Until: freeze.Until}
		}
	}
	return why
}

// checkBudgetLimits lets a node through that is unavailable already, as checkMaxUnavailable does.
func checkBudgetLimits(c *Checker, k Key) (why event.Reason) {
	if !k.NeedsBudgetRoom() {
		return event.NoReason
	}
	for _, scope := range k.Budgets {
		switch room := c.roomIn(scope); {
		case !room.limited:
		case room.unavailable >= room.limit:
			return event.AtBudgetLimit(room.budget, scope, room.limit)
		case room.unavailable+room.reserved >= room.limit:
			why = cmp.Or(why, event.Reason{Code: event.NodeBudgetTurn, Object: room.budget, Via: room.reservedBy})
		}
	}
	return why
}

// BudgetUse is how the NodeBudgets stand for one rollout. The zero value takes the state as it is.
type BudgetUse struct {
	// afterProgress is set if the nodes in progress are taken to be back.
	afterProgress bool
	// forecast is nil except in a forecast, where it has what that has added to each scope's unavailable nodes.
	forecast map[event.BudgetScope]int
	// rooms keeps the answers of roomIn, since many lanes share a scope.
	rooms    map[event.BudgetScope]budgetRoom
	lastFull event.BudgetScope
}

// ForecastBudgetUse returns the budgets at a time when no node is in progress, no other rollout waits, and no freeze is on.
func ForecastBudgetUse() BudgetUse {
	return BudgetUse{afterProgress: true, forecast: map[event.BudgetScope]int{}}
}

// Add counts a node that a forecast starts as unavailable or, with -1, as back.
func (u *BudgetUse) Add(k Key, by int) {
	for _, scope := range k.Budgets {
		u.forecast[scope] += by
	}
}

// budgetRoom is how one scope of a NodeBudget stands.
type budgetRoom struct {
	budget  event.Ref
	limited bool
	limit   int
	// inProgress are those of the unavailable nodes that will be back by themselves.
	unavailable, inProgress int
	// reserved is the room that the rollout reservedBy needs. Its turn comes before this one's.
	reserved   int
	reservedBy string
}

func (c *Checker) roomIn(scope event.BudgetScope) budgetRoom {
	use := &c.Budgets
	room, known := use.rooms[scope]
	if !known {
		b, counts := c.State.NodeBudget(scope.Budget), c.State.BudgetCounts(scope)
		room = budgetRoom{budget: b.Ref, unavailable: counts.Unavailable, inProgress: counts.InProgress}
		if room.limit, room.limited = b.Limit(scope.Key, counts.Nodes); use.afterProgress {
			room.unavailable, room.inProgress = counts.Unavailable-counts.InProgress, 0
		} else {
			room.reserved, room.reservedBy = reservedAhead(c.Rollout.Rollout, scope)
		}
		if use.rooms == nil {
			use.rooms = map[event.BudgetScope]budgetRoom{}
		}
		use.rooms[scope] = room
	}
	room.unavailable, room.inProgress = room.unavailable+use.forecast[scope], room.inProgress+max(use.forecast[scope], 0)
	return room
}
