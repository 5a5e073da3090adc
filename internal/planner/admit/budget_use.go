package admit

import "github.com/rollbook/rollbook/internal/event"

// BudgetUse is how the NodeBudgets stand for one rollout. The zero value takes the state as it is.
type BudgetUse struct {
	// afterProgress is set if the nodes in progress are taken to be back.
	afterProgress bool
	// forecast is nil except in a forecast, where it has what that has added to each scope's unavailable nodes.
	forecast map[event.BudgetScope]int
	// rooms keeps the answers of roomIn, since many lanes share a scope.
	rooms    map[event.BudgetScope]budgetRoom
	lastFull event.BudgetScope
}

// ForecastBudgetUse returns the budgets at a time when no node is in progress, no other rollout waits, and no freeze is on.
func ForecastBudgetUse() BudgetUse {
	return BudgetUse{afterProgress: true, forecast: map[event.BudgetScope]int{}}
}

// Add counts a node that a forecast starts as unavailable or, with -1, as back.
func (u *BudgetUse) Add(k Key, by int) {
	for _, scope := range k.Budgets {
		u.forecast[scope] += by
	}
}

// budgetRoom is how one scope of a NodeBudget stands.
type budgetRoom struct {
	budget  event.Ref
	limited bool
	limit   int
	nodes   int
	// inProgress are those of the unavailable nodes that will be back by themselves.
	unavailable, inProgress int
	// reserved is the room that the rollout reservedBy needs. Its turn comes before this one's.
	reserved   int
	reservedBy string
}

func (c *Checker) roomIn(scope event.BudgetScope) budgetRoom {
	use := &c.Budgets
	room, known := use.rooms[scope]
	if !known {
		b, counts := c.State.NodeBudget(scope.Budget), c.State.BudgetCounts(scope)
		room = budgetRoom{budget: b.Ref, nodes: counts.Nodes, unavailable: counts.Unavailable, inProgress: counts.InProgress}
		if room.limit, room.limited = b.Limit(scope.Key, counts.Nodes); use.afterProgress {
			room.unavailable, room.inProgress = counts.Unavailable-counts.InProgress, 0
		} else {
			room.reserved, room.reservedBy = reservedAhead(c.Rollout.Rollout, scope)
		}
		if use.rooms == nil {
			use.rooms = map[event.BudgetScope]budgetRoom{}
		}
		use.rooms[scope] = room
	}
	room.unavailable, room.inProgress = room.unavailable+use.forecast[scope], room.inProgress+max(use.forecast[scope], 0)
	return room
}
