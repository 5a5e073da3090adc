package node

import "github.com/rollbook/rollbook/internal/event"

// WatchSentAway returns the DaemonSets that the labels of whileClaimed keep off the node, and watches for others.
// That may include one that had no pod there, because the labels' old values are not known.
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
