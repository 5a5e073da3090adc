package admit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/state"
)

// Summary returns what the rollout's phase needs to know about the queue.
func (q *Queue) Summary(s *state.State, r *run.Tracker) run.QueueSummary {
	summary := run.QueueSummary{
		HasNodes:  len(q.candidates) > 0,
		HasRepair: r.Conditions.Halt != event.NoReason && slices.ContainsFunc(q.candidates, func(c *Candidate) bool { return c.Key.Repair }),
	}
	if q.IsOpen(r.Rollout) {
		c := NewChecker(s, r)
		summary.Wait = q.wait(c)
	}
	return summary
}

// wait returns what keeps the next node from starting. The gates come last, so that they are asked only when nothing else is in the way.
func (q *Queue) wait(c *Checker) event.Reason {
	next := q.nearest(c).Key
	if why := c.Check(next); why != event.NoReason || next.Repair {
		return why
	}
	if found := q.search(c, search{}); found.chosen == nil && found.wait != event.NoReason {
		return found.wait
	}
	return ClosedGate(c.State, c.Rollout.Rollout)
}

// nearest returns the best of the candidates that are nearest to starting.
func (q *Queue) nearest(c *Checker) *Candidate {
	best := q.candidates[0]
	// With no slot free, or no room in a budget, no node gets nearer than waiting for that.
	nearestPossible, distance := MayStart, q.distances(c)
	if c.IsFull() || q.blockingBudget(c) != "" {
		nearestPossible = AtLimit
	}
	for _, candidate := range q.candidates[1:] {
		if distance(best) <= nearestPossible {
			break
		}
		if distance(candidate) < distance(best) {
			best = candidate
		}
	}
	return best
}

// AwaitsGates reports whether some node has passed every check, and needs only the gates.
func (q *Queue) AwaitsGates(s *state.State, r *run.Tracker) bool {
	if !q.IsOpen(r.Rollout) {
		return false
	}
	c := NewChecker(s, r)
	distance := q.distances(c)
	ready := !c.IsFull() && slices.ContainsFunc(q.candidates, func(candidate *Candidate) bool {
		return !candidate.Key.Repair && distance(candidate) == MayStart
	})
	if !ready {
		return false
	}
	// A workload, or a patch that fails, can keep a node waiting for hours. The gates would be asked every second for nothing.
	found := q.search(c, search{})
	return found.chosen != nil || found.wait == event.NoReason && !hasFailingPatch(s)
}

// hasFailingPatch relies on an open patch having a Result only if an attempt has failed.
func hasFailingPatch(s *state.State) bool {
	for issued := range s.Commands() {
		if issued.Command.Action == event.PatchNode && issued.Result != nil {
			return true
		}
	}
	return false
}
