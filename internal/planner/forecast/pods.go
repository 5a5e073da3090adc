package forecast

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// inspectPods goes through all the pods that must leave. A real drain would stop at the first that cannot.
func (in *inspector) inspectPods(v *node.View, n *Node) {
	blocked := false
	add := func(effect Effect, why event.Reason, pod *event.Pod) {
		in.find(effect, why, v.Node.Name, pod.Ref)
		if effect != Warns && n.Reason == "" || effect == Blocks && !blocked {
			n.Reason, blocked = why.Code, effect == Blocks
		}
	}
	spec, awaited := &v.Rollout.Spec, drain.Awaited(v)
	for _, pod := range awaited {
		add(Waits, event.WaitingForPods.Reason(), pod)
	}
	var evicted []*event.Pod
	for _, pod := range drain.Leaving(v) {
		switch {
		case pod.Terminating || slices.Contains(awaited, pod):
		case !v.Policy.Evicts:
			add(Waits, event.NotDrained.Reason(), pod)
		case drain.GoesByItself(v, pod):
			add(Waits, event.PodMustLeave.About(pod.Ref), pod)
		default:
			evicted = append(evicted, pod)
			in.inspectEviction(v, pod, add)
		}
	}
	n.Evictions = len(evicted)
	in.inspectRoom(v, evicted)
	for _, pod := range v.Pods() {
		if device := drain.HeldDevice(v, pod); device != "" && v.Policy.NeedsDrain {
			add(Warns, event.Reason{Code: event.DaemonHoldsDevice, Object: pod.Ref, Via: device}, pod)
		}
	}
	if spec.Validation != nil && !slices.ContainsFunc(v.Pods(), spec.Validation.Contains) {
		in.find(Waits, event.NoValidator.Reason(), v.Node.Name)
	}
}

func (in *inspector) inspectEviction(v *node.View, pod *event.Pod, add func(Effect, event.Reason, *event.Pod)) {
	if pod == in.s.OwnPod() {
		in.find(Waits, event.MovingSelf.About(pod.Ref), v.Node.Name, pod.Ref)
	}
	if why := drain.Unevictable(v, pod); why != event.NoReason {
		add(Blocks, why, pod)
		if why.Code == event.NoController && pod.EmptyDir && !v.Rollout.Spec.Drain.DeleteEmptyDirData {
			add(Blocks, event.EmptyDir.About(pod.Ref), pod)
		}
	}
	if pdbs := drain.PDBsOf(in.s, pod); pdbs.Protection() != drain.Unprotected {
		add(effectOfClosed(pdbs, pod), event.BlockedByPDBs(pod.Ref, pdbs), pod)
	}
	for _, annotation := range pod.Annotations {
		if slices.Contains(event.DoNotDisrupt, annotation) {
			add(Warns, event.Reason{Code: event.AsksNotToBeMoved, Object: pod.Ref, Via: annotation}, pod)
		}
	}
}

// effectOfClosed returns what it means for a drain that the pod's PodDisruptionBudgets allow no eviction now.
func effectOfClosed(pdbs drain.PDBs, pod *event.Pod) Effect {
	switch {
	case !pdbs.MayBeOperatorManaged(pod):
		return Blocks
	case len(pdbs) > 1:
		// The drain is tried, but opening a budget is not enough: the operator has to remove it.
		return Warns
	}
	return Waits
}

// inspectRoom warns if a pod would stay Pending until its node is back. If its budget then keeps another pod on the node, the drain is stuck.
func (in *inspector) inspectRoom(v *node.View, evicted []*event.Pod) {
	pod := in.room.FirstUnplaced(v.Node, evicted)
	if pod == nil {
		return
	}
	why := event.NoRoom.About(pod.Ref)
	for _, pdb := range drain.PDBsOf(in.s, pod) {
		unplaced := slices.DeleteFunc(slices.Clone(evicted[slices.Index(evicted, pod):]), func(other *event.Pod) bool {
			return !slices.Contains(drain.PDBsOf(in.s, other), pdb)
		})
		// A closed budget is a finding of its own. Once it opens, it lets at least one pod go.
		if len(unplaced) > max(pdb.Allowed, 1) {
			why.Via = pdb.Name
		}
	}
	in.find(Warns, why, v.Node.Name, pod.Ref)
}
