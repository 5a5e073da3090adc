package admit

import (
	"cmp"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Candidate is a node that has no reason of its own not to start.
type Candidate struct {
	Node  *event.Node
	Key   Key
	offer node.Offer
	rank  rank
	// jobsSince is when the oldest job on the node began, or 0 if it has none.
	jobsSince uint32
	// gang is the first of its gangs. It keeps the nodes of a gang next to each other in the queue.
	gang event.Gang
	// evictions is how many pods must leave it.
	evictions int
	// stage is how far its preparation has got.
	stage event.PrepareStage
	// lane is the number that the queue has given to its lane.
	lane int
	// blocker is the demand that last kept it from starting, or nil.
	blocker *blocker
}

// rank orders candidates by what their upgrade costs, after those that are better taken at once.
type rank int

const (
	rankRepair rank = iota
	rankUrgent
	// rankRolledBack is a node that has not failed, but whose pod is not Ready and is from a template that was rolled back.
	rankRolledBack
	// rankShared is a node that another rollout has claimed, so that one drain serves both.
	rankShared
	// rankFree is a node that has nothing to evict, or is unavailable already.
	rankFree
	rankBusy
	// rankJobs is a node that runs a Job or a gang, whose work so far an eviction throws away.
	rankJobs
	// rankOwnNode is the node that rollbook runs on.
	rankOwnNode
	// rankAwaited is a node that would keep its slot for as long as the pods of waitFor run.
	rankAwaited
	// rankTried is a node that was set aside.
	rankTried
	// rankBrokenRepair and rankBroken are nodes that were broken before they got a target. They would make poor canaries.
	rankBrokenRepair
	rankBroken
)

// NewCandidate returns the candidate for a node that has this row.
func NewCandidate(v *node.View, row *event.Progress, offer node.Offer) Candidate {
	leaving := drain.Leaving(v)
	c := Candidate{Node: v.Node, Key: KeyOf(v.State, v.Rollout, v.Node, row, offer.Repair), offer: offer, evictions: len(leaving)}
	for _, pod := range leaving {
		if !pod.Terminating && (pod.Controller == "Job" || gang.HasPod(&v.Rollout.Spec, pod)) {
			c.jobsSince = min(cmp.Or(c.jobsSince, max(pod.Created, 1)), max(pod.Created, 1))
		}
	}
	if len(row.Gangs) > 0 {
		c.gang = row.Gangs[0]
	}
	if row.Preparation != nil {
		c.stage = row.Preparation.Stage
	}
	c.rank = c.rankFor(v, row)
	return c
}

func (c *Candidate) rankFor(v *node.View, row *event.Progress) rank {
	switch own := v.State.OwnPod(); {
	case c.offer.Repair && row.BrokenBefore && !v.Requested():
		return rankBrokenRepair
	case c.offer.Repair:
		return rankRepair
	case c.offer.Urgent:
		return rankUrgent
	case row.BrokenBefore:
		return rankBroken
	case v.RolledBack():
		return rankRolledBack
	case v.ClaimedByOther():
		return rankShared
	case drain.WasTried(v, row):
		return rankTried
	case len(drain.Awaited(v)) > 0:
		return rankAwaited
	case own != nil && own.Node == v.Node.Name:
		return rankOwnNode
	case c.evictions == 0 || row.Unavailable:
		return rankFree
	case c.jobsSince != 0:
		return rankJobs
	}
	return rankBusy
}

// IsLastResort reports whether the node starts only when no other can, not even in a moment.
func (c *Candidate) IsLastResort() bool { return c.rank >= rankOwnNode }

// Compare orders candidates, best first. Of two that run jobs, the one whose job has run longer goes later.
func Compare(a, b *Candidate) int {
	if a.Key.GoesFirst != b.Key.GoesFirst {
		if a.Key.GoesFirst {
			return -1
		}
		return 1
	}
	if order := cmp.Compare(a.rank, b.rank); order != 0 {
		return order
	}
	// Subtracting 1 puts a node without jobs first.
	if order := cmp.Or(cmp.Compare(b.jobsSince-1, a.jobsSince-1), cmp.Compare(a.gang, b.gang), a.evictions-b.evictions); order != 0 {
		return order
	}
	return strings.Compare(a.Node.Name, b.Node.Name)
}

// Hindrance is how likely a node's drain is to get stuck. A node that has one goes after those that have less.
type Hindrance int

// The hindrances, least first. Only an operator's PodDisruptionBudget lets a node start while it is closed.
const (
	NoHindrance Hindrance = iota
	NoRoomElsewhere
	PDBClosedForNow
	PDBClosedForGood
)

// Hindrance does not count for a node that is repaired, urgent or drained for another rollout. room may be nil.
func (c *Candidate) Hindrance(v *node.View, room *drain.Room) Hindrance {
	if c.rank <= rankShared || c.Key.Repair || c.evictions == 0 {
		return NoHindrance
	}
	switch protection := drain.StrongestProtection(v); {
	case protection == drain.ProtectedForGood:
		return PDBClosedForGood
	case protection == drain.ProtectedForNow:
		return PDBClosedForNow
	case room != nil && room.FirstUnplaced(c.Node, drain.ToEvict(v)) != nil:
		return NoRoomElsewhere
	}
	return NoHindrance
}
