package planner

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// obstacle returns what would make a claim on the node a waste of its time.
func (v *visit) obstacle() event.Reason {
	if v.heldBack() {
		return v.row.FailedDrain.Reason
	}
	wait := v.sc.Spec.WaitFor
	if wait != nil && !wait.Cordon && v.holder == nil {
		if !v.was.Claimed {
			v.row.Work.WaitAt = v.was.Work.WaitAt
		}
		if v.awaiting() {
			return because(event.WaitingForPods)
		}
	}
	leaving := v.leaving()
	if v.policy.awaitsDrain() {
		if v.helpOwnPodLeave(leaving); len(leaving) > 0 || v.keepsOff {
			return because(event.NotDrained)
		}
	}
	for _, pod := range leaving {
		if why := v.unevictable(pod); why != none && (wait == nil || !wait.Cordon || !wait.Pods.Matches(pod.Labels)) {
			return why
		}
	}
	return none
}

// heldBack reports whether the node's last drain gave up and another would too.
func (v *visit) heldBack() bool {
	h := &v.row.FailedDrain
	h.Requested = h.Requested && v.requested()
	if h.Reason != none && h.Generation == v.sc.Generation && h.Digest == v.sc.digest && h.Requested == v.requested() && v.persists(h.Reason) {
		return true
	}
	v.row.FailedDrain = event.FailedDrain{}
	return false
}

func (v *visit) persists(why event.Reason) bool {
	if why.Code == event.CordonContested {
		return !foreignCordon(v.node)
	}
	if why.Cause == event.VolumeInUse {
		// A pod that has come since may be using the volume, which only another live read can tell.
		return slices.Contains(v.node.VolumesInUse, why.Via) && !v.reached(v.row.FailedDrain.At.Add(refusalLife))
	}
	leaving := v.leaving()
	at := slices.IndexFunc(leaving, func(p *event.Pod) bool { return p.UID == why.Object.UID })
	if at < 0 {
		return false
	}
	switch why.Cause {
	case event.DisruptionBudget, event.MultipleBudgets:
		v.follow(topic{kind: event.Budgets, namespace: why.Object.Namespace})
		return holdOf(budgetsOf(v.s, leaving[at])) != unheld
	case event.NodeNotReady:
		return !v.node.Ready || leaving[at].Terminating
	case event.MovingSelf:
		_, free := v.otherNodeForOwnPod()
		return !free
	case event.Refused:
		return !v.reached(v.row.FailedDrain.At.Add(refusalLife))
	default:
		return true
	}
}

// refusalLife is how long a refused eviction holds a node back. No watch tells
// of a webhook that has recovered, and each try evicts the node's other pods.
const refusalLife = time.Hour
