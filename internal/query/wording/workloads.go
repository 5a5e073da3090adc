package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// workloadAdvice covers the reasons for which what runs on a node keeps it from starting.
func workloadAdvice(s Situation) advice {
	switch s.Code {
	case event.WorkloadLimit:
		return advice{atWorkloadLimit(s), "The node starts when enough replicas are Ready again."}
	case event.ReplicasNotBack:
		return advice{
			atWorkloadLimit(s) + ", and that has lasted for " + setting("drain.timeout", s.Spec().Drain.Timeout),
			s.ifUpgrade("The upgrade may be the cause. Repair the pod, roll back, or", "Repair the pod, or") + " raise workloads.maxUnavailable. See: " + kubectl("describe", "pod", s.Object),
		}
	case event.AwaitingBudget:
		return advice{
			fmt.Sprintf("disruption budget %s has no room for pod %s yet", s.Via, s.Object),
			cmp.Or(If(s.Node == "", "The pod's node"), "The node") + " stays in service until it has. See: " + kubectl("describe", "pdb", event.Ref{Namespace: s.Object.Namespace, Name: s.Via}),
		}
	case event.Unschedulable:
		return advice{
			fmt.Sprintf("disruption budget %s waits for pod %s, which cannot be scheduled%s", s.Via, s.Object, s.detail()),
			"Add a node, make room on another, or loosen the budget.",
		}
	case event.NoRoom:
		return noRoom(s)
	case event.AsksNotToBeMoved:
		key, value, _ := strings.Cut(s.Via, "=")
		return advice{
			fmt.Sprintf("the drain would evict %s, in spite of the annotation %s", podList(s, "a pod"), s.Via),
			fmt.Sprintf("To let such pods finish first, set spec.waitFor.annotations: {%s: %q}", key, value),
		}
	case event.DaemonHoldsDevice:
		return advice{
			fmt.Sprintf("DaemonSet %s would keep %s through the upgrade, because a drain does not evict it", podList(s, "pod"), s.Via),
			"If it must let go first, add its DaemonSet to spec.daemonSets, or send it away with a label in spec.whileClaimed and wait for that with an Await rule in spec.drain.rules.",
		}
	}
	return advice{}
}

func atWorkloadLimit(s Situation) string {
	cause := fmt.Sprintf("another drain would take %s past workloads.maxUnavailable (%d)", s.Workload(), s.Count)
	switch pod := s.known().Pods.Get(s.Object.Namespace, s.Object.Name); {
	case s.Detail != "":
		return cause + ": pod " + s.Object.String() + " cannot be scheduled" + s.detail()
	case pod == nil:
		return cause + ", counting pod " + s.Object.String()
	case !pod.Serving():
		return cause + ": pod " + s.Object.String() + " is not Ready"
	case s.known().Progress.Get(s.Rollout, pod.Node) != nil && s.known().Progress.Get(s.Rollout, pod.Node).Claimed:
		return cause + ": pod " + s.Object.String() + " is about to be evicted"
	}
	return cause + ": an evicted one is not back"
}

func noRoom(s Situation) advice {
	cause := "the other nodes seem to have no room for " + podList(s, "an evicted pod")
	if s.Via == "" {
		return advice{cause, "An evicted pod would be Pending until its node is back. To avoid that, add a node first."}
	}
	return advice{
		cause + ", so disruption budget " + s.Via + " would not let the drain finish",
		"Each node would be tried once, and the rollout would then stall. Add a node first, or loosen the budget.",
	}
}

// gangAdvice covers the nodes that start together.
func gangAdvice(s Situation) advice {
	namespace, label := event.Gang(s.Via).Split()
	gang := "the nodes with " + label
	if namespace != "" {
		gang = "the nodes that run the pods with " + label + " in namespace " + namespace
	}
	switch limit := s.Limit(); s.Code {
	case event.AwaitingGang:
		return advice{cause: fmt.Sprintf("%s are drained together, and node %s is not ready for that", gang, s.Object.Name)}
	case event.GangBlocked:
		return advice{
			fmt.Sprintf("%s start together, and node %s cannot start%s", gang, s.Object.Name, If(s.Cause != "", " ("+string(s.Cause)+")")),
			"Free that node, or skip it so that the others go without it. See: rollbook why " + shellQuote(s.Object.Name),
		}
	case event.GangNeedsRoom:
		return advice{cause: fmt.Sprintf("%s start together, and %s (%d) has no room for %d yet", gang, limit.Field, limit.Nodes, s.Count)}
	case event.GangTooLarge:
		if limit == event.ControlPlaneLimit {
			return advice{
				fmt.Sprintf("%s start together, which makes %d, but a control-plane node among them has to go alone", gang, s.Count),
				"Move the pods off that node, or skip it for now.",
			}
		}
		return advice{
			fmt.Sprintf("%s start together, which makes %d, but %s is %d", gang, s.Count, limit.Field, limit.Nodes),
			"Raise that limit, wait for the job to end, or take the label out of " + If(namespace != "", "workloads.together.") + If(namespace == "", "topology."),
		}
	}
	return advice{}
}

// emptyDirChoices lists the ways past a pod's emptyDir that are narrower than drain.deleteEmptyDirData. A job's emptyDir is often just its /dev/shm.
func emptyDirChoices(s Situation) string {
	isJob := func(ref event.Ref) bool {
		pod := s.known().Pods.Get(ref.Namespace, ref.Name)
		return pod != nil && pod.Owner != "" && !pod.Owner.HasReplicas()
	}
	return If(isJob(s.Object) || slices.ContainsFunc(s.Pods, isJob), "To let a job finish first, select its pods with spec.waitFor. ") +
		fmt.Sprintf("To evict only such pods, add a rule to spec.drain.rules, such as {namespaces: [%s], action: Force}. ", s.Object.Namespace)
}
