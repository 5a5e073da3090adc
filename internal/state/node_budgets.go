package state

import (
	"iter"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// BudgetCounts adds up the nodes of one scope of a NodeBudget.
type BudgetCounts struct {
	Scope              event.BudgetScope
	Nodes, Unavailable int
	// InProgress are those of the Unavailable nodes that a rollout is at work on, and that will soon be back.
	InProgress int
}

// OutNode is a node that NodeBudgets count as unavailable.
type OutNode struct {
	*event.Node
	InProgress bool
}

// budgetIndex keeps the NodeBudgets' counts up to date, so that no check has to walk the fleet.
type budgetIndex struct {
	// counts is keyed by budget, and by topology key and domain.
	counts Table[BudgetCounts]
	// out is keyed by node alone.
	out Table[OutNode]
}

func (i *budgetIndex) freeze() budgetIndex {
	return budgetIndex{i.counts.freeze(), i.out.freeze()}
}

func scopeName(scope event.BudgetScope) string { return scope.Key + "=" + scope.Domain }

// NodeBudget returns the NodeBudget of this name, or nil.
func (s *State) NodeBudget(name string) *event.NodeBudget { return s.NodeBudgets.Get("", name) }

// KnowsBudgets reports whether the state has every NodeBudget as it is now.
// An install that may not read them has none, and nor has a journal from before there were any.
func (s *State) KnowsBudgets() bool {
	view := s.View(event.NodeBudgets)
	return view.Synced || view.Forbidden || s.Process.Rules < event.BudgetRules
}

// BudgetCounts returns the counts of a scope. They are zero if it has no node.
func (s *State) BudgetCounts(scope event.BudgetScope) BudgetCounts {
	counts := s.budgets.counts.Get(scope.Budget, scopeName(scope))
	counts.Scope = scope
	return counts
}

// AllBudgetCounts yields the counts of each scope of a budget that has a node, by key and domain.
func (s *State) AllBudgetCounts(budget string) iter.Seq[BudgetCounts] {
	return s.budgets.counts.In(budget)
}

// BudgetScopes returns the scopes in which NodeBudgets count the node, by budget.
func (s *State) BudgetScopes(n *event.Node) (scopes []event.BudgetScope) {
	for b := range s.NodeBudgets.All() {
		scopes = append(scopes, b.ScopesOf(n)...)
	}
	return scopes
}

// IsOut reports whether NodeBudgets count the node as unavailable.
func (s *State) IsOut(node string) bool { return s.budgets.out.Get("", node).Node != nil }

// IsInProgress reports whether the node is among the InProgress ones of [BudgetCounts].
func (s *State) IsInProgress(node string) bool { return s.budgets.out.Get("", node).InProgress }

// OutNodes yields the unavailable nodes of a scope, by name.
func (s *State) OutNodes(scope event.BudgetScope) iter.Seq[OutNode] {
	b := s.NodeBudget(scope.Budget)
	return func(yield func(OutNode) bool) {
		for n := range s.budgets.out.All() {
			if b != nil && slices.Contains(b.ScopesOf(n.Node), scope) && !yield(n) {
				return
			}
		}
	}
}

// Freezing returns the change freeze that a NodeBudget is in, or nil.
func (s *State) Freezing(budget string) *event.FreezeState {
	if freeze := s.FreezeStates.Get("", budget); freeze != nil && freeze.Frozen {
		return freeze
	}
	return nil
}

// asOut returns how budgets count a node, which may be nil. The result is zero if the node is in service.
// A node is claimed from the decision on, and for as long as a patch may yet claim it.
func (s *State) asOut(n *event.Node) (out OutNode) {
	if n == nil {
		return out
	}
	patch, open := s.CommandFor(n.Name, event.Purpose{Action: event.PatchNode, Object: n.UID})
	if !n.Ready || n.Marks.Cordoned || n.Marks.Claim != nil || n.Marks.Unreadable || open && patch.Command.Patch.To.Claim != nil {
		out.Node = n
	}
	for _, row := range s.RowsOn(n.Name) {
		if row.Claimed && row.NodeUID == n.UID {
			out = OutNode{n, out.InProgress || row.EndsByItself()}
		}
	}
	return out
}

// recountNode follows a change to a node, its rows or its patch. was and is are the node before and after, and either may be nil.
func (s *State) recountNode(name string, was, is *event.Node) {
	before, after := s.budgets.out.Get("", name), s.asOut(is)
	if was == is && before == after {
		return
	}
	if after.Node != nil {
		s.budgets.out.Set("", name, after)
	} else if before.Node != nil {
		s.budgets.out.Delete("", name)
	}
	for b := range s.NodeBudgets.All() {
		s.countNode(b, was, before, -1)
		s.countNode(b, is, after, 1)
	}
}

// recount is recountNode for a node whose own fact has not changed.
func (s *State) recount(name string) {
	n := s.Node(name)
	s.recountNode(name, n, n)
}

// recountBudget counts a budget's nodes anew. b is nil if the budget is gone.
func (s *State) recountBudget(name string, b *event.NodeBudget) {
	for _, counts := range slices.Collect(s.AllBudgetCounts(name)) {
		s.budgets.counts.Delete(name, scopeName(counts.Scope))
	}
	if b == nil {
		return
	}
	for n := range s.Nodes.All() {
		s.countNode(b, n, s.budgets.out.Get("", n.Name), 1)
	}
}

// countNode counts a node, which may be nil, in or, with -1, out.
func (s *State) countNode(b *event.NodeBudget, n *event.Node, as OutNode, by int) {
	if n == nil {
		return
	}
	for _, scope := range b.ScopesOf(n) {
		counts := s.BudgetCounts(scope)
		if counts.Nodes += by; as.Node != nil {
			counts.Unavailable += by
		}
		if as.InProgress {
			counts.InProgress += by
		}
		if counts.Nodes == 0 {
			s.budgets.counts.Delete(b.Name, scopeName(scope))
		} else {
			s.budgets.counts.Set(b.Name, scopeName(scope), counts)
		}
	}
}
