package check

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim/model"
)

// maxPassedOver is how often one rollout may take the room that another waits for. Its turn may come first once, and once
// more while a third rollout has the budget's one reservation.
const maxPassedOver = 2

// turns follows the rollouts that could start a node but for a NodeBudget.
type turns struct {
	// takers are the present batch's starts that have used up room.
	takers []nodeStart
	// passedOver counts the batches since the waiting rollout's last start, or since it last waited for something else.
	passedOver map[rivals]int
}

type rivals struct{ waiting, taking event.UID }

func (t *turns) forget(waiting event.UID) {
	maps.DeleteFunc(t.passedOver, func(key rivals, _ int) bool { return key.waiting == waiting })
}

func (c *Checker) noteTurn(s nodeStart, wasOut bool) {
	// Of the rollouts that start a node in one batch, only the first needs room, and the order does not show.
	shared := slices.ContainsFunc(c.observed.rollouts, func(other *event.Rollout) bool {
		row := s.view.Progress.Get(other.Name, s.node.Name)
		return other != s.rollout && row != nil && row.Claimed
	})
	if c.turns.forget(s.rollout.UID); !wasOut && !shared {
		c.turns.takers = append(c.turns.takers, s)
	}
}

// followGateAnswer lets a rollout lose its turn to a gate that does not pass.
func (c *Checker) followGateAnswer(answer *event.GateAnswer) {
	if !answer.Passes {
		c.turns.forget(answer.Rollout.UID)
	}
}

// turnsAreFair checks the starts of a batch against the rollouts that are left waiting.
func (c *Checker) turnsAreFair(view *state.State) {
	takers := c.turns.takers
	if c.turns.takers = nil; takers == nil {
		return
	}
	for _, r := range c.observed.rollouts {
		queued := c.waitingOnlyForBudgets(r, view)
		if queued == nil {
			c.turns.forget(r.UID)
			continue
		}
		for _, other := range c.observed.rollouts {
			if other == r || !slices.ContainsFunc(takers, func(s nodeStart) bool { return s.rollout == other && c.takesRoomOfAll(s.node, queued) }) {
				continue
			}
			key := rivals{r.UID, other.UID}
			c.Exercised[waitedForTurn] = true
			if c.turns.passedOver[key]++; c.turns.passedOver[key] > maxPassedOver {
				c.Failf(FairTurn, "%s has taken the room that %s waits for %d times in a row", other.Name, r.Name, c.turns.passedOver[key])
			}
		}
	}
}

// waitingOnlyForBudgets returns the rollout's queued nodes, if its status blames a NodeBudget, nothing else is known to
// keep any of them, and each would have room once the nodes in progress were back.
// At least one of them must have room even while the rollout's own nodes are still in progress.
func (c *Checker) waitingOnlyForBudgets(r *event.Rollout, view *state.State) []*event.Node {
	status := view.RolloutStatus(r.Name)
	if status == nil || !slices.Contains([]event.Code{event.NodeBudgetLimit, event.NodeBudgetTurn, event.GangNeedsRoom}, status.Reason.Code) {
		return nil
	}
	queued := model.Where(c.observed.nodes, func(n *event.Node) bool {
		row := view.Progress.Get(r.Name, n.Name)
		return row != nil && row.Phase == event.Pending
	})
	inProgress := func(n *event.Node) bool { return c.hasSlot(n, view) }
	withOthers := func(n *event.Node) bool {
		own := view.Progress.Get(r.Name, n.Name)
		return inProgress(n) && (own == nil || !own.Slot)
	}
	for _, n := range queued {
		row := view.Progress.Get(r.Name, n.Name)
		protected := slices.ContainsFunc(c.toEvict(r, n.Name), func(pod *event.Pod) bool {
			return len(c.observed.pdbsOf(pod)) > 0 || r.Spec.WorkloadLimit.Value > 0 && c.countsAsReplica(pod)
		})
		unprepared := r.Spec.Prepare != nil && (row.Preparation == nil || row.Preparation.Stage != event.Prepared)
		if row.Reason.Code != event.Queued || protected || unprepared || c.isOut(n) || !c.wouldHaveRoom(r, n, queued, view, inProgress) {
			return nil
		}
	}
	if !slices.ContainsFunc(queued, func(n *event.Node) bool { return c.wouldHaveRoom(r, n, queued, view, withOthers) }) {
		return nil
	}
	return queued
}

// wouldHaveRoom takes a node of a gang to need room for every queued node that has one. Such a gang has to fit the rollout's own limits too.
func (c *Checker) wouldHaveRoom(r *event.Rollout, n *event.Node, queued []*event.Node, view *state.State, isBack func(*event.Node) bool) bool {
	together := []*event.Node{n}
	if len(c.gangsOn(r, n)) > 0 {
		together = model.Where(queued, func(other *event.Node) bool { return len(c.gangsOn(r, other)) > 0 })
		for row := range view.Progress.In(r.Name) {
			if row.Unavailable {
				return false
			}
		}
	}
	return !slices.ContainsFunc(c.scopesOf(n), func(scope budgetScope) bool {
		return len(model.Where(scope.nodes, func(other *event.Node) bool {
			return slices.Contains(together, other) || c.isOut(other) && !isBack(other)
		})) > scope.limit
	})
}

func (c *Checker) hasSlot(n *event.Node, view *state.State) bool {
	return slices.ContainsFunc(c.observed.rollouts, func(r *event.Rollout) bool {
		row := view.Progress.Get(r.Name, n.Name)
		return row != nil && row.Slot
	})
}

// takesRoomOfAll reports whether each of the queued nodes is in a scope that the node which has started leaves too full for it, or for its gang.
func (c *Checker) takesRoomOfAll(started *event.Node, queued []*event.Node) bool {
	full := model.Where(c.scopesOf(started), func(scope budgetScope) bool { return len(model.Where(scope.nodes, c.isOut)) >= scope.limit })
	return !slices.ContainsFunc(queued, func(n *event.Node) bool {
		return !slices.ContainsFunc(full, func(scope budgetScope) bool { return slices.Contains(scope.nodes, n) })
	})
}
