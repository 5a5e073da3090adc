package audit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// count is what a node, a domain or a rollout weighs against the limits.
type count struct {
	selected, slots, unavailable, failed int
	// turns are the slots that oneAtATime is about: those of all but a control plane that goes first.
	turns int
}

func (c *count) add(d count, sign int) {
	c.selected += sign * d.selected
	c.slots += sign * d.slots
	c.unavailable += sign * d.unavailable
	c.failed += sign * d.failed
	c.turns += sign * d.turns
}

// census adds up a rollout's nodes. Only those that are stale are weighed again.
type census struct {
	count
	topology []event.Topology
	domains  map[domain]count
	nodes    map[string]weight
	stale    map[string]struct{}
}

type weight struct {
	count
	node *event.Node
}

func (c *census) put(name string, w weight) {
	c.shift(c.nodes[name], -1)
	c.shift(w, 1)
	c.nodes[name] = w
}

func (c *census) shift(w weight, sign int) {
	if w.selected == 0 {
		return
	}
	c.add(w.count, sign)
	for _, t := range c.topology {
		d := domainOf(w.node, t.Key)
		sum := c.domains[d]
		sum.add(w.count, sign)
		c.domains[d] = sum
	}
}

func (a *Auditor) takeCensus(r *rollout) {
	if r.census == nil {
		r.census = &census{topology: r.Spec.Topology, domains: map[domain]count{}, nodes: map[string]weight{}}
		for name, n := range a.nodes {
			r.census.put(name, a.weigh(r, n))
		}
	}
	for name := range r.census.stale {
		r.census.put(name, a.weigh(r, a.nodes[name]))
	}
	// A new map, since a cleared one is as slow to walk as it was when it was fullest.
	r.census.stale = map[string]struct{}{}
}

// weigh counts a claim from the command that makes it until it is seen to be gone.
func (a *Auditor) weigh(r *rollout, n *node) weight {
	if n == nil || n.Node == nil {
		return weight{}
	}
	held, coming := n.Marks.Claim.Holder(r.UID), n.coming().Holder(r.UID)
	row := r.rows[n.Name]
	if held == nil && coming == nil && (row == nil || !row.Claimed) && !a.selects(r, n) {
		return weight{}
	}
	slot := takesSlot(held) || takesSlot(coming)
	down := n.Marks.Cordoned || !n.Ready || n.Marks.Claim != nil || n.Marks.Unreadable || n.coming() != nil ||
		a.unserved(r, n, a.rules) != nil || n.has(func(p *pod) bool { return !p.Ready && a.orphanOf(r, p) >= 0 })
	return weight{node: n.Node, count: count{
		selected: 1, slots: one(slot), turns: one(slot && !r.goesFirst(n)), unavailable: one(down),
		failed: one(held != nil && (held.State == event.StateFailed || held.Repair) || row != nil && row.failed),
	}}
}

// seeNodeLeft checks that a node is not taken out of the counts for being down, which would lift a halt and free its share of maxUnavailable.
func (a *Auditor) seeNodeLeft(left *event.NodeLeft) {
	r, n := a.rollout(left.Rollout), a.known(event.Ref{Name: left.Node, UID: left.NodeUID})
	if a.rules >= event.KubeletRules && left.Reason.Code == event.NotSelected && r.Rollout != nil && n != nil {
		down := !n.Ready || slices.ContainsFunc(n.Taints, event.Taint.MeansNodeDown)
		if down && r.Spec.NodeSelector.Matches(n.Labels) && a.meantFor(r, n) {
			a.about(r, n.Name).broke(Budget, "the node was dropped from the rollout's counts while it was down")
		}
	}
	r.forget(left.Node)
}

func takesSlot(h *event.Holder) bool { return atWork(h) && !h.Slotless }

func atWork(h *event.Holder) bool { return h != nil && h.State != event.StateFailed }

// goesFirst reports whether the node outranks waves and domains.
func (r *rollout) goesFirst(n *node) bool { return n.ControlPlane && r.Spec.Version != nil }

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}
