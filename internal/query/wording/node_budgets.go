package wording

import (
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
)

// nodeBudgetAdvice covers the reasons for which a NodeBudget keeps a node from starting.
func nodeBudgetAdvice(s Situation) advice {
	budget, edit := "NodeBudget "+s.Object.Name, kubectl("edit", "nodebudget", s.Object)
	switch s.Code {
	case event.NodeBudgetLimit:
		limit := fmt.Sprintf("%s allows %s", budget, Count(s.Count, "unavailable node"))
		if s.Via != "" {
			limit += " among " + If(s.Detail != "", "those with ") + s.Domain()
		}
		if s.Count == 0 {
			return advice{limit, "To raise that limit: " + edit}
		}
		return advice{limit + ", and that is used up" + Prefixed(If(len(s.Nodes) < s.Count, ", in part")+" by ", Names(s.Nodes)), "The next node starts when one is back in service. To raise the limit: " + edit}
	case event.NodeBudgetTurn:
		return advice{cause: fmt.Sprintf("the room in %s is reserved for rollout %s, whose turn comes first", budget, s.Via)}
	case event.ChangeFreeze:
		return advice{budget + " has a change freeze until " + utc(s.Until) + s.detail(), "To go on sooner, shorten the freeze: " + edit}
	case event.NodeBudgetInvalid:
		return advice{budget + " is not valid, so it is not known what it allows" + s.detail(), "To correct it: " + edit}
	case event.NodeBudgetClash:
		return advice{
			fmt.Sprintf("spec.whileClaimed sets the label %s, by which %s selects or groups nodes", s.Detail, budget),
			"A claimed node would leave the budget's counts. Take the label out of one of the two.",
		}
	case event.TooManyNodeBudgets:
		return advice{
			fmt.Sprintf("the cluster has %d NodeBudgets, which is past the limit of %d", s.Count, event.MaxNodeBudgets),
			"No node starts until some are deleted. One budget can cover many pools with spec.topology. See: kubectl get nodebudgets",
		}
	}
	return advice{}
}

func freezeLine(f *event.FreezeState) string {
	until := utc(f.Until)
	if f.Frozen {
		return "NodeBudget " + f.Budget.Name + " has a change freeze until " + until + Prefixed(": ", Quote(f.Reason))
	}
	return "NodeBudget " + f.Budget.Name + " has no change freeze" + If(f.Until != 0, " before "+until)
}

func budgetSummary(b *event.NodeBudget) string {
	parts := []string{fmt.Sprintf("generation %d", b.Generation), Prefixed("nodes labelled ", selectorText(&b.NodeSelector))}
	if b.MaxUnavailable != nil {
		parts = append(parts, "maxUnavailable "+amount(*b.MaxUnavailable))
	}
	for _, t := range b.Topology {
		parts = append(parts, amount(t.MaxUnavailable)+" for each "+t.Key)
	}
	return joinNonEmpty(append(parts, If(len(b.Freezes) > 0, Count(len(b.Freezes), "freeze")), Prefixed("invalid: ", Quote(b.Invalid)))...)
}
