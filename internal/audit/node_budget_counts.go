package audit

import "github.com/rollbook/rollbook/internal/event"

// nodeBudget is a NodeBudget and the counts of its nodes. counts is nil until a node of the budget starts.
type nodeBudget struct {
	*event.NodeBudget
	counts *budgetCounts
}

// everyNode is the domain that has all of a budget's nodes.
var everyNode = domain{}

// budgetCounts sums a NodeBudget's nodes by domain. Only the nodes in stale are counted again.
type budgetCounts struct {
	domains map[domain]counts
	nodes   map[string]budgetedNode
	stale   map[string]struct{}
}

// budgetedNode is how a budget counts one node. It has no domains if the budget does not select the node.
type budgetedNode struct {
	domains []domain
	out     bool
}

func (c *budgetCounts) put(name string, n budgetedNode) {
	c.adjust(c.nodes[name], -1)
	c.adjust(n, 1)
	if c.nodes[name] = n; n.domains == nil {
		delete(c.nodes, name)
	}
}

func (c *budgetCounts) adjust(n budgetedNode, sign int) {
	for _, d := range n.domains {
		sum := c.domains[d]
		sum.add(counts{selected: 1, unavailable: oneIf(n.out)}, sign)
		c.domains[d] = sum
	}
}

func (b *nodeBudget) markStale(node string) {
	if b.counts != nil {
		b.counts.stale[node] = struct{}{}
	}
}

func (b *nodeBudget) updateCounts(c *cluster) {
	if b.counts == nil {
		b.counts = &budgetCounts{domains: map[domain]counts{}, nodes: map[string]budgetedNode{}, stale: map[string]struct{}{}}
		for name := range c.nodes {
			b.markStale(name)
		}
	}
	if len(b.counts.stale) == 0 {
		return
	}
	for name := range b.counts.stale {
		b.counts.put(name, b.countNode(c.nodes[name]))
	}
	b.counts.stale = map[string]struct{}{}
}

// countNode does not look at the node's pods, as a rollout's own maxUnavailable does.
func (b *nodeBudget) countNode(n *node) budgetedNode {
	if n == nil || n.Node == nil || !b.NodeSelector.Matches(n.Labels) {
		return budgetedNode{}
	}
	domains := []domain{everyNode}
	for _, t := range b.Topology {
		domains = append(domains, domainOf(n.Node, t.Key))
	}
	return budgetedNode{domains, n.isOutOfService()}
}
