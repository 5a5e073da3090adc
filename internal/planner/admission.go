package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/prepare"
)

// admitAll goes round the rollouts, in the order of their turns, until none starts a node. It reports whether any did.
// One rollout's start changes what the others wait for, and may let them share its drain.
func (p *pass) admitAll() (started bool) {
	order, checkers := slices.Clone(p.rollouts), map[*Rollout]*admit.Checker{}
	for again := true; again; {
		again = false
		slices.SortFunc(order, func(a, b *Rollout) int { return admit.CompareTurns(a.Rollout, b.Rollout) })
		for _, r := range order {
			last := r.BudgetTurn.Last
			if !r.queue.IsOpen(r.Rollout) {
				r.BudgetTurn = event.BudgetTurn{Last: last}
				continue
			}
			if checkers[r] == nil {
				checkers[r] = admit.NewChecker(p.s, r.Tracker)
			}
			checkers[r].Refresh()
			startedNow := p.admit(r, checkers[r])
			started, again = started || startedNow, again || startedNow || r.BudgetTurn.Last != last
		}
	}
	return started
}

// admit starts nodes for as long as the rollout's limits allow, or until it has had its turn at a NodeBudget. It reports whether it started any.
func (p *pass) admit(r *Rollout, checker *admit.Checker) (started bool) {
	for next := r.queue.Choose(checker); next != nil; next = r.queue.Choose(checker) {
		for _, candidate := range next {
			p.start(r, candidate)
			checker.NodeStarted(candidate.Node.Name)
		}
		if started = true; slices.ContainsFunc(next, func(c admit.Candidate) bool { return c.Key.NeedsBudgetRoom() }) {
			r.BudgetTurn = event.BudgetTurn{Last: p.s.Sequence}
			return true
		}
	}
	var wake event.Steady
	r.BudgetTurn, wake = r.queue.NextTurn(checker)
	p.wakes.add(noNode, wake)
	return started
}

// prepareNext begins the pull or the Job on the nodes that are next in the queue.
func (p *pass) prepareNext(r *Rollout) {
	if r.Spec.Prepare == nil || !r.queue.IsOpen(r.Rollout) {
		return
	}
	for _, candidate := range r.queue.ChooseToPrepare(admit.NewChecker(p.s, r.Tracker)) {
		v := p.visitNode(candidate.Node.Name, p.cause)
		d := v.desired[slices.Index(p.rollouts, r)]
		prepare.Begin(d)
		p.recordProgress(r, d, v.cause)
		p.visitNode(candidate.Node.Name, v.cause)
		p.issueNodeCommands(candidate.Node.Name)
	}
}
