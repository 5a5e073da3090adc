package metrics

import (
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
)

var (
	budgetNodes       = describe("rollbook_node_budget_nodes", "Nodes that a NodeBudget selects.", "budget")
	budgetUnavailable = describe("rollbook_node_budget_unavailable_nodes", "Selected nodes that are claimed, cordoned or NotReady.", "budget")
	budgetAllowed     = describe("rollbook_node_budget_allowed_nodes", "How many more nodes its maxUnavailable allows.", "budget")
	budgetFrozen      = describe("rollbook_node_budget_frozen", "1 during a change freeze.", "budget")
)

func (s scrape) budgets(view *state.State) {
	for b := range view.NodeBudgets.All() {
		use := query.CountBudget(view, b)
		s.gauge(budgetNodes, float64(use.Nodes), b.Name)
		s.gauge(budgetUnavailable, float64(use.Unavailable), b.Name)
		s.gauge(budgetAllowed, float64(use.Allowed), b.Name)
		s.gauge(budgetFrozen, oneIf(!use.FrozenUntil.IsZero()), b.Name)
	}
}
