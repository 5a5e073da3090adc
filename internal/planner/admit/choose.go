package admit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// lookahead is how many nodes with a hindrance that may pass are passed over in search of a better one.
const lookahead = 64

// IsOpen reports whether the queue has a node, and the rollout is able to claim nodes at all.
func (q *Queue) IsOpen(r *node.Rollout) bool {
	return len(q.candidates) > 0 && r.MayMarkNodes() && r.Unknown == event.NoReason && !r.Unchecked
}

// Choose returns the nodes to start now in one decision: one node, a gang's set, or none. That is the
// best that passes the checks, except that it passes over one with a [Hindrance] as long as there is another.
func (q *Queue) Choose(c *Checker) []Candidate {
	if c.IsFull() {
		return nil
	}
	return q.search(c, search{repairsOnly: ClosedGate(c.State, c.Rollout.Rollout) != event.NoReason, room: drain.NewRoom(c.State)}).chosen
}

// search is one walk down the queue.
type search struct {
	// repairsOnly is set while a gate is closed.
	repairsOnly bool
	// afterPatches is set if the open patches are taken to have been answered.
	afterPatches bool
	// room is nil if it only matters whether some node starts. The estimate is costly, and never keeps one from starting.
	room *drain.Room

	// chosen are the nodes that may start. If there are none, wait is why, as far as the keyed checks do not say it.
	chosen []Candidate
	wait   event.Reason
	// unprepared are the first nodes that lack only their preparation, as many as could start.
	unprepared []*Candidate

	checker *Checker
	queue   *Queue
	// hindrance is that of chosen, and passedOver counts the nodes that had one.
	hindrance  Hindrance
	passedOver int
	// betterSoon is set if a node that was passed over can start in a moment, and betterLater if it waits for a workload.
	betterSoon, betterLater bool
	// sets has the set of each node in a gang that the walk has come to.
	sets map[string]*queuedSet
}

// queuedSet is a set, which takes its turn where its last node stands in the queue.
type queuedSet struct {
	gang.Set
	last *Candidate
}

func (q *Queue) search(c *Checker, s search) *search {
	if q.blockingBudget(c) != "" {
		return &s
	}
	s.checker, s.queue, s.sets = c, q, map[string]*queuedSet{}
	distance := q.distances(c)
	if !slices.ContainsFunc(q.candidates, func(candidate *Candidate) bool { return distance(candidate) == MayStart }) {
		return &s
	}
	for _, candidate := range q.candidates {
		goOn := true
		switch set := s.setOf(candidate); {
		case s.repairsOnly && !candidate.Key.Repair:
		case set != nil:
			goOn = set.last != candidate || s.trySet(set)
		case distance(candidate) == MayStart:
			goOn = s.tryNode(candidate)
		}
		if !goOn {
			break
		}
	}
	if s.betterSoon && s.hindrance >= PDBClosedForNow && s.passedOver < lookahead {
		s.chosen = nil
	}
	return &s
}

// setOf returns nil for a node that starts alone.
func (s *search) setOf(c *Candidate) *queuedSet {
	if c.gang == "" {
		return nil
	}
	if s.sets[c.Node.Name] == nil {
		set := &queuedSet{Set: gang.SetOf(s.checker.State, s.checker.State.Progress.Get(s.checker.Rollout.Name, c.Node.Name)), last: c}
		for _, row := range set.Rows {
			if member := s.queue.byNode[row.Node]; member != nil && Compare(member, set.last) > 0 {
				set.last = member
			}
			s.sets[row.Node] = set
		}
	}
	if set := s.sets[c.Node.Name]; len(set.Rows) > 1 {
		return set
	}
	return nil
}

// tryNode looks at a node that has passed the keyed checks, and reports whether to look further.
func (s *search) tryNode(c *Candidate) (goOn bool) {
	switch {
	case c.Key.Repair:
	case c.offer.Unprepared && len(s.unprepared) >= s.checker.freeSlots():
		return true
	case s.betterLater && s.checker.isStillBlocked(c.blocker):
		return true
	default:
		var why event.Reason
		if why, c.blocker = s.checker.checkWorkloads(c.Node.Name, false); why != event.NoReason {
			s.noteWait(why)
			return true
		}
	}
	return s.tryStart(c, []Candidate{*c})
}

