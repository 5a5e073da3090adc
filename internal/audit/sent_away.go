package audit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// sentAway returns the DaemonSets that do not select the node, and would but for what they require of the labels of whileClaimed.
func sentAway(c *cluster, n *node) (sets []*event.DaemonSet) {
	if n.Marks.WhileClaimed == nil {
		return nil
	}
	for _, ds := range c.daemonSets {
		if !ds.Placement.Selects(n.Node) && ignoringLabels(ds.Placement, n.Marks.WhileClaimed.Labels).Selects(n.Node) {
			sets = append(sets, ds)
		}
	}
	return sets
}

// ignoringLabels returns the placement without its requirements on the keys of these labels.
func ignoringLabels(p event.Placement, labels event.Labels) event.Placement {
	relax := func(t event.Term) event.Term {
		t.Labels.Requirements = slices.DeleteFunc(slices.Clone(t.Labels.Requirements), func(r event.Requirement) bool { return labelOf(labels, r.Key).present })
		return t
	}
	relaxed := event.Placement{Common: relax(p.Common)}
	for _, t := range p.Terms {
		relaxed.Terms = append(relaxed.Terms, relax(t))
	}
	return relaxed
}
