package audit

import "github.com/rollbook/rollbook/internal/event"

// sentAway returns the DaemonSets that do not select the node, and would but for what they require of the labels of whileClaimed.
func sentAway(c *cluster, n *node) (sets []*event.DaemonSet) {
	if n.Marks.WhileClaimed == nil {
		return nil
	}
	for _, ds := range c.daemonSets {
		if !ds.Placement.Selects(n.Node) && ds.Placement.Ignoring(n.Marks.WhileClaimed.Labels).Selects(n.Node) {
			sets = append(sets, ds)
		}
	}
	return sets
}
