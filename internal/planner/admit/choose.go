package admit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/state"
)

// lookahead is how many nodes that a PodDisruptionBudget protects for now are passed over in search of a better one.
const lookahead = 64

// IsOpen reports whether the queue has a node, and the rollout is able to claim nodes at all.
func (q *Queue) IsOpen(r *node.Rollout) bool {
	return len(q.candidates) > 0 && r.MayMarkNodes() && r.Unknown == event.NoReason && !r.JobsUnchecked
}

// Choose returns the node to start now, or nil. That is the best one that passes the checks, except that
// it passes over a node whose drain a PodDisruptionBudget would block, as long as there is another.
func (q *Queue) Choose(c *Checker) *Candidate {
	if c.IsFull() {
		return nil
	}
	return q.choose(c, ClosedGate(c.State, c.Rollout.Rollout) != event.NoReason)
}

func (q *Queue) choose(c *Checker, gateClosed bool) *Candidate {
	s, r, distance := c.State, c.Rollout.Rollout, q.distances(c)
	var fallback *Candidate
	weakest, passedOver, betterSoon := drain.ProtectedForGood+1, 0, false
	for _, candidate := range q.candidates {
		if gateClosed && !candidate.Key.Repair || distance(candidate) != MayStart {
			continue
		}
		if isAboutToBeShared(s, candidate) {
			return nil
		}
		// Such a node can start in a moment, which is better than a last resort now.
		if node.HasOpenPatch(s, candidate.Node) || claimedByDeletedRollout(r, candidate.Node) {
			betterSoon = true
			continue
		}
		if candidate.IsLastResort() && (betterSoon || fallback != nil && fallback.rank < candidate.rank) {
			break
		}
		protection := candidate.Protection(s, r)
		if protection == drain.Unprotected {
			return candidate
		}
		if protection < weakest {
			fallback, weakest = candidate, protection
		}
		if protection == drain.ProtectedForNow {
			if passedOver++; passedOver == lookahead {
				return fallback
			}
		}
	}
	if betterSoon {
		return nil
	}
	return fallback
}

// Protection returns how firmly PodDisruptionBudgets would block the node's drain.
// It does not count for a node that is repaired, urgent or drained for another rollout.
func (c *Candidate) Protection(s *state.State, r *node.Rollout) drain.Protection {
	if c.rank <= rankShared || c.Key.Repair || c.evictions == 0 || s.Budgets.Len() == 0 {
		return drain.Unprotected
	}
	return drain.StrongestProtection(node.FromRow(s, r, s.Progress.Get(r.Name, c.Node.Name)))
}

// isAboutToBeShared reports whether another rollout's claim on the node can be joined as soon as its patch is answered.
func isAboutToBeShared(s *state.State, c *Candidate) bool {
	patch, open := node.OpenPatch(s, c.Node)
	return c.rank == rankShared && open && patch.Result == nil && patch.Command.Patch.To.Claim != nil
}

// claimedByDeletedRollout reports whether the claim names a rollout that is gone. That entry is
// about to be marked as abandoned, and this rollout may have to adopt it instead of starting beside it.
func claimedByDeletedRollout(r *node.Rollout, n *event.Node) bool {
	return n.Marks.Claim != nil && slices.ContainsFunc(n.Marks.Claim.Holders, func(h event.Holder) bool { return r.Find(h.UID) == nil })
}

// distances returns a function that tells how far a candidate is from starting. It runs the checks once for each lane.
func (q *Queue) distances(c *Checker) func(*Candidate) Distance {
	const unchecked Distance = -1
	byLane := slices.Repeat([]Distance{unchecked}, len(q.lanes))
	return func(candidate *Candidate) Distance {
		if byLane[candidate.lane] == unchecked {
			byLane[candidate.lane] = DistanceOf(c.Check(candidate.Key))
		}
		return byLane[candidate.lane]
	}
}

// Summary returns what the rollout's phase needs to know about the queue.
func (q *Queue) Summary(s *state.State, r *run.Tracker) run.QueueSummary {
	summary := run.QueueSummary{
		HasNodes:  len(q.candidates) > 0,
		HasRepair: r.Conditions.Halt != event.NoReason && slices.ContainsFunc(q.candidates, func(c *Candidate) bool { return c.Key.Repair }),
	}
	if q.IsOpen(r.Rollout) {
		c := NewChecker(s, r)
		summary.Wait = c.CheckWithGates(q.nearest(c).Key)
	}
	return summary
}

// nearest returns the best of the candidates that are nearest to starting.
func (q *Queue) nearest(c *Checker) *Candidate {
	best := q.candidates[0]
	if !c.Rollout.Spec.HasWavesOrTopology() && len(c.Rollout.Spec.Gates) == 0 {
		return best
	}
	// With no slot free, no node gets nearer than waiting for one.
	nearestPossible, distance := MayStart, q.distances(c)
	if c.IsFull() {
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
	// A patch that fails can keep its node waiting for hours. The gates would be asked every second for nothing.
	return ready && (!hasFailingPatch(s) || q.choose(c, false) != nil)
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
