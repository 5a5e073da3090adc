package admit

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Rollouts take turns at the room in NodeBudgets: the one whose last start is longest ago goes first.
//
// That alone would starve a rollout that cannot use room the moment it is free, because it has gates to ask,
// starts several nodes together, or needs room in two budgets at once. So such a rollout reserves the room for its next
// start, and those with a later turn leave that much. Each budget has one reservation at a time, which bounds what stands idle.

// gateGrace is how long room is reserved for the gates' answers, besides their for. After that the rollout loses its turn.
const gateGrace = 15 * time.Second

// CompareTurns orders rollouts by whose turn comes first.
func CompareTurns(a, b *node.Rollout) int {
	return cmp.Or(cmp.Compare(a.BudgetTurn.Last, b.BudgetTurn.Last), cmp.Compare(a.Name, b.Name))
}

// reservedAhead returns the room in a scope that a rollout with an earlier turn has reserved.
func reservedAhead(r *node.Rollout, scope event.BudgetScope) (nodes int, by string) {
	for _, other := range r.Others {
		for _, reservation := range other.BudgetTurn.Reserved {
			if reservation.Scope == scope && CompareTurns(other, r) < 0 {
				return reservation.Nodes, other.Name
			}
		}
	}
	return 0, ""
}

// isReservedAhead reports whether a rollout with an earlier turn has reserved room in one of the key's budgets.
func isReservedAhead(r *node.Rollout, k Key) bool {
	return slices.ContainsFunc(r.Others, func(other *node.Rollout) bool {
		return slices.ContainsFunc(other.BudgetTurn.Reserved, func(reservation event.Reservation) bool {
			return CompareTurns(other, r) < 0 && slices.Contains(k.Budgets, event.BudgetScope{Budget: reservation.Scope.Budget})
		})
	})
}

// NextTurn returns the turn of a rollout that has no node to start now, and when to ask again, or 0.
func (q *Queue) NextTurn(c *Checker) (turn event.BudgetTurn, wake event.Steady) {
	s, r := c.State, c.Rollout.Rollout
	was, timeForGates := r.BudgetTurn, gateGrace
	for _, gate := range r.Spec.Gates {
		timeForGates = max(timeForGates, gate.For+gateGrace)
	}
	turn.Last = was.Last
	if s.NodeBudgets.Len() == 0 || len(q.candidates) == 0 || c.IsFull() {
		return turn, 0
	}
	// The room is kept even if the gates have just passed. The node then waits for a patch, and they may have to be asked again.
	if len(r.Spec.Gates) > 0 {
		if next := q.search(c, search{afterPatches: true}).chosen; next != nil {
			needed := c.roomNeeded(next)
			if needed == nil {
				return turn, 0
			}
			turn.GatesAt = cmp.Or(was.GatesAt, s.Steady)
			if end := turn.GatesAt.Add(timeForGates); end > s.Steady && !isReservedAhead(r, next[0].Key) {
				turn.Reserved, wake = needed, end
			}
			return turn, wake
		}
	}
	if was.GatesAt != 0 && was.GatesAt.Add(timeForGates) <= s.Steady {
		// Another rollout has taken the room, because the gates did not pass in time.
		turn.Last = s.Sequence
		return turn, 0
	}
	turn.Reserved = q.roomToAwait(c)
	return turn, 0
}

// roomToAwait returns what to reserve for a start that lacks only room which nodes in progress will free.
func (q *Queue) roomToAwait(c *Checker) []event.Reservation {
	// While a budget over all nodes is full, no other rollout can start a node, so there is nothing to reserve room against.
	if name := q.blockingBudget(c); name != "" && !c.Rollout.Spec.HasGangs() {
		if room := c.roomIn(event.BudgetScope{Budget: name}); room.limited && room.unavailable >= room.limit && room.nodes == c.State.Nodes.Len() {
			return nil
		}
	}
	if nearest := q.nearest(c).Key; isReservedAhead(c.Rollout.Rollout, nearest) {
		return nil
	}
	later := *c
	later.Budgets = BudgetUse{afterProgress: true}
	next := q.search(&later, search{afterPatches: true}).chosen
	if next == nil || isReservedAhead(c.Rollout.Rollout, next[0].Key) {
		return nil
	}
	needed := c.roomNeeded(next)
	var full []event.BudgetScope
	for _, reservation := range needed {
		if room := c.roomIn(reservation.Scope); room.unavailable+reservation.Nodes > room.limit {
			full = append(full, reservation.Scope)
		}
	}
	switch {
	case full == nil:
		return nil
	case len(next) > 1:
		return needed
	}
	// A node that frees its zone also frees a place in the fleet, so that place need not stand idle meanwhile.
	return slices.DeleteFunc(needed, func(reservation event.Reservation) bool {
		return !slices.Contains(full, reservation.Scope) && c.isFreedWith(reservation.Scope, full)
	})
}

// isFreedWith reports whether every node in progress in the full scopes is in this scope too.
func (c *Checker) isFreedWith(scope event.BudgetScope, full []event.BudgetScope) bool {
	for _, other := range full {
		for n := range c.State.OutNodes(other) {
			if n.InProgress && !slices.Contains(c.State.NodeBudget(scope.Budget).ScopesOf(n.Node), scope) {
				return false
			}
		}
	}
	return true
}

// roomNeeded returns the room that nodes take in the scopes that have a limit.
func (c *Checker) roomNeeded(nodes []Candidate) (needed []event.Reservation) {
	for _, n := range nodes {
		for _, scope := range n.Key.Budgets {
			switch at := slices.IndexFunc(needed, func(r event.Reservation) bool { return r.Scope == scope }); {
			case n.Key.OutOfService || !c.roomIn(scope).limited:
			case at < 0:
				needed = append(needed, event.Reservation{Scope: scope, Nodes: 1})
			default:
				needed[at].Nodes++
			}
		}
	}
	return needed
}
