package query

import (
	"fmt"
	"strings"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// wordDeferral words why a node is passed over.
func wordDeferral(s situation) advice {
	switch s.Code {
	case event.Skipped:
		return s.skipped()
	case event.NodeNotReady:
		return advice{
			"the node is NotReady" + when(s.Object.Namespace != "", ", and pod "+s.Object.String()+" is stuck on it"),
			"It goes on once the node is Ready; nothing is force-deleted. See: kubectl describe node " + s.nodeWord(),
		}
	case event.Cordoned:
		return advice{
			"someone else cordoned the node",
			when(s.spec().Mode != event.Observe, "Set cordonedNodes: Upgrade to upgrade it under their cordon. ") +
				"To lift the cordon: kubectl uncordon " + s.nodeWord(),
		}
	case event.BeingRemoved:
		return advice{"the node is being deleted, or an autoscaler is about to remove it", "It is taken up again if it stays."}
	case event.Orphaned:
		return advice{
			fmt.Sprintf("pod %s belongs to no DaemonSet, and is replaced only on request", s.Object),
			"Set orphans: Replace on its group, or ask for this node: " + s.requestUpgrade(),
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
			fmt.Sprintf("Check that no upgrade is under way there, then remove it: kubectl annotate node %s %s-", s.nodeWord(), v1alpha1.Claim),
		}
	case event.JoinedLate:
		return advice{"the node joined after the target was set, and is not waited for", "rollbook wait --strict waits for it too."}
	}
	return advice{}
}

func (s situation) skipped() advice {
	if s.state != nil {
		if node := s.state.Node(s.node); node != nil && !node.Marks.Skip {
			for _, driver := range s.spec().Nvidia {
				if node.Marks.Nvidia[driver].Skip {
					label := fmt.Sprintf("nvidia.com/%s-driver-upgrade.skip", driver)
					return advice{"the node is labelled " + label, fmt.Sprintf("To include it: kubectl label node %s %s-", s.nodeWord(), label)}
				}
			}
		}
	}
	return advice{
		"the node is marked to be skipped",
		fmt.Sprintf("To include it, remove the label or annotation: kubectl label node %[1]s %[2]s- && kubectl annotate node %[1]s %[2]s-", s.nodeWord(), v1alpha1.Skip),
	}
}

// wordQueue words why an outdated node has not been started.
func wordQueue(s situation) advice {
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
		if s.node == "" {
			return advice{
				"the outdated nodes still run workloads" + after(": ", Names(s.nodes)),
				"Mode WhenDrained never evicts. Each is upgraded once someone empties it: kubectl drain NODE --ignore-daemonsets",
			}
		}
		return advice{
			"the node still runs " + s.podList("pods that a drain would remove"),
			"Mode WhenDrained never evicts. It is upgraded once someone empties it: kubectl drain " + s.nodeWord() + " --ignore-daemonsets",
		}
	case event.WaitingForPods:
		next := "The wait has no end unless waitFor.timeout is set."
		if wait := s.spec().WaitFor; wait != nil && wait.Timeout != 0 {
			next = "The wait ends at " + setting("waitFor.timeout", wait.Timeout) + "."
		}
		return advice{"waiting for " + s.podList("the pods of waitFor") + " to finish" + after(" on ", Names(s.nodes)), next}
	case event.EmptyDir:
		return advice{
			fmt.Sprintf("pod %s has an emptyDir volume, whose data an eviction would delete", s.Object),
			"Move the pod, or permit that with drain.deleteEmptyDirData: " + s.patchSpec(`"drain":{"deleteEmptyDirData":true}`),
		}
	case event.NoController:
		return advice{
			fmt.Sprintf("pod %s has no controller, so nothing would recreate it after an eviction", s.Object),
			"Remove the pod, or permit its eviction with drain.force: " + s.patchSpec(`"drain":{"force":true}`),
		}
	case event.AwaitingRollout:
		return s.awaitingRollout()
	}
	return advice{}
}

