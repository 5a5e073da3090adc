package wording

import (
	"fmt"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// deferredAdvice covers the reasons for which a node is Deferred.
func deferredAdvice(s Situation) advice {
	switch s.Code {
	case event.Skipped:
		return skipped(s)
	case event.NodeNotReady:
		return advice{
			"the node is NotReady" + If(s.Object.Namespace != "", ", and pod "+s.Object.String()+" is stuck on it"),
			"It goes on once the node is Ready; nothing is force-deleted. See: kubectl describe node " + nodeArgument(s),
		}
	case event.Cordoned:
		if s.Rollout == "" {
			return advice{"someone else cordoned the node", s.unlessStepRuns(s.Node, "If they no longer need the cordon: kubectl uncordon "+nodeArgument(s))}
		}
		return advice{
			"someone else cordoned the node",
			s.unlessStepRuns(s.Node, If(s.Spec().Mode != event.Observe, "Set cordonedNodes: Upgrade to upgrade it under their cordon. ")+
				"To lift the cordon: kubectl uncordon "+nodeArgument(s)),
		}
	case event.BeingRemoved:
		return advice{"the node is being deleted, or an autoscaler is about to remove it", "It is taken up again if it stays."}
	case event.Orphaned:
		return advice{
			fmt.Sprintf("pod %s belongs to no DaemonSet, and is replaced only on request", s.Object),
			"Set orphans: Replace on its group, or ask for this node: " + requestUpgradeCommand(s),
		}
	case event.NoSuccessor:
		if s.Via != "" {
			return advice{
				fmt.Sprintf("no new pod would follow %s, because the DaemonSet does not tolerate the node's taint %s", s.Object, s.Via),
				"Add the toleration to its template, or remove the taint.",
			}
		}
		return advice{
			fmt.Sprintf("no new pod would follow %s, because no selected DaemonSet places one on the node", s.Object),
			"Create the DaemonSet, or check its nodeSelector and affinity against the node's labels.",
		}
	case event.ClaimUnreadable:
		return advice{
			"the node's annotation " + v1alpha1.Claim + " is not a claim that this rollbook can read",
			fmt.Sprintf("Check that no upgrade is under way there, then remove it: kubectl annotate node %s %s-", nodeArgument(s), v1alpha1.Claim),
		}
	case event.BrokenBefore:
		return advice{
			"the node was not healthy before its upgrade, and more nodes have failed than maxFailed allows" + Prefixed(": ", Names(s.Nodes)),
			"The healthy nodes go on. To try this one too, repair or skip the failed nodes, or raise maxFailed.",
		}
	case event.StaleSentinel:
		return advice{
			"the file that asks for a reboot is older than the node's last boot, so a reboot has not cleared it",
			"The node is left alone. Remove the file on the node, or touch it to ask again.",
		}
	case event.JoinedLate:
		return advice{"the node joined after the target was set, and is not waited for", "rollbook wait --strict waits for it too."}
	}
	return advice{}
}

func skipped(s Situation) advice {
	if node := s.known().Node(s.Node); node != nil && !node.Marks.Skip {
		for _, driver := range s.Spec().Nvidia {
			if node.Marks.Nvidia[driver].Skip {
				label := fmt.Sprintf("nvidia.com/%s-driver-upgrade.skip", driver)
				return advice{"the node is labelled " + label, fmt.Sprintf("To include it: kubectl label node %s %s-", nodeArgument(s), label)}
			}
		}
	}
	return advice{
		"the node is marked to be skipped",
		fmt.Sprintf("To include it, remove the label or annotation: kubectl label node %[1]s %[2]s- && kubectl annotate node %[1]s %[2]s-", nodeArgument(s), v1alpha1.Skip),
	}
}

// pendingAdvice covers the reasons for which an outdated node has not been started.
func pendingAdvice(s Situation) advice {
	switch s.Code {
	case event.Queued:
		return advice{cause: "the node waits for its turn"}
	case event.ReplacedOutOfTurn:
		return advice{
			fmt.Sprintf("Kubernetes replaced the node's pod before its drain, and %s is not ready there", s.Object),
			"The node is first in line for a drain.",
		}
	case event.SafeLoad:
		return advice{"the driver waits for a drained node before it loads", "The node is first in line for a drain."}
	case event.NotDrained:
		if s.Node == "" {
			return advice{
				"the outdated nodes still run workloads" + Prefixed(": ", Names(s.Nodes)),
				"Mode WhenDrained never evicts. Each is upgraded once someone empties it: kubectl drain NODE --ignore-daemonsets",
			}
		}
		return advice{
			"the node still runs " + podList(s, "pods that a drain would remove"),
			"Mode WhenDrained never evicts. It is upgraded once someone empties it: kubectl drain " + nodeArgument(s) + " --ignore-daemonsets",
		}
	case event.WaitingForPods:
		next := "The wait has no end unless waitFor.timeout is set."
		if wait := s.Spec().WaitFor; wait != nil && wait.Timeout != 0 {
			next = "The wait ends at " + setting("waitFor.timeout", wait.Timeout) + "."
		}
		return advice{"waiting for " + podList(s, "the pods of waitFor") + " to finish" + Prefixed(" on ", Names(s.Nodes)), next}
	case event.EmptyDir:
		return advice{
			fmt.Sprintf("pod %s has an emptyDir volume, whose data an eviction would delete", s.Object),
			emptyDirChoices(s) + "To permit it for every pod, set drain.deleteEmptyDirData: " + patchSpecCommand(s, `"drain":{"deleteEmptyDirData":true}`),
		}
	case event.NoController:
		return advice{
			fmt.Sprintf("pod %s has no controller, so nothing would recreate it after an eviction", s.Object),
			"Remove the pod, or permit its eviction with drain.force: " + patchSpecCommand(s, `"drain":{"force":true}`),
		}
	case event.ClaimRefused:
		return advice{
			"the API server refused to let rollbook claim the node" + s.detail(),
			"Other nodes go on. This one is tried again once a dry run of the claim passes.",
		}
	case event.AwaitingRollout:
		return awaitingRollout(s)
	}
	return advice{}
}

func awaitingRollout(s Situation) advice {
	a := advice{cause: "Kubernetes has not yet replaced pod " + s.Object.String()}
	pod := s.known().Pods.Get(s.Object.Namespace, s.Object.Name)
	for set := range s.known().DaemonSets.In(s.Object.Namespace) {
		if pod != nil && set.UID == pod.DaemonSet && set.OnDelete {
			a.next = fmt.Sprintf("DaemonSet %s is OnDelete, so that happens only once the pod is deleted, by hand or by a NodeRollout in another mode than Observe.", set.Ref)
		}
	}
	return a
}
