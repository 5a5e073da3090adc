package wording

import (
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
)

// The functions in this file word a wait for a replica, when a chain has found the pod.

func replicaState(pod Situation) string {
	if pod.Code == event.Unschedulable {
		return fmt.Sprintf("the pod %s cannot be scheduled%s%s", pod.Object, Prefixed(" while rollbook has cordoned ", Names(pod.Nodes)), pod.detail())
	}
	return "the " + pod.usualAdvice().cause
}

// waitForReplica is the clause that follows replicaState.
func waitForReplica(s Situation) string {
	switch s.Code {
	case event.WorkloadLimit, event.ReplicasNotBack:
		return fmt.Sprintf("another drain would take %s past workloads.maxUnavailable (%d)", s.Workload(), s.Count) +
			If(s.Code == event.ReplicasNotBack, ", and that has lasted for "+setting("drain.timeout", s.Spec().Drain.Timeout))
	case event.Unschedulable:
		return "disruption budget " + s.Via + " waits for that pod"
	}
	return s.advice().cause
}

func replicaRemedy(waiter, pod Situation) string {
	see := "See: " + kubectl("describe", "pod", pod.Object)
	switch {
	case pod.Code == event.Unschedulable:
		return "Add a node, or make room on another. " + see
	case pod.Code == event.PodTerminating:
		return pod.usualAdvice().next
	case waiter.Code == event.ReplicasNotBack:
		return waiter.ifUpgrade("The upgrade may be the cause. ", "") + capitalized(waiter.rollBackOr()+"repair the pod. ") + see
	case waiter.Code == event.DisruptionBudget:
		return "A budget is never bypassed: it has room again once that pod is Ready. " + see
	}
	return "The " + If(waiter.Node == "", "next ") + "node starts when enough replicas are Ready again. " + see
}