// trySet is tryNode for a gang's set.
func (s *search) trySet(set *queuedSet) (goOn bool) {
	verdict := s.checker.checkGang(set.Set)
	if verdict.Wait != event.NoReason {
		s.noteWait(verdict.Wait)
		return !verdict.Reserves
	}
	nodes := make([]Candidate, len(set.Rows))
	for i, row := range set.Rows {
		nodes[i] = *s.queue.byNode[row.Node]
		nodes[i].Key = verdict.Keys[i]
	}
	return s.tryStart(set.last, nodes)
}

// tryStart looks at nodes that have passed every check. last is the one that has their place in the queue.
func (s *search) tryStart(last *Candidate, nodes []Candidate) (goOn bool) {
	c, ready, hindrance := s.checker, true, NoHindrance
	hasRoomToPrepare := len(s.unprepared) < c.freeSlots()
	for _, n := range nodes {
		if !s.afterPatches && isAboutToBeShared(c.State, &n) {
			s.chosen, s.wait = nil, event.NoReason
			return false
		}
		if n.offer.Unprepared && hasRoomToPrepare {
			s.unprepared = append(s.unprepared, s.queue.byNode[n.Node.Name])
			s.noteWait(event.Preparing.Reason())
		}
		ready = ready && !n.offer.Unprepared && (s.afterPatches || !node.HasOpenPatch(c.State, n.Node)) && !claimedByDeletedRollout(c.Rollout.Rollout, n.Node)
	}
	switch {
	case !ready, last.offer.JustPrepared && s.hasCheaperNodeAhead(last):
		s.betterSoon = true
		return true
	case last.IsLastResort() && (s.betterSoon || s.betterLater && !c.Rollout.ReplicasOverdue(c.State) || s.chosen != nil && s.chosen[0].rank < last.rank):
		return false
	}
	for i := range nodes {
		hindrance = max(hindrance, nodes[i].Hindrance(c.view(nodes[i].Node.Name), s.room))
	}
	if s.chosen == nil || hindrance < s.hindrance {
		s.chosen, s.hindrance = nodes, hindrance
	}
	if hindrance != PDBClosedForGood {
		s.passedOver++
	}
	return hindrance != NoHindrance && s.passedOver < lookahead
}

// hasCheaperNodeAhead reports whether a cheaper node is still being prepared, or a free one is being upgraded.
// Pods that are evicted before that node is done must move to an outdated one, and so move twice.
func (s *search) hasCheaperNodeAhead(c *Candidate) bool {
	return len(s.unprepared) > 0 && s.unprepared[0].rank < c.rank || s.checker.Counts.Free > 0 && c.rank > rankFree
}

// noteWait keeps the wait that is nearest to its end. A gang that waits for the control plane is never the nearest: the
// control-plane node has a wait of its own, which may need a person.
func (s *search) noteWait(why event.Reason) {
	nearness := func(r event.Reason) int {
		return slices.Index([]bool{r.Code == event.Preparing, r.Code.AwaitsReplicas(), !r.WaitsForPerson(), true}, true)
	}
	s.betterLater = s.betterLater || why.Code.AwaitsReplicas()
	if DistanceOf(why) == AtLimit && why.Code != event.ControlPlaneFirst && (s.wait == event.NoReason || nearness(why) < nearness(s.wait)) {
		s.wait = why
	}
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
// The queue's lanes leave the NodeBudgets out: with a limit for each rack, there would be nearly as many as nodes.
func (q *Queue) distances(c *Checker) func(*Candidate) Distance {
	const unchecked Distance = -1
	byLane := slices.Repeat([]Distance{unchecked}, len(q.lanes))
	return func(candidate *Candidate) Distance {
		if byLane[candidate.lane] == unchecked {
			byLane[candidate.lane] = DistanceOf(c.Check(candidate.Key.withoutBudgets()))
		}
		if byLane[candidate.lane] == MayStart && candidate.Key.Budgets != nil && !c.budgetsAllow(&candidate.Key) {
			return AtLimit
		}
		return byLane[candidate.lane]
	}
}
