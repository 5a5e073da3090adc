package wording

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/state"
)

// The reasons in a NodeBudget's status.
const (
	BudgetHasRoom = "HasRoom"
	BudgetUsedUp  = "UsedUp"
	BudgetFrozen  = "Frozen"
	BudgetNoNodes = "NoNodes"
	BudgetInvalid = "Invalid"
)

// NodeBudgetMessage explains the other fields of use, which describes b.
func NodeBudgetMessage(s *state.State, b *event.NodeBudget, use client.NodeBudget) string {
	var clauses []string
	var next string
	switch use.Reason {
	case BudgetInvalid:
		clauses = []string{"the spec is not valid, so no node starts in any rollout: " + Quote(b.Invalid)}
		next = "To correct it: " + kubectl("edit", "nodebudget", b.Ref)
	case BudgetNoNodes:
		selector := selectorText(&b.NodeSelector)
		clauses = []string{"the budget selects no node, so it limits nothing" + Prefixed(": none is labelled ", selector)}
		next = If(selector != "", "Check spec.nodeSelector against: kubectl get nodes --show-labels")
	default:
		clauses = []string{unavailableNodes(use), budgetRoom(use), fullDomains(use)}
		if freeze := s.FreezeStates.Get("", b.Name); use.Reason == BudgetFrozen {
			clauses = []string{"a change freeze lasts until " + utc(freeze.Until) + Prefixed(": ", Quote(freeze.Reason)), unavailableNodes(use)}
		} else if freeze != nil && freeze.Until != 0 {
			clauses = append(clauses, "the next change freeze begins at "+utc(freeze.Until))
		}
	}
	if n := len(use.Waiting); n > 0 {
		clauses = append(clauses, Plural(n, "rollout ", "rollouts ")+Names(use.Waiting)+Plural(n, " waits", " wait")+" for this budget")
	}
	if count := s.NodeBudgets.Len(); count > event.MaxNodeBudgets {
		clauses = append(clauses, fmt.Sprintf("no node starts while the cluster has more than %d NodeBudgets", event.MaxNodeBudgets))
	}
	var text strings.Builder
	for _, clause := range clauses {
		text.WriteString(If(clause != "", sentence(clause)+" "))
	}
	return printable.Text(strings.TrimSpace(text.String() + next))
}

func unavailableNodes(use client.NodeBudget) string {
	var names []string
	for _, n := range use.UnavailableNodes {
		names = append(names, n.Name+" ("+n.Cause+")")
	}
	return fmt.Sprintf("%d of %s %s unavailable", use.Unavailable, Count(use.Nodes, "node"), Plural(use.Unavailable, "is", "are")) + Prefixed(": ", firstNames(names, use.Unavailable))
}

func budgetRoom(use client.NodeBudget) string {
	switch limit := use.MaxUnavailable; {
	case limit == nil:
		return ""
	case *limit == 0:
		return "maxUnavailable is 0, so no node is taken out of service"
	case use.Allowed == 0:
		return fmt.Sprintf("maxUnavailable (%d) is used up", *limit)
	default:
		return fmt.Sprintf("maxUnavailable (%d) allows %d more", *limit, use.Allowed)
	}
}

func fullDomains(use client.NodeBudget) string {
	var names []string
	for _, d := range use.FullDomains {
		names = append(names, Situation{Reason: event.Reason{Via: d.Key, Detail: d.Value}}.Domain())
	}
	return Prefixed("spec.topology allows no more in ", firstNames(names, len(names)+use.UnlistedDomains))
}

// firstNames is Names for a list that may have been cut short already.
func firstNames(names []string, total int) string {
	if len(names) >= total || len(names) < namesShown {
		return Names(names)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), total-namesShown)
}

// NodeBudgetsNotSynced returns a warning if rollbook cannot read the NodeBudgets, and otherwise nothing.
func NodeBudgetsNotSynced(s *state.State) string {
	switch view := s.View(event.NodeBudgets); {
	case view.Synced || s.Process.Rules < event.BudgetRules:
		return ""
	case view.Forbidden:
		return cmp.Or(If(s.NodeBudgets.Len() > 0, "Changes to NodeBudgets are not obeyed: "), "NodeBudgets are not obeyed: ") +
			MissingPermission(s.Process.User, event.ListAndWatch(event.NodeBudgets))
	default:
		return printable.Text("No node starts, because rollbook has no current view of the NodeBudgets" + Prefixed(": ", Quote(view.Detail)) + ".")
	}
}
