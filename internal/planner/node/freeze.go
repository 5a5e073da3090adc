package node

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// FreezeOf returns the change freeze that ends last, of those that the scopes' budgets are in.
func FreezeOf(s *state.State, scopes []event.BudgetScope) (why event.Reason) {
	for _, scope := range scopes {
		if freeze := s.Freezing(scope.Budget); freeze != nil && freeze.Until > why.Until {
			why = event.Reason{Code: event.ChangeFreeze, Object: freeze.Budget, Detail: freeze.Reason, Until: freeze.Until}
		}
	}
	return why
}

// Freeze returns the change freeze that covers the node, if there is one.
func (v *View) Freeze() event.Reason { return FreezeOf(v.State, v.State.BudgetScopes(v.Node)) }

// MayBeFrozen reports whether a change freeze covers the node, or could without rollbook knowing.
func (v *View) MayBeFrozen() bool { return v.Freeze() != event.NoReason || !v.State.KnowsBudgets() }
