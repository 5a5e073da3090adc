package audit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// counts are the numbers that the limits apply to, for a node, a domain or a rollout.
type counts struct {
	selected, slots, unavailable, failed int
	// brokenFailed are those of the failed nodes that were broken before.
	brokenFailed int
	// domainSlots are the slots that oneAtATime applies to: all but those of control-plane nodes that go first.
	domainSlots int
}

func (c *counts) add(d counts, sign int) {
	c.selected += sign * d.selected
	c.slots += sign * d.slots
	c.unavailable += sign * d.unavailable
	c.failed += sign * d.failed
	c.brokenFailed += sign * d.brokenFailed
	c.domainSlots += sign * d.domainSlots
}

// nodeCounts sums the counts of a rollout's nodes, in total and by domain. Only the nodes in stale are counted again.
type nodeCounts struct {
	counts
	topology []event.Topology
	domains  map[domain]counts
	nodes    map[string]countedNode
	stale    map[string]struct{}
}

type countedNode struct {
	counts
	node *event.Node
	// turn has the domains that domainSlots counts in.
	turn []domain
}

func (c *nodeCounts) put(name string, w countedNode) {
	c.adjust(c.nodes[name], -1)
	c.adjust(w, 1)
	c.nodes[name] = w
}

func (c *nodeCounts) adjust(w countedNode, sign int) {
	if w.selected == 0 {
		return
	}
	c.add(w.counts, sign)
	own := w.counts
	own.domainSlots = 0
	for _, t := range c.topology {
		c.addToDomain(domainOf(w.node, t.Key), own, sign)
	}
	for _, d := range w.turn {
		c.addToDomain(d, counts{domainSlots: w.domainSlots}, sign)
	}
}

func (c *nodeCounts) addToDomain(d domain, added counts, sign int) {
	sum := c.domains[d]
	sum.add(added, sign)
	c.domains[d] = sum
}

func (r *rollout) updateCounts() {
	if r.counts == nil {
		r.counts = &nodeCounts{topology: r.Spec.Topology, domains: map[domain]counts{}, nodes: map[string]countedNode{}}
		for name, n := range r.cluster.nodes {
			r.counts.put(name, r.countNode(n))
		}
	}
	for name := range r.counts.stale {
		r.counts.put(name, r.countNode(r.cluster.nodes[name]))
	}
	// Allocate a new map, because a cleared one is as slow to iterate as it was at its largest.
	r.counts.stale = map[string]struct{}{}
}

// countNode returns what one node adds to the rollout's counts. A claim counts from the command
// that writes it until it is seen to be gone.
func (r *rollout) countNode(n *node) countedNode {
	if n == nil || n.Node == nil {
		return countedNode{}
	}
	current, pending := n.Marks.Claim.Holder(r.UID), n.pendingClaim().Holder(r.UID)
	progress := r.progress[n.Name]
	if current == nil && pending == nil && (progress == nil || !progress.Claimed) && !r.selects(n) {
		return countedNode{}
	}
	slot := takesSlot(current) || takesSlot(pending)
	down := n.isOutOfService() || r.missingDaemonSet(n, r.cluster.rules) != nil || n.has(func(p *pod) bool { return !p.Ready && r.orphanGroup(p) >= 0 })
	failed := !r.skips(n) && (current != nil && (current.State == event.StateFailed || current.Repair) || progress != nil && progress.failed)
	// The watch can show the claim gone before the release patch is answered. Until then, only the row has BrokenBefore.
	releasedAsBroken := current == nil && progress != nil && progress.Phase == event.Releasing && progress.BrokenBefore
	return countedNode{node: n.Node, turn: r.slotDomains(n.Node), counts: counts{
		selected: 1, slots: oneIf(slot), domainSlots: oneIf(slot && !r.goesFirst(n)), unavailable: oneIf(down),
		failed: oneIf(failed), brokenFailed: oneIf(failed && (releasedAsBroken || r.claimedAsBroken(n))),
	}}
}

func (r *rollout) skips(n *node) bool {
	return n.Marks.Skip && !r.holdsNodes() || slices.ContainsFunc(r.Spec.Nvidia, func(driver event.NvidiaDriver) bool { return n.Marks.Nvidia[driver].Skip })
}

// claimedAsBroken reports whether the node's claim says that it was broken before. The start that wrote that has been checked.
func (r *rollout) claimedAsBroken(n *node) bool {
	return slices.ContainsFunc(n.Marks.Claim.AllHolders(), func(h event.Holder) bool {
		// The failure of a deleted rollout is adopted.
		owner := r.cluster.rolloutOf(&h)
		return h.BrokenBefore && (owner == r || owner == nil || owner.Deleting)
	})
}

// takesSlot is false from the hand-over of a hold on, which may last for days.
func takesSlot(h *event.Holder) bool { return inProgress(h) && !h.DrainedByOthers && h.Hold == nil }

func inProgress(h *event.Holder) bool { return h != nil && h.State != event.StateFailed }

// goesFirst reports whether the node is upgraded before all others, regardless of waves and domains.
func (r *rollout) goesFirst(n *node) bool { return n.ControlPlane && r.Spec.Version != nil }

func oneIf(counts bool) int {
	if counts {
		return 1
	}
	return 0
}
