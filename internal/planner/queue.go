package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// candidate is a node that has no reason of its own not to start.
type candidate struct {
	node *event.Node
	rank rank
	// cost is the number of pods to evict.
	cost int
	// leads is set on the control plane in a rollout of the nodes' version.
	leads       bool
	repair      bool
	slotless    bool
	unavailable bool
	onTarget    bool
	// lane is the number that the queue has given its lane.
	lane int
}

// lane is all that blocker reads of a candidate. What holds one of a lane holds the others.
type lane struct {
	site string
	// voter is the name of a control-plane node, since each has its own quorum.
	voter                                   string
	repair, slotless, unavailable, onTarget bool
}

func (sc *scope) laneOf(c candidate) lane {
	l := lane{site: state.PlacementKey(&sc.Spec, c.node), repair: c.repair, slotless: c.slotless, unavailable: c.unavailable, onTarget: c.onTarget}
	if c.node.ControlPlane {
		l.voter = c.node.Name
	}
	return l
}

// rank orders candidates before their cost does.
type rank int

const (
	rankRepair rank = iota
	rankUrgent
	rankShared
	rankFree
	rankBusy
	// rankSelf is the node that rollbook runs on.
	rankSelf
)

func byPreference(a, b *candidate) int {
	if order := cmp.Or(one(b.leads)-one(a.leads), int(a.rank-b.rank), a.cost-b.cost); order != 0 {
		return order
	}
	return strings.Compare(a.node.Name, b.node.Name)
}

// queue is a rollout's candidates. It is kept in order, since sorting
// 5,000 of them for each start would hold every other command up.
type queue struct {
	// candidates are in the order of preference.
	candidates []*candidate
	byNode     map[string]*candidate
	lanes      map[lane]int
}

// nominate puts c in place of any other candidate for its node.
func (q *queue) nominate(c candidate, in lane) {
	if q.byNode == nil {
		q.byNode, q.lanes = map[string]*candidate{}, map[lane]int{}
	}
	if _, numbered := q.lanes[in]; !numbered {
		q.lanes[in] = len(q.lanes)
	}
	c.lane = q.lanes[in]
	if held := q.byNode[c.node.Name]; held != nil && byPreference(held, &c) == 0 {
		*held = c
		return
	}
	q.strike(c.node.Name)
	added := new(c)
	at, _ := slices.BinarySearchFunc(q.candidates, added, byPreference)
	q.candidates, q.byNode[c.node.Name] = slices.Insert(q.candidates, at, added), added
}

func (q *queue) strike(node string) {
	if held := q.byNode[node]; held != nil {
		at, _ := slices.BinarySearchFunc(q.candidates, held, byPreference)
		q.candidates = slices.Delete(q.candidates, at, at+1)
		delete(q.byNode, node)
	}
}
