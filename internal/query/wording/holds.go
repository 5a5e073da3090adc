package wording

import (
	"cmp"
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
)

// holdAdvice covers the nodes that a maintenance rollout holds.
func holdAdvice(s Situation) advice {
	endRequest := kubectl("delete", string(event.NodeMaintenances), s.Object)
	switch s.Code {
	case event.OnHold:
		return advice{"the node is drained and held" + s.detail(), "It may be powered off. To have it verified and uncordoned: rollbook release " + nodeArgument(s)}
	case event.HeldForRequest:
		return advice{
			fmt.Sprintf("the node is held for %s, which has not finished with NodeMaintenance %s", s.Via, s.Object),
			"It stays out until they have. See: " + kubectl("describe", string(event.NodeMaintenances), s.Object),
		}
	case event.RequestorFailed:
		return advice{
			fmt.Sprintf("%s reports a failure in NodeMaintenance %s%s%s", s.Via, s.Object, s.detail(), Prefixed("; still held: ", Names(s.Nodes))),
			"The node stays out until the request is deleted. Repair it, and then, unless the requestor does so itself: " + endRequest,
		}
	case event.NodesHeld:
		return advice{"only held nodes are left" + s.nodeList(), "Each returns once it is released and verified."}
	case event.InMaintenance:
		return advice{"the node is out for maintenance under rollout " + s.Via, "It is taken up once it has been released."}
	case event.OwnPodCannotLeave:
		return advice{
			fmt.Sprintf("rollbook's own pod %s cannot leave the node, and nothing could release the node once it was powered off", s.Object),
			"Let the pod and its volume fit another node, or drain this one by hand. To take the hold back: rollbook release " + nodeArgument(s),
		}
	case event.KindNotServed:
		return advice{
			"the cluster lacks the CRD " + s.Via,
			"Install it with the chart's nodeMaintenance.enabled, or set spec.maintenance.nodeMaintenance to false.",
		}
	}
	return advice{}
}

// stillHeld names the held nodes of a rollout that a person has stopped.
func stillHeld(s Situation) string {
	return If(s.Node == "", Prefixed("; still held: ", Names(s.Nodes)))
}

func abandonedHold(s Situation) advice {
	return advice{
		fmt.Sprintf("rollout %s was deleted while %s was held, so the node keeps its claim and its cordon%s", s.Rollout, cmp.Or(Prefixed("node ", s.Node), "the node"), whoseCordon(s)),
		s.unlessStepRuns(s.Node, "A new NodeRollout with spec.maintenance takes the hold over. To return the node to service unverified: kubectl uncordon "+nodeArgument(s)),
	}
}
