package drain

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// rollbook's own pod tolerates the cordon, because its volume may tie it to a node that only it can uncordon.
// If it can run elsewhere, it leaves like any other pod, so that no storage driver is upgraded under its journal.
// The KeepOff taint then stops it from coming straight back.

// OwnPod is what a drain does with rollbook's own pod.
type OwnPod int

// The pod moves, or stays for one of three reasons.
const (
	OwnPodMoves OwnPod = iota
	// OwnPodNotDrained is a pod that the rollout's mode or drain rules leave where it is.
	OwnPodNotDrained
	// OwnPodNotMovable is a pod whose [event.OwnPlacement] is unknown or has a problem.
	OwnPodNotMovable
	// OwnPodFitsNowhere is a pod that fits no other node.
	OwnPodFitsNowhere
)

// OwnPodOutcome returns what the drain does with rollbook's own pod, which must be on the node.
func OwnPodOutcome(v *node.View) OwnPod {
	own, placement := v.State.OwnPod(), v.State.OwnPlacement
	switch {
	case !v.Policy.NeedsDrain || v.HasOldClaim() || own.Finished && !own.Terminating || !isSelected(v, own) ||
		GoesByItself(v, own) || Unevictable(v, own) != event.NoReason:
		return OwnPodNotDrained
	case placement == nil || placement.Problem != "":
		return OwnPodNotMovable
	}
	if to, _ := otherNodeForOwnPod(v); to == nil {
		return OwnPodFitsNowhere
	}
	return OwnPodMoves
}

// otherNodeForOwnPod returns another node that rollbook's pod fits, and whether that node is in service.
// If none is, it returns one that will be when its own upgrade is over.
func otherNodeForOwnPod(v *node.View) (found *event.Node, inService bool) {
	placement := v.State.OwnPlacement
	if placement == nil {
		return nil, false
	}
	for n := range v.WatchNodes() {
		if n.UID == v.Node.UID || n.Leaving || !placement.Fits(n) {
			continue
		}
		_, tainted := placement.Pod.Untolerated(n)
		switch nodeClaim := n.Marks.Claim; {
		case nodeClaim == nil && n.Ready && !n.Marks.Cordoned && !tainted:
			return n, true
		case nodeClaim != nil && nodeClaim.State() != event.StateFailed && !nodeClaim.Hold().Active() && found == nil:
			found = n
		}
	}
	return found, false
}

func ownPodCanMoveNow(v *node.View) bool {
	_, inService := otherNodeForOwnPod(v)
	return inService
}

// putOwnPodLast returns the leaving pods that may be evicted now. If there are none, it returns what rollbook's own pod waits for.
func putOwnPodLast(v *node.View, d *node.Desired, leaving []*event.Pod) ([]*event.Pod, event.Reason) {
	own := v.State.OwnPod()
	if !slices.Contains(leaving, own) {
		return leaving, event.NoReason
	}
	if own.Terminating {
		// Someone else may have deleted it while it had nowhere to go. It must be able to come back then.
		d.KeepOff = ownPodCanMoveNow(v)
		return leaving, event.NoReason
	}
	if others := leaving[:len(leaving)-1]; len(others) > 0 {
		return others, event.NoReason
	}
	to, free := otherNodeForOwnPod(v)
	if busy := nodeDrainedByOthers(v); busy != nil {
		to, free = busy, false
	}
	if !free {
		return nil, event.Reason{Code: event.MovingSelf, Object: own.Ref, Via: to.Name}
	}
	if d.KeepOff = true; !v.Node.Marks.KeepOff {
		return nil, event.MovingSelf.About(own.Ref)
	}
	return leaving, event.NoReason
}

// nodeDrainedByOthers returns a node that is being upgraded in mode WhenDrained. rollbook's pod tolerates its
// cordon and could land there. That upgrade would then wait for a second drain, which nobody has planned.
func nodeDrainedByOthers(v *node.View) *event.Node {
	upgrading := func(h event.Holder) bool { return h.Mode == event.WhenDrained && h.State == event.StateChanged }
	for n := range v.WatchNodes() {
		if n.UID != v.Node.UID && n.Ready && v.State.OwnPlacement.Fits(n) && slices.ContainsFunc(n.Marks.Claim.AllHolders(), upgrading) {
			return n
		}
	}
	return nil
}

// OwnPodMayArrive returns MovingSelf while rollbook's pod is leaving another node, if this one is about to be
// changed in mode WhenDrained. It is the rule of nodeDrainedByOthers, for when the pod has begun to move first.
func OwnPodMayArrive(v *node.View) event.Reason {
	self, own := v.State.Process.Self, v.State.OwnPod()
	if !v.Policy.AwaitsDrain() || v.Changed() || own == nil || own.Node == v.Node.Name {
		return event.NoReason
	}
	v.Watch(node.Topic{Kind: event.Pods, Namespace: self.Namespace, Name: self.Name})
	v.Watch(node.Topic{Kind: event.Nodes, Name: own.Node})
	from := v.State.Node(own.Node)
	evicts := func(h event.Holder) bool { return h.Mode == event.Drain }
	return event.When(from != nil && from.Marks.KeepOff && slices.ContainsFunc(from.Marks.Claim.AllHolders(), evicts), event.MovingSelf.About(self))
}

// FinishOwnPodMove keeps the taint on the node until rollbook's new pod has been bound elsewhere, and returns
// MovingSelf for as long as the taint is there. The upgrade has to wait, because the taint keeps DaemonSet pods away too.
func FinishOwnPodMove(v *node.View, d *node.Desired) event.Reason {
	if !v.Node.Marks.KeepOff {
		return event.NoReason
	}
	self := v.State.Process.Self
	if v.State.OwnPod() == nil {
		v.Watch(node.Topic{Kind: event.Pods, Namespace: self.Namespace, Name: self.Name})
		d.KeepOff = ownPodCanMoveNow(v)
	}
	return event.MovingSelf.About(self)
}

// keepOwnPodOff stops rollbook's pod from coming back to a node that someone else is draining.
// It leaves a node that another rollout has claimed alone, because the taint would block that rollout's upgrade.
func keepOwnPodOff(v *node.View, d *node.Desired, leaving []*event.Pod) {
	if !v.Node.Marks.Cordoned || v.ClaimedInOtherRow() {
		return
	}
	FinishOwnPodMove(v, d)
	if slices.Contains(leaving, v.State.OwnPod()) {
		d.KeepOff = ownPodCanMoveNow(v)
	}
}

// KeepsOwnPodOffHeld reports whether a node with this hold needs the taint. The scheduler likes an empty node, and rollbook's
// pod would be powered off with it. A requestor replaces DaemonSet pods, which the taint would keep away.
func KeepsOwnPodOffHeld(v *node.View, hold *event.Hold) bool {
	placement := v.State.OwnPlacement
	if !hold.HasAnnotation() || len(hold.Requests) > 0 {
		return false
	}
	if placement == nil {
		// A new process has yet to find out.
		return v.Node.Marks.KeepOff
	}
	return placement.Fits(v.Node)
}
