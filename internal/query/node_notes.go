package query

import (
	"cmp"
	"fmt"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/explain"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// nodeNotes returns what no rollout says about a node: what a deleted one has left, the holds that none serves, and the budgets that it uses.
func nodeNotes(s *state.State, n *event.Node) (notes []string) {
	note := func(format string, values ...any) {
		notes = append(notes, printable.Text(fmt.Sprintf(format, values...)))
	}
	for _, h := range abandonedOn(n) {
		note("%s", wording.Situation{Reason: explain.Abandonment(h), Rollout: h.Rollout, Node: n.Name, State: s}.Message())
	}
	hold := n.Marks.Claim.Hold()
	forHolds, forRequests := maintenanceRollouts(s)
	if n.Marks.Hold != "" && !hold.HasAnnotation() && event.ServingRollout(n, forHolds) == nil {
		note("The node has the annotation %s (%s), and is not drained for it: no NodeRollout with spec.maintenance selects it.", v1alpha1.Hold, wording.Quote(n.Marks.Hold))
	}
	var unserved []string
	for r := range s.RequestsFor(n.Name) {
		switch {
		case r.Ended() || hold.HasRequest(r.UID):
		case r.Invalid == "":
			unserved = append(unserved, r.String())
		case len(notes) < event.MaxRequestsOnNode:
			note("NodeMaintenance %s is not valid, so it is not served: %s.", r.Ref, wording.Quote(r.Invalid))
		}
	}
	if len(unserved) > 0 && event.ServingRollout(n, forRequests) == nil {
		note("Nothing serves NodeMaintenance %s: no NodeRollout with spec.maintenance.nodeMaintenance selects the node.", wording.Names(unserved))
	}
	if budgets := budgetsCounting(s, n); len(budgets) > 0 {
		note("The node counts as unavailable in NodeBudget %s.", wording.Names(budgets))
	}
	return notes
}

func abandonedOn(n *event.Node) []event.Holder {
	return cmp.Or(n.Marks.Claim, &event.Claim{}).Abandoned
}

func budgetsCounting(s *state.State, n *event.Node) (names []string) {
	for _, scope := range s.BudgetScopes(n) {
		if scope.Key == "" && s.IsOut(n.Name) {
			names = append(names, scope.Budget)
		}
	}
	return names
}
