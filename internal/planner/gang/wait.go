package gang

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Progress is how far a node has got, as the other nodes of its gangs see it.
type Progress int

// A Ready node is cordoned, and waits only for the others. Draining includes all that follows the drain.
const (
	Unclaimed Progress = iota
	Claimed
	Ready
	Draining
)

// ProgressOf returns the progress that a row shows.
func ProgressOf(row *event.Progress) Progress {
	switch {
	case !row.Claimed:
		return Unclaimed
	case row.Work.GangCordoned:
		return Draining
	case row.Phase == event.Waiting && row.Reason.Code == event.AwaitingGang:
		return Ready
	}
	return Claimed
}

// OfClaimed returns the gangs of a claimed node. It keeps those that it started with, although their pods leave.
func OfClaimed(v *node.View, work event.Work) []event.Gang {
	switch {
	case !v.Rollout.Spec.HasGangs() || v.Holder.Repair || v.Holder.Rules < event.WorkloadRules:
		return nil
	case work.GangCordoned:
		return v.Was.Gangs
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(v.Was.Gangs, Of(v)))))
}

// Wait names a node of these gangs that is not yet ready to be drained. startAgain is set if that node is not even claimed,
// as when its patch has failed. Waiting for it could take for ever, because this node may have the slot that it needs.
func Wait(v *node.View, gangs []event.Gang) (why event.Reason, startAgain bool) {
	var unclaimed event.Reason
	for _, gang := range gangs {
		v.Watch(node.GangTopic(v.Rollout.Name, gang))
		missing, interrupted := event.NoReason, false
		for row := range v.State.GangMembers(v.Rollout.Name, gang) {
			about := event.Reason{Code: event.AwaitingGang, Object: event.Ref{Name: row.Node, UID: row.NodeUID}, Via: string(gang)}
			switch progress := ProgressOf(row); {
			case row.Node == v.Node.Name:
			case progress == Draining:
				interrupted = true
			case progress == Unclaimed:
				missing = cmp.Or(missing, about)
			case why == event.NoReason && (progress == Claimed || !watchCordon(v, row.Node)):
				why = about
			}
		}
		// Once the gang has lost a pod, an unclaimed node is most likely where that pod's replacement has gone.
		unclaimed = cmp.Or(unclaimed, event.When(!interrupted, missing))
	}
	return cmp.Or(unclaimed, why), unclaimed != event.NoReason
}

func watchCordon(v *node.View, name string) (cordoned bool) {
	v.Watch(node.Topic{Kind: event.Nodes, Name: name})
	n := v.State.Node(name)
	return n != nil && n.Marks.Cordoned
}
