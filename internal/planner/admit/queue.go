package admit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Candidate is a node that has no reason of its own not to start.
type Candidate struct {
	Node *event.Node
	Key  Key
	rank rank
	// evictions is how many pods its drain would evict.
	evictions int
	// lane is the number that the queue has given to its lane.
	lane int
}

// rank orders candidates, before the number of their pods does.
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
	// rankOwnNode is the node that rollbook runs on.
	rankOwnNode
	// rankBrokenRepair and rankBroken are nodes that were broken before they got a target. They would make poor canaries.
	rankBrokenRepair
	rankBroken
)

// NewCandidate returns the candidate for a node that has this row.
func NewCandidate(v *node.View, row *event.Progress, offer node.Offer) Candidate {
	c := Candidate{Node: v.Node, Key: KeyOf(v.Rollout, v.Node, row, offer.Repair), rank: rankBusy, evictions: len(drain.Leaving(v))}
	switch own := v.State.OwnPod(); {
	case offer.Repair && row.BrokenBefore && !v.Requested():
		c.rank = rankBrokenRepair
	case offer.Repair:
		c.rank = rankRepair
	case offer.Urgent:
		c.rank = rankUrgent
	case row.BrokenBefore:
		c.rank = rankBroken
	case v.RolledBack():
		c.rank = rankRolledBack
	case v.ClaimedByOther():
		c.rank = rankShared
	case own != nil && own.Node == v.Node.Name:
		c.rank = rankOwnNode
	case c.evictions == 0 || row.Unavailable:
		c.rank = rankFree
	}
	return c
}

// IsLastResort reports whether the node starts only when no other can. That is the one that rollbook runs on, and any that was broken before.
func (c *Candidate) IsLastResort() bool { return c.rank >= rankOwnNode }

// Compare orders candidates, best first.
func Compare(a, b *Candidate) int {
	if a.Key.GoesFirst != b.Key.GoesFirst {
		if a.Key.GoesFirst {
			return -1
		}
		return 1
	}
	if order := cmp.Or(int(a.rank-b.rank), a.evictions-b.evictions); order != 0 {
		return order
	}
	return strings.Compare(a.Node.Name, b.Node.Name)
}

// Queue is a rollout's candidates. It is kept in order, because sorting
// 5,000 of them for each start would delay every other command. The zero Queue is empty.
type Queue struct {
	// candidates are in the order of [Compare].
	candidates []*Candidate
	byNode     map[string]*Candidate
	lanes      map[Lane]int
}

// Upsert puts the candidate in place of any other for its node.
func (q *Queue) Upsert(c Candidate) {
	if q.byNode == nil {
		q.byNode, q.lanes = map[string]*Candidate{}, map[Lane]int{}
	}
	lane := c.Key.Lane()
	if _, numbered := q.lanes[lane]; !numbered {
		q.lanes[lane] = len(q.lanes)
	}
	c.lane = q.lanes[lane]
	if old := q.byNode[c.Node.Name]; old != nil && Compare(old, &c) == 0 {
		*old = c
		return
	}
	q.Remove(c.Node.Name)
	added := new(c)
	at, _ := slices.BinarySearchFunc(q.candidates, added, Compare)
	q.candidates, q.byNode[c.Node.Name] = slices.Insert(q.candidates, at, added), added
}

// Remove takes a node out of the queue, if it is there.
func (q *Queue) Remove(name string) {
	if old := q.byNode[name]; old != nil {
		at, _ := slices.BinarySearchFunc(q.candidates, old, Compare)
		q.candidates = slices.Delete(q.candidates, at, at+1)
		delete(q.byNode, name)
	}
}
