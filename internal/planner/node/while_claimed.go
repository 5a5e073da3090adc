package node

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// WatchSentAway returns the DaemonSets that the labels of whileClaimed keep off the node, and watches for others.
// It takes those that select their nodes by such a label and do not select this one, because the values from before the claim are not known.
func (v *View) WatchSentAway() (sets []*event.DaemonSet) {
	set := v.Node.Marks.WhileClaimed
	if set == nil || set.Labels == nil {
		return nil
	}
	v.Watch(AllDaemonSets)
	for ds := range v.State.DaemonSets.All() {
		if !ds.Placement.Selects(v.Node) && slices.ContainsFunc(set.Labels, func(l event.Label) bool { return ds.Placement.Reads(l.Key) }) {
			sets = append(sets, ds)
		}
	}
	return sets
}
