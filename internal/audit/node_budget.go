package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// budgetProblem says why the NodeBudgets did not allow the start.
func (s start) budgetProblem() string {
	if s.rules < event.BudgetRules {
		return ""
	}
	if view := s.views[event.NodeBudgets]; !view.Synced && !view.Forbidden {
		return "the node was started with no view of the NodeBudgets"
	}
	if len(s.budgets) > event.MaxNodeBudgets {
		return fmt.Sprintf("the node was started with %d NodeBudgets, and at most %d are allowed", len(s.budgets), event.MaxNodeBudgets)
	}
	if name := s.freezingBudget(s.node); name != "" && !s.repair {
		return "the node was started in a change freeze of NodeBudget " + name
	}
	for _, b := range s.budgetsOf(s.node) {
		b.updateCounts(s.cluster)
		if problem := cmp.Or(s.unusable(b), b.overLimit(s.node)); problem != "" {
			return problem
		}
	}
	return ""
}

// unusable returns a problem if nobody could tell what the budget allows.
func (s start) unusable(b *nodeBudget) string {
	if b.Invalid != "" && (!s.repair || !b.counts.nodes[s.node.Name].out) {
		return "the node was started while NodeBudget " + b.Name + " was invalid"
	}
	for _, label := range orNone(s.holder.WhileClaimed).Labels {
		if b.Reads(label.Key) {
			return "the node was started with the label " + label.Key + " of whileClaimed, by which NodeBudget " + b.Name + " counts nodes"
		}
	}
	return ""
}

// freezingBudget returns the name of a NodeBudget that selects the node and is in a change freeze, or "".
func (c *cluster) freezingBudget(n *node) string {
	for _, b := range c.budgetsOf(n) {
		if c.frozen[b.Name] && c.rules >= event.BudgetRules {
			return b.Name
		}
	}
	return ""
}

// overLimit returns a problem if taking the node out of service exceeds the budget's limit, or that of one of the node's domains.
func (b *nodeBudget) overLimit(n *node) string {
	own := b.counts.nodes[n.Name]
	if own.out {
		return ""
	}
	if all := b.counts.domains[everyNode]; b.MaxUnavailable != nil {
		if limit := b.MaxUnavailable.Of(all.selected); all.unavailable >= limit {
			return fmt.Sprintf("the node was started with %d unavailable, and NodeBudget %s allows %d", all.unavailable, b.Name, limit)
		}
	}
	for _, t := range b.Topology {
		d := domainOf(n.Node, t.Key)
		if in := b.counts.domains[d]; in.unavailable >= t.MaxUnavailable.Of(in.selected) {
			return fmt.Sprintf("the node was started with %d unavailable in %s, where NodeBudget %s allows %d", in.unavailable, d, b.Name, t.MaxUnavailable.Of(in.selected))
		}
	}
	return ""
}

// addToBudgets makes this start count against the later ones in the batch, whichever rollout they belong to.
func (s start) addToBudgets() {
	for _, b := range s.budgetsOf(s.node) {
		b.updateCounts(s.cluster)
		b.counts.put(s.node.Name, budgetedNode{b.counts.nodes[s.node.Name].domains, true})
	}
}

// budgetsOf returns the NodeBudgets that select the node, by name.
func (c *cluster) budgetsOf(n *node) (budgets []*nodeBudget) {
	for _, name := range slices.Sorted(maps.Keys(c.budgets)) {
		if b := c.budgets[name]; b.NodeSelector.Matches(n.Labels) {
			budgets = append(budgets, b)
		}
	}
	return budgets
}
