package wording

import (
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// upgradeAdvice covers the reasons of a drained node until it is verified.
func upgradeAdvice(s Situation) advice {
	switch s.Code {
	case event.AnotherRollout:
		if hasFailedIn(s.known().Node(s.Node), s.Via) {
			return advice{
				"the node has failed in rollout " + s.Via + ", whose step is still running there",
				"This one goes on when that step ends. If it hangs, delete its Job or, for an agent, set the node's " + v1alpha1.UpgradeStatus + " to failed.",
			}
		}
		return advice{"rollout " + s.Via + " is upgrading the node", "This one goes on after it. See: kubectl describe noderollout " + shellQuote(s.Via)}
	case event.Confirming:
		return advice{cause: "reading the node from the API server " + s.ifUpgrade("before it is upgraded", "to confirm that it can go on") + Prefixed("; last time: ", Quote(s.Detail))}
	case event.Replacing:
		return advice{cause: s.ifUpgrade("taking the step that upgrades the node", "taking the rollout's step on the node")}
	case event.Refused:
		return advice{
			"the API server refused to " + describeRequest(s.RefusedAction(), s.Object) + s.detail(),
			"The request is tried again. Check rollbook's permissions and the cluster's admission policies.",
		}
	case event.AwaitingPod:
		return advice{cause: fmt.Sprintf("waiting for DaemonSet %s to create its pod", s.Object)}
	case event.SuccessorRefused:
		return advice{
			fmt.Sprintf("DaemonSet %s cannot create its pod%s", s.Object, s.detail()),
			"Fix " + s.ifUpgrade("the template", "the DaemonSet") + ", or the quota or policy that refuses it. See: " + kubectl("describe", "daemonset", s.Object),
		}
	case event.PodNotReady:
		return notReady(s, "pod")
	case event.PodFailed:
		return advice{fmt.Sprintf("pod %s has ended%s", s.Object, s.detail()), "See: " + kubectl("describe", "pod", s.Object)}
	case event.MinReady:
		return advice{cause: s.ifUpgrade("the new pod is Ready", "the node is healthy") + ", and must stay so for " + setting("minReady", s.Spec().MinReady)}
	case event.NoValidator:
		next := "Check validation.pods, and that the validator's DaemonSet covers the node."
		if pods := s.Spec().Validation; pods != nil {
			next += fmt.Sprintf(" See: kubectl -n %s get pods -o wide -l %s", shellQuote(pods.Namespace), shellQuote(selectorText(pods.Selector)))
		}
		return advice{"no pod on the node matches validation.pods", next}
	case event.ValidatorStale:
		cause := fmt.Sprintf("validation pod %s has been Ready since before %s, which proves nothing", s.Object, s.ifUpgrade("the upgrade", "the work on the node"))
		if s.Via == "" {
			return advice{cause, "No controller would recreate it, so rollbook does not restart it: replace it yourself."}
		}
		return advice{cause, "It is restarted once."}
	case event.ValidatorPending:
		return notReady(s, "validation pod")
	}
	return advice{}
}

// hasFailedIn reads the claim, which also knows of deleted rollouts. The node may be nil.
func hasFailedIn(n *event.Node, rollout string) bool {
	return n != nil && slices.ContainsFunc(n.Marks.Claim.AllHolders(), func(h event.Holder) bool { return h.Rollout == rollout && h.State == event.StateFailed })
}

func notReady(s Situation, kind string) advice {
	return advice{
		fmt.Sprintf("%s %s is not Ready%s", kind, s.Object, s.detail()),
		If(s.Detail != "" || s.Phase == event.Failed, "See: "+kubectl("describe", "pod", s.Object)),
	}
}
