package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// proposeNodeBudgets creates each budget in s, or replaces the live one, and says what it would cover.
// It also names each live budget that selects no node, since that limits nothing.
func proposeNodeBudgets(s *state.State, budgets []*event.NodeBudget, note func(string)) {
	if len(budgets) > 0 && s.View(event.NodeBudgets).NotServed {
		note("the cluster lacks the CRD " + string(event.NodeBudgets) + "; install it before you apply a NodeBudget")
	}
	for _, proposed := range budgets {
		b := *proposed
		b.UID = event.UID("planned/" + b.Name)
		if live := s.NodeBudget(b.Name); live != nil {
			b.UID = live.UID
		}
		s.Put(&b)
	}
	for b := range s.NodeBudgets.All() {
		counts := s.BudgetCounts(event.BudgetScope{Budget: b.Name})
		switch {
		case counts.Nodes == 0:
			note("NodeBudget " + b.Name + " selects no node, so it limits nothing; check spec.nodeSelector against: kubectl get nodes --show-labels")
		case slices.ContainsFunc(budgets, func(proposed *event.NodeBudget) bool { return proposed.Name == b.Name }):
			note(describeNodeBudget(b, counts))
		}
	}
}

func describeNodeBudget(b *event.NodeBudget, counts state.BudgetCounts) string {
	text := fmt.Sprintf("NodeBudget %s selects %s, with %d unavailable now", b.Name, wording.Count(counts.Nodes, "node"), counts.Unavailable)
	if limit, limited := b.Limit("", counts.Nodes); limited {
		text += fmt.Sprintf(" and a limit of %d", limit)
	}
	if freeze := b.FreezeAt(event.TimeOf(time.Now())); freeze.Until != 0 {
		when := "; its next freeze begins at "
		if freeze.Frozen {
			when = "; it is in a freeze until "
		}
		text += when + freeze.Until.UTC().Format(time.DateTime+" MST")
	}
	return text
}
