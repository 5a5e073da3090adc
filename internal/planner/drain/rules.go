package drain

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// criticalOrder is the order of a critical pod that no rule matches. Other pods may need it while they shut down.
const criticalOrder = 100

// ruleFor returns the first of drain.rules that matches the pod, or the default.
func ruleFor(v *node.View, pod *event.Pod) event.DrainRule {
	for _, rule := range v.Rollout.Spec.Drain.Rules {
		if (pod.DaemonSet == "" || rule.Action == event.DrainAwait) && rule.Matches(pod) {
			return rule
		}
	}
	rule := event.DrainRule{Action: event.DrainEvict}
	if pod.Critical && (v.Holder == nil || v.Holder.Rules >= event.WorkloadRules) {
		rule.Order = criticalOrder
	}
	return rule
}

// GoesByItself reports whether an Await rule matches the pod, so that a drain waits for it and does not evict it.
func GoesByItself(v *node.View, pod *event.Pod) bool {
	return ruleFor(v, pod).Action == event.DrainAwait
}

// ToEvict returns the leaving pods that the drain has yet to evict.
func ToEvict(v *node.View) []*event.Pod {
	return slices.DeleteFunc(Leaving(v), func(pod *event.Pod) bool { return pod.Terminating || GoesByItself(v, pod) })
}

// lowestOrder returns those of the pods that go first.
func lowestOrder(v *node.View, pods []*event.Pod) (first []*event.Pod) {
	var lowest int
	for _, pod := range pods {
		if order := ruleFor(v, pod).Order; first == nil || order < lowest {
			first, lowest = []*event.Pod{pod}, order
		} else if order == lowest {
			first = append(first, pod)
		}
	}
	return first
}

// Unevictable returns why evicting the pod would lose something that the rollout does not allow to be lost.
func Unevictable(v *node.View, pod *event.Pod) event.Reason {
	switch barePod, emptyDir := mayLose(v, pod); {
	case pod.Terminating || ruleFor(v, pod).Action != event.DrainEvict:
	case pod.Controller == "" && !barePod:
		return event.NoController.About(pod.Ref)
	case pod.EmptyDir && !emptyDir:
		return event.EmptyDir.About(pod.Ref)
	}
	return event.NoReason
}

// cannotLeave returns why the pod will stay until a person acts. It need not watch the PodDisruptionBudgets,
// because the planner visits a pod's node whenever one of them changes in a way that matters here.
func cannotLeave(v *node.View, pod *event.Pod) event.Reason {
	if why := Unevictable(v, pod); why != event.NoReason || pod.Terminating || !pod.Ready || GoesByItself(v, pod) {
		return why
	}
	if pdbs := PDBsOf(v.State, pod); pdbs.Protection() == ProtectedForGood && !pdbs.MayBeOperatorManaged(pod) {
		return event.BlockedByPDBs(pod.Ref, pdbs)
	}
	return event.NoReason
}
