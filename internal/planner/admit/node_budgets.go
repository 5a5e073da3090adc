package admit

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// budgetsAllow runs the checks that read a key's Budgets. It is asked about every queued node after every fact, so it first tries the scope that was full last.
func (c *Checker) budgetsAllow(k *Key) bool {
	if !k.OutOfService && slices.Contains(k.Budgets, c.Budgets.lastFull) {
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
		if b.Invalid != "" && (!k.Repair || !k.OutOfService) {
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
	return node.FreezeOf(c.State, k.Budgets)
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
			why = cmp.Or(why, c.TurnAhead(scope))
		}
	}
	return why
}

// TurnAhead names the rollout with an earlier turn that has reserved room in a scope, if there is one.
func (c *Checker) TurnAhead(scope event.BudgetScope) event.Reason {
	if room := c.roomIn(scope); room.reserved > 0 {
		return event.Reason{Code: event.NodeBudgetTurn, Object: room.budget, Via: room.reservedBy}
	}
	return event.NoReason
}
