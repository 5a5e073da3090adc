package drain

import (
	"cmp"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Looking for new room reads every pod in the cluster. So the pause between two looks grows from the one to the other.
const minRoomPause, maxRoomPause = 5 * time.Second, time.Minute

// awaitRoom reports whether a drain might now finish that had stopped for want of room. It does not ask whether
// the PodDisruptionBudget is open: the release lets the evicted pod come back, and so opens it every time.
func awaitRoom(v *node.View, d *node.Desired) bool {
	failed := &d.Row.FailedDrain
	pdb := pdbOnNode(v, failed.Reason)
	// An operator may edit its budget for every cordon and release.
	if pdb == nil || pdb.Generation != failed.PDBGeneration && !pdb.Owned {
		return true
	}
	nextLook := func() event.Steady {
		return failed.CheckedAt.Add(min(max(failed.CheckedAt.Sub(failed.At)/10, minRoomPause), maxRoomPause))
	}
	if !d.WaitUntil(nextLook()) {
		return false
	}
	failed.CheckedAt = v.State.Steady
	d.WaitUntil(nextLook())
	// If the pods seemed to fit before, the scheduler knows something that the estimate does not.
	return NewRoom(v.State).NodeCount() > failed.Nodes || !failed.Fitted && podsFitElsewhere(v, pdb)
}

// podsFitElsewhere is false while a pod of their workloads or of the PodDisruptionBudget has no node, since that is about to take the room which a release has left.
func podsFitElsewhere(v *node.View, pdb *event.Budget) bool {
	pods := ToEvict(v)
	for _, pod := range pods {
		for other := range v.State.Unscheduled(pod.Namespace) {
			if other.Owner == pod.Owner || other.Namespace == pdb.Namespace && pdb.Selector.Matches(other.Labels) {
				return false
			}
		}
	}
	return NewRoom(v.State).FirstUnplaced(v.Node, pods) == nil
}

// pdbOnNode returns the PodDisruptionBudget that the reason names, if it still protects a pod on the node.
func pdbOnNode(v *node.View, why event.Reason) (found *event.Budget) {
	for _, pod := range ToEvict(v) {
		if pod.Namespace != why.Object.Namespace {
			continue
		}
		for _, pdb := range watchPDBs(v, pod) {
			if pdb.Name == why.Via {
				found = cmp.Or(found, pdb)
			}
		}
	}
	return found
}
