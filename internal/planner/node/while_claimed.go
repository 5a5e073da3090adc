package node

import "github.com/rollbook/rollbook/internal/event"

// WatchSentAway returns the DaemonSets that the labels of whileClaimed keep off the node, and watches for others.
// It takes all that only such a label keeps off, because the values from before the claim are not known.
func (v *View) WatchSentAway() (sets []*event.DaemonSet) {
	set := v.Node.Marks.WhileClaimed
	if set == nil || set.Labels == nil {
		return nil
	}
	v.Watch(AllDaemonSets)
	for ds := range v.State.DaemonSets.All() {
		if !ds.Placement.Selects(v.Node) && ds.Placement.Ignoring(set.Labels).Selects(v.Node) {
			sets = append(sets, ds)
		}
	}
	return sets
}
