package check

import (
	"maps"
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/projector"
)

// budgetIndex is what a state has worked out for the NodeBudgets and the NodeMaintenance objects.
type budgetIndex struct {
	counts map[event.BudgetScope]state.BudgetCounts
	// inProgress has an entry for each unavailable node.
	inProgress map[string]bool
	requests   map[string][]*event.NodeMaintenance
}

func newBudgetIndex() budgetIndex {
	return budgetIndex{map[event.BudgetScope]state.BudgetCounts{}, map[string]bool{}, map[string][]*event.NodeMaintenance{}}
}

func storedIndex(s *state.State) budgetIndex {
	index := newBudgetIndex()
	for b := range s.NodeBudgets.All() {
		for counts := range s.AllBudgetCounts(b.Name) {
			index.counts[counts.Scope] = counts
		}
	}
	for n := range s.Nodes.All() {
		if s.IsOut(n.Name) {
			index.inProgress[n.Name] = s.IsInProgress(n.Name)
		}
		if requests := slices.Collect(s.RequestsFor(n.Name)); requests != nil {
			index.requests[n.Name] = requests
		}
	}
	return index
}

// recountedIndex reads only the state's tables.
func recountedIndex(s *state.State) budgetIndex {
	index := newBudgetIndex()
	for n := range s.Nodes.All() {
		if !n.Ready || n.Marks.Cordoned || n.Marks.Claim != nil || n.Marks.Unreadable {
			index.inProgress[n.Name] = false
		}
	}
	for issued := range s.Commands() {
		c := issued.Command
		if n := s.Node(c.Node.Name); c.Patch != nil && c.Patch.To.Claim != nil && n != nil && n.UID == c.Node.UID {
			index.inProgress[n.Name] = false
		}
	}
	for row := range s.Progress.All() {
		if n := s.Node(row.Node); row.Claimed && n != nil && n.UID == row.NodeUID {
			index.inProgress[n.Name] = index.inProgress[n.Name] || row.EndsByItself()
		}
	}
	for b := range s.NodeBudgets.All() {
		for n := range s.Nodes.All() {
			if !matches(&b.NodeSelector, n.Labels) {
				continue
			}
			index.count(event.BudgetScope{Budget: b.Name}, n)
			for _, t := range b.Topology {
				index.count(event.BudgetScope{Budget: b.Name, Key: t.Key, Domain: n.Domain(t.Key)}, n)
			}
		}
	}
	for request := range s.NodeMaintenances.All() {
		if s.Node(request.Node) != nil {
			index.requests[request.Node] = append(index.requests[request.Node], request)
		}
	}
	return index
}

func (i budgetIndex) count(scope event.BudgetScope, n *event.Node) {
	counts := i.counts[scope]
	counts.Scope = scope
	counts.Nodes++
	inProgress, out := i.inProgress[n.Name]
	if out {
		counts.Unavailable++
	}
	if inProgress {
		counts.InProgress++
	}
	i.counts[scope] = counts
}

// CheckBudgetIndex requires that the index which a state has kept up to date, and the one that state.Build makes in one go, are what a recount gives.
func (c *Checker) CheckBudgetIndex(view *state.State) {
	want := recountedIndex(view)
	c.compareIndex("kept up to date", view, want)
	if view.NodeBudgets.Len()+view.NodeMaintenances.Len() == 0 {
		return
	}
	// The function returns no error, so nor does Build.
	built, _ := state.Build(func(s *state.State) error {
		for e := range projector.Restate(view) {
			projector.Apply(s, e)
		}
		return nil
	})
	c.compareIndex("built anew", built, want)
}

func (c *Checker) compareIndex(how string, s *state.State, want budgetIndex) {
	if got := storedIndex(s); !maps.Equal(got.counts, want.counts) || !maps.Equal(got.inProgress, want.inProgress) || !reflect.DeepEqual(got.requests, want.requests) {
		c.Failf(Replay, "at event %d the budget index that was %s is %v, and a recount gives %v", s.Sequence, how, got, want)
	}
}