func (s situation) awaitingRollout() advice {
	a := advice{cause: "Kubernetes has not yet replaced pod " + s.Object.String()}
	if s.state == nil {
		return a
	}
	pod := s.state.Pods.Get(s.Object.Namespace, s.Object.Name)
	for set := range s.state.DaemonSets.In(s.Object.Namespace) {
		if pod != nil && set.UID == pod.DaemonSet && set.OnDelete {
			a.next = fmt.Sprintf("DaemonSet %s is OnDelete, so that happens only once the pod is deleted, by hand or by a NodeRollout in another mode than Observe.", set.Ref)
		}
	}
	return a
}

// wordDrain words what a node waits for from its claim until it is empty.
func wordDrain(s situation) advice {
	switch s.Code {
	case event.Claiming:
		return advice{cause: "claiming the node"}
	case event.Recordoning:
		return advice{
			fmt.Sprintf("someone lifted the cordon (%s so far), so the node is cordoned again", Count(s.Count, "time")),
			"To take it out of the rollout: kubectl label node " + s.nodeWord() + " " + v1alpha1.Skip + "=true",
		}
	case event.Evicting:
		return advice{cause: "evicting " + s.podList("pods")}
	case event.DisruptionBudget:
		return s.disruptionBudget()
	case event.MultipleBudgets:
		pdbs := s.PDBNames()
		return advice{
			fmt.Sprintf("pod %s is selected by more than one disruption budget%s, so Kubernetes refuses to evict it", s.Object, when(len(pdbs) > 0, " ("+strings.Join(pdbs, ", ")+")")),
			"Narrow their selectors until one is left. See: kubectl -n " + shellWord(s.Object.Namespace) + " describe pdb",
		}
	case event.PodReturns:
		return advice{
			fmt.Sprintf("pod %s is back on the cordoned node after %s of evictions", s.Object, Count(s.Count, "round")),
			"Take the nodeName or the toleration of node.kubernetes.io/unschedulable out of its template, or let it stay with drain.except.",
		}
	case event.PodTerminating:
		return advice{
			fmt.Sprintf("pod %s is still terminating", s.Object),
			"It is given its whole grace period, and a finalizer can hold it longer. See: " + kubectl("describe", "pod", s.Object),
		}
	case event.VolumeInUse:
		return advice{
			"volume " + quoted(s.Via) + " is still in use on the node, though its pod has left",
			"The kubelet reports an unmount within about 10 s. If this lasts, read the logs of the kubelet and of the volume's CSI driver on the node.",
		}
	case event.MovingSelf:
		if s.Via != "" {
			return advice{cause: fmt.Sprintf("rollbook's own pod %s leaves last, and waits until node %s is back in service before it moves", s.Object, s.Via)}
		}
		return advice{cause: fmt.Sprintf("rollbook's own pod %s leaves last, and goes on with the rollout from another node", s.Object)}
	case event.DrainTimeout:
		blocker := s.underlying()
		return advice{
			"the drain did not end within " + setting("drain.timeout", s.spec().Drain.Timeout) + after(": ", blocker.cause),
			"The node is tried again once that, the spec or the target changes" + when(s.Cause == event.Refused || s.Cause == event.VolumeInUse, ", or in an hour") + "." + after(" ", blocker.next),
		}
	case event.CordonContested:
		return advice{
			"someone kept lifting the node's cordon, so its drain was given up",
			"Find and stop what uncordons it. Then, to try the node again: " + s.requestUpgrade(),
		}
	}
	return advice{}
}

func (s situation) disruptionBudget() advice {
	a := advice{
		cause: fmt.Sprintf("disruption budget %s does not allow evicting pod %s", s.Via, s.Object),
		next:  "A budget is never bypassed: wait for it to have room, or loosen it.",
	}
	if s.state != nil {
		if budget := s.state.Budgets.Get(s.Object.Namespace, s.Via); budget != nil && budget.Tight {
			a.next = "The budget allows nothing even with all its pods healthy: add a replica or loosen it."
		}
	}
	a.next += " See: " + kubectl("describe", "pdb", event.Ref{Namespace: s.Object.Namespace, Name: s.Via})
	return a
}
