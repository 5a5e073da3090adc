package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// budgetScope is the nodes that one limit of a NodeBudget counts, as rollbook has observed them.
type budgetScope struct {
	event.BudgetScope
	nodes []*event.Node
	limit int
}

func (c *Checker) budgetsOf(n *event.Node) []*event.NodeBudget {
	return model.Where(c.observed.nodeBudgets, func(b *event.NodeBudget) bool { return matches(&b.NodeSelector, n.Labels) })
}

// scopesOf returns each limit that counts the node.
func (c *Checker) scopesOf(n *event.Node) (scopes []budgetScope) {
	for _, b := range c.budgetsOf(n) {
		selected := model.Where(c.observed.nodes, func(other *event.Node) bool { return matches(&b.NodeSelector, other.Labels) })
		if b.MaxUnavailable != nil {
			scopes = append(scopes, budgetScope{event.BudgetScope{Budget: b.Name}, selected, limit(*b.MaxUnavailable, len(selected))})
		}
		for _, t := range b.Topology {
			here := c.domain(n, t.Key)
			nodes := model.Where(selected, func(other *event.Node) bool { return c.domain(other, t.Key) == here })
			scopes = append(scopes, budgetScope{event.BudgetScope{Budget: b.Name, Key: t.Key, Domain: here}, nodes, limit(t.MaxUnavailable, len(nodes))})
		}
	}
	return scopes
}

// isOut reports whether budgets have to count the node as unavailable. The patch that is being checked is not open yet, and does not count.
func (c *Checker) isOut(n *event.Node) bool {
	return !n.Ready || n.Marks.Cordoned || n.Marks.Unreadable || slices.ContainsFunc(c.knownMarks(n), func(m event.Marks) bool { return m.Claim != nil })
}

// freezeOver returns a budget of the node's that is in a change freeze by rollbook's clock, or nil.
func (c *Checker) freezeOver(n *event.Node) *event.NodeBudget {
	for _, b := range c.budgetsOf(n) {
		if slices.ContainsFunc(b.Freezes, func(f event.Freeze) bool { return f.From <= c.wall && c.wall < f.Until }) {
			return b
		}
	}
	return nil
}

func (c *Checker) startKeepsToBudgets(s nodeStart) {
	r, n, out := s.rollout, s.node, c.isOut(s.node)
	if !c.observed.synced[event.NodeBudgets] {
		c.Failf(Budget, "%s starts %s without a view of the NodeBudgets", r.Name, n.Name)
	}
	if b := c.freezeOver(n); b != nil && !s.repairs() {
		c.Failf(Budget, "%s starts %s in a change freeze of %s", r.Name, n.Name, b.Name)
	}
	for _, b := range c.budgetsOf(n) {
		if b.Invalid != "" && (!out || !s.repairs()) {
			c.Failf(Budget, "%s starts %s, though the NodeBudget %s cannot be read", r.Name, n.Name, b.Name)
		}
		if clashes(b, s.holder.WhileClaimed) {
			c.Failf(Budget, "%s starts %s with a label that the NodeBudget %s reads", r.Name, n.Name, b.Name)
		}
	}
	for _, scope := range c.scopesOf(n) {
		down := model.Where(scope.nodes, func(other *event.Node) bool { return other != n && c.isOut(other) })
		switch {
		case len(down) >= scope.limit && out:
			c.Exercised[outAlready] = true
		case len(down) >= scope.limit:
			c.Failf(Budget, "%s starts %s with %v unavailable, and the NodeBudget allows %d in %v", r.Name, n.Name, namesOf(down), scope.limit, scope.BudgetScope)
		case len(down) > 0 && !out:
			c.Exercised[sharedBudget] = true
		}
	}
	c.noteTurn(s, out)
}

// budgetsLetStart reports whether a node in service could certainly start. Beside other rollouts, any room may be reserved.
func (c *Checker) budgetsLetStart(r *event.Rollout, n *event.Node) bool {
	return c.freezeOver(n) == nil &&
		!slices.ContainsFunc(c.budgetsOf(n), func(b *event.NodeBudget) bool { return b.Invalid != "" || clashes(b, r.Spec.WhileClaimed) }) &&
		!slices.ContainsFunc(c.scopesOf(n), func(scope budgetScope) bool {
			return len(c.observed.rollouts) > 1 || len(model.Where(scope.nodes, c.isOut)) >= scope.limit
		})
}

// clashes reports whether the budget reads a label that whileClaimed, which may be nil, sets.
func clashes(b *event.NodeBudget, w *event.WhileClaimed) bool {
	return w != nil && slices.ContainsFunc(w.Labels, func(l event.Label) bool { return readsLabel(b, l.Key) })
}

func readsLabel(b *event.NodeBudget, key string) bool {
	return slices.ContainsFunc(b.NodeSelector.Requirements, func(r event.Requirement) bool { return r.Key == key }) ||
		slices.ContainsFunc(b.Topology, func(t event.DomainLimit) bool { return t.Key == key })
}

// noteBudgetDomains keeps a node that starts in its budgets' domains, even if it loses the labels.
func (c *Checker) noteBudgetDomains(s nodeStart) {
	for _, b := range c.budgetsOf(s.node) {
		for _, t := range b.Topology {
			if !s.holder.Repair {
				c.gangs.domains[startedIn{s.claim, s.rollout.UID, t.Key}] = c.domain(s.node, t.Key)
			}
		}
	}
}

// taintRespectsFreeze requires that no pod is steered away from a node that cannot start.
func (c *Checker) taintRespectsFreeze(node *event.Node, patch *event.Patch) {
	if b := c.freezeOver(node); b != nil && patch.To.Outdated && !patch.From.Outdated {
		c.Failf(Budget, "%s is tainted as outdated in a change freeze of %s", node.Name, b.Name)
	}
}
