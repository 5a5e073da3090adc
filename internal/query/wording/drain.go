package wording

import (
	"fmt"
	"strings"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// drainAdvice covers the reasons of a node from its claim until it is drained.
func drainAdvice(s Situation) advice {
	switch s.Code {
	case event.Claiming:
		return advice{cause: "claiming the node"}
	case event.Recordoning:
		return advice{
			fmt.Sprintf("someone lifted the cordon (%s so far), so the node is cordoned again", Count(s.Count, "time")),
			"To take it out of the rollout: kubectl label node " + nodeArgument(s) + " " + v1alpha1.Skip + "=true",
		}
	case event.Evicting:
		return advice{cause: "evicting " + podList(s, "pods")}
	case event.DisruptionBudget:
		return blockedByPDB(s)
	case event.MultipleBudgets:
		pdbs := s.PDBNames()
		return advice{
			fmt.Sprintf("pod %s is selected by more than one disruption budget%s, so Kubernetes refuses to evict it", s.Object, If(len(pdbs) > 0, " ("+strings.Join(pdbs, ", ")+")")),
			"Narrow their selectors until one is left. See: kubectl -n " + shellQuote(s.Object.Namespace) + " describe pdb",
		}
	case event.DrainDelay:
		return advice{cause: "the first eviction waits for " + setting("drain.delay", s.Spec().Drain.Delay) + " after the cordon"}
	case event.PodMustLeave:
		return advice{
			fmt.Sprintf("an Await rule in drain.rules waits for %s to go by itself", podList(s, "pod "+s.Object.String())),
			"rollbook does not evict it. See: " + kubectl("describe", "pod", s.Object),
		}
	case event.PodReturns:
		return advice{
			fmt.Sprintf("pod %s is back on the cordoned node after %s of evictions", s.Object, Count(s.Count, "round")),
			"Take the nodeName or the toleration of node.kubernetes.io/unschedulable out of its template, or let it stay with drain.except.",
		}
	case event.PodTerminating:
		return advice{
			fmt.Sprintf("pod %s is still terminating", s.Object),
			"It is given its whole grace period, and a finalizer can keep it longer. See: " + kubectl("describe", "pod", s.Object),
		}
	case event.VolumeInUse:
		return advice{
			"volume " + Quote(s.Via) + " is still in use on the node, though its pod has left",
			"The kubelet reports an unmount within about 10 s. If this lasts, read the logs of the kubelet and of the volume's CSI driver on the node.",
		}
	case event.MovingSelf:
		if s.Via != "" {
			return advice{cause: fmt.Sprintf("rollbook's own pod %s leaves last, and waits until node %s is back in service before it moves", s.Object, s.Via)}
		}
		return advice{cause: fmt.Sprintf("rollbook's own pod %s leaves last, and goes on with the rollout from another node", s.Object)}
	case event.DrainTimeout:
		return drainTimedOut(s)
	case event.CordonContested:
		return advice{
			"someone kept lifting the node's cordon, so its drain was given up",
			"Find and stop what uncordons it. Then, to try the node again: " + requestUpgradeCommand(s),
		}
	}
	return advice{}
}

func drainTimedOut(s Situation) advice {
	if slow := s.SlowWorkload(); slow.Owner != "" {
		return advice{
			fmt.Sprintf("on a later try, the drain did not end %s: pod %s of %s was still terminating", drainLimit(s), s.Object, slow),
			"The node is tried again once that pod is gone, and either the node has no pod of that workload or an hour has passed. " +
				"If these pods need longer to stop, give the drain more time.",
		}
	}
	blocker := s.causeAdvice()
	hourly := s.Cause == event.Refused || s.Cause == event.VolumeInUse || s.Cause == event.Unschedulable
	a := advice{
		"the drain did not end " + drainLimit(s) + Prefixed(": ", blocker.cause),
		"The node is tried again once " + s.ifUpgrade("that, the spec or the target", "that or the spec") + " changes" + If(hourly, ", or in an hour") + "." + Prefixed(" ", blocker.next),
	}
	// An operator may open its budget only for a cordoned node, so rollbook would never see a change.
	if pdb := s.known().Budgets.Get(s.Object.Namespace, s.Via); s.Cause == event.DisruptionBudget && pdb != nil && pdb.Owned && pdb.Allowed <= 0 {
		a.next = "The budget's owner did not open it for the cordon. Find out why, and then try the node again: " + requestUpgradeCommand(s)
	}
	return a
}

func blockedByPDB(s Situation) advice {
	a := advice{
		cause: fmt.Sprintf("disruption budget %s does not allow evicting pod %s", s.Via, s.Object),
		next:  "A budget is never bypassed: wait for it to have room, or loosen it.",
	}
	if pdb := s.known().Budgets.Get(s.Object.Namespace, s.Via); pdb != nil && pdb.NeverAllows {
		a.next = "The budget allows nothing even with all its pods healthy: add a replica or loosen it."
	}
	if pdb := s.known().Budgets.Get(s.Object.Namespace, s.Via); pdb != nil && pdb.Owned {
		a.next = "The budget has an owner, which may open it once the node is cordoned."
	}
	a.next += " See: " + kubectl("describe", "pdb", event.Ref{Namespace: s.Object.Namespace, Name: s.Via})
	return a
}
