package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// rollbook's own pod tolerates the cordon, since its volume may tie it to a node that only it will uncordon.
// Where it has somewhere else to go it leaves like any other, so that no storage is upgraded under its journal.

// Stay is why rollbook's own pod stays on a node through its drain.
type Stay int

// The reasons to stay.
const (
	// Moves is none: the pod leaves.
	Moves Stay = iota
	// NotDrained is a pod that the rollout's mode or drain rules leave where it is.
	NotDrained
	// NotMovable is a pod that event.OwnPlacement has a problem with, or says nothing of.
	NotMovable
	// NoOtherNode is a pod that fits no other node in service.
	NoOtherNode
)

func (v *visit) mustMove(own *event.Pod) bool { return own.Node == v.node.Name && v.stay(own) == Moves }

func (v *visit) stay(own *event.Pod) Stay {
	switch {
	case !v.policy.empties || v.oldClaim() || own.Finished && !own.Terminating || !v.drains(own) || v.unevictable(own) != none:
		return NotDrained
	case v.s.OwnPlacement == nil || v.s.OwnPlacement.Problem != "":
		return NotMovable
	}
	if to, _ := v.otherNodeForOwnPod(); to == nil {
		return NoOtherNode
	}
	return Moves
}

// otherNodeForOwnPod returns another node that rollbook's pod fits: one that is in service or, failing
// that, one that will be once its upgrade is over. It may not move onto a node in mid-step.
func (v *visit) otherNodeForOwnPod() (node *event.Node, free bool) {
	if v.s.OwnPlacement == nil {
		return nil, false
	}
	v.follow(controlPlane)
	for n := range v.s.Nodes.All() {
		switch claim := n.Marks.Claim; {
		case n.UID == v.node.UID || n.Leaving || !v.s.OwnPlacement.Fits(n):
		case claim == nil && inService(v.s, n):
			return n, true
		case claim != nil && claim.State() != event.StateFailed && node == nil:
			node = n
		}
	}
	return node, false
}

func inService(s *state.State, n *event.Node) bool {
	_, repelled := s.OwnPlacement.Pod.Untolerated(n)
	return n.Ready && !n.Marks.Cordoned && !repelled
}

// ownPodLast returns which of the leaving pods may be evicted now or, if none, what rollbook's own waits for.
func (v *visit) ownPodLast(leaving []*event.Pod) ([]*event.Pod, event.Reason) {
	own := v.s.OwnPod()
	if !slices.Contains(leaving, own) {
		return leaving, none
	}
	if own.Terminating {
		// Someone else may have deleted it while it had nowhere to go.
		_, v.keepsOff = v.otherNodeForOwnPod()
		return leaving, none
	}
	if others := leaving[:len(leaving)-1]; len(others) > 0 {
		return others, none
	}
	to, free := v.otherNodeForOwnPod()
	if busy := v.nodeDrainedByOthers(); busy != nil {
		to, free = busy, false
	}
	if !free {
		return nil, event.Reason{Code: event.MovingSelf, Object: own.Ref, Via: to.Name}
	}
	if v.keepsOff = true; !v.node.Marks.KeepOff {
		return nil, about(event.MovingSelf, own.Ref)
	}
	return leaving, none
}

// nodeDrainedByOthers returns a node that WhenDrained is changing. rollbook's pod tolerates its cordon and could
// land there, and the rest of the step would then wait for a second drain, which nobody has planned.
func (v *visit) nodeDrainedByOthers() *event.Node {
	for n := range v.s.Nodes.All() {
		if n.UID != v.node.UID && n.Ready && v.s.OwnPlacement.Fits(n) && slices.ContainsFunc(n.Marks.Claim.AllHolders(), func(h event.Holder) bool {
			return h.Mode == event.WhenDrained && h.State == event.StateChanged
		}) {
			return n
		}
	}
	return nil
}

// settleOwnPod keeps the taint until the pod that left has been bound elsewhere. The step waits
// until the taint is off again, because it keeps the new pods of DaemonSets away too.
func (v *visit) settleOwnPod() event.Reason {
	if !v.node.Marks.KeepOff {
		return none
	}
	self := v.s.Process.Self
	if v.s.OwnPod() == nil {
		v.follow(topic{event.Pods, self.Namespace, self.Name})
		_, v.keepsOff = v.otherNodeForOwnPod()
	}
	return about(event.MovingSelf, self)
}

// helpOwnPodLeave keeps rollbook's pod from coming back to a node that someone else drains.
// On a node that another rollout holds, the taint would keep that one from its step.
func (v *visit) helpOwnPodLeave(leaving []*event.Pod) {
	if !v.node.Marks.Cordoned || slices.ContainsFunc(v.others(), func(row *event.Progress) bool { return row.Claimed }) {
		return
	}
	if v.settleOwnPod(); slices.Contains(leaving, v.s.OwnPod()) {
		_, v.keepsOff = v.otherNodeForOwnPod()
	}
}

// OwnPod says what a drain of the row's node does with rollbook's own pod. here is false if that is elsewhere.
func (e *Explainer) OwnPod(row *event.Progress) (stay Stay, here bool) {
	own := e.pass.s.OwnPod()
	if own == nil || own.Node != row.Node || e.sc == nil || e.pass.s.Node(row.Node) == nil {
		return Moves, false
	}
	return e.pass.reader(e.sc, row).stay(own), true
}
