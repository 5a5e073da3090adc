package query

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// wordStep words what an empty node waits for until it is verified.
func wordStep(s situation) advice {
	switch s.Code {
	case event.AnotherRollout:
		return advice{"rollout " + s.Via + " is upgrading the node", "This one goes on after it. See: kubectl describe noderollout " + shellWord(s.Via)}
	case event.Confirming:
		return advice{cause: "reading the node from the API server before it is upgraded" + after("; last time: ", quoted(s.Detail))}
	case event.Replacing:
		return advice{cause: "taking the step that upgrades the node"}
	case event.Refused:
		return advice{
			"the API server refused to " + request(s.RefusedAction(), s.Object) + s.detail(),
			"The request is tried again. Check rollbook's permissions and the cluster's admission policies.",
		}
	case event.AwaitingPod:
		return advice{cause: fmt.Sprintf("waiting for DaemonSet %s to create its pod", s.Object)}
	case event.SuccessorRefused:
		return advice{
			fmt.Sprintf("DaemonSet %s cannot create its pod%s", s.Object, s.detail()),
			"Fix the template, or the quota or policy that refuses it. See: " + kubectl("describe", "daemonset", s.Object),
		}
	case event.PodNotReady:
		return s.notReady("pod")
	case event.PodFailed:
		return advice{fmt.Sprintf("pod %s has ended%s", s.Object, s.detail()), "See: " + kubectl("describe", "pod", s.Object)}
	case event.MinReady:
		return advice{cause: "the new pod is Ready, and must stay so for " + setting("minReady", s.spec().MinReady)}
	case event.NoValidator:
		next := "Check validation.pods, and that the validator's DaemonSet covers the node."
		if pods := s.spec().Validation; pods != nil {
			next += fmt.Sprintf(" See: kubectl -n %s get pods -o wide -l %s", shellWord(pods.Namespace), shellWord(selectorText(pods.Selector)))
		}
		return advice{"no pod on the node matches validation.pods", next}
	case event.ValidatorStale:
		cause := fmt.Sprintf("validation pod %s has been Ready since before the upgrade, which proves nothing", s.Object)
		if s.Via == "" {
			return advice{cause, "No controller would recreate it, so rollbook does not restart it: replace it yourself."}
		}
		return advice{cause, "It is restarted once."}
	case event.ValidatorPending:
		return s.notReady("validation pod")
	}
	return advice{}
}

func (s situation) notReady(kind string) advice {
	return advice{
		fmt.Sprintf("%s %s is not Ready%s", kind, s.Object, s.detail()),
		when(s.Detail != "" || s.phase == event.Failed, "See: "+kubectl("describe", "pod", s.Object)),
	}
}

// wordEnd words how a node's turn ended.
func wordEnd(s situation) advice {
	switch s.Code {
	case event.CrashLoop:
		return advice{
			fmt.Sprintf("pod %s has restarted %s and is not Ready%s", s.Object, Count(s.Count, "time"), s.detail()),
			"See: " + kubectl("logs", "--all-containers", s.Object),
		}
	case event.ImagePullFailed:
		return advice{fmt.Sprintf("pod %s cannot pull its image%s", s.Object, s.detail()), "Check the image's name and tag, and the pull secret."}
	case event.ReadyTimeout:
		blocker := s.underlying()
		return advice{"the node was not healthy within " + setting("readyTimeout", s.spec().ReadyTimeout) + after(": ", blocker.cause), blocker.next}
	case event.Adopted:
		return s.adopted()
	case event.Verified:
		return advice{cause: "the node is verified on the target"}
	case event.AlreadyCurrent:
		return advice{cause: "the node is already on the target"}
	case event.NotSelected:
		return advice{cause: "the rollout no longer selects the node"}
	case event.ModeChanged:
		return advice{cause: "the rollout's mode changed before the node was upgraded"}
	case event.NodeGone:
		return advice{cause: "the node no longer exists"}
	case event.Abandoned:
		return advice{
			fmt.Sprintf("rollout %s was deleted while the node was failed%s, so the node keeps its claim and its cordon", s.rollout, s.causeCode()),
			"A new NodeRollout of the same kind adopts and repairs it. To return it to service as it is: " +
				"kubectl uncordon " + s.nodeWord(),
		}
	}
	return advice{}
}

// adopted adds what is plainly wrong now, since the claim keeps only the code of the failure.
func (s situation) adopted() advice {
	a := advice{cause: "the claim on the node records an earlier failure" + s.causeCode()}
	if now, unwell := s.unwell(); unwell {
		own := now.advice()
		a.cause, a.next = a.cause+", and now "+own.cause, own.next
	}
	return a
}

// unwell returns the situation of a node that is NotReady, or has a pod of the target's DaemonSets that is not Ready.
func (s situation) unwell() (situation, bool) {
	if s.state == nil {
		return s, false
	}
	node, standing := s.state.Node(s.node), s.state.RolloutStatus(s.rollout)
	if node == nil || standing == nil {
		return s, false
	}
	if !node.Ready {
		s.Reason = event.Reason{Code: event.NodeNotReady}
		return s, true
	}
	for _, pod := range s.state.PodsOn(s.node) {
		if !pod.Ready && slices.ContainsFunc(standing.Target.DaemonSets, func(set event.TargetSet) bool { return set.UID == pod.DaemonSet }) {
			s.Reason = event.Reason{Code: event.PodNotReady, Object: pod.Ref, Detail: pod.Problem}
			return s, true
		}
	}
	return s, false
}

func (s situation) causeCode() string { return when(s.Cause != "", " ("+string(s.Cause)+")") }

// request says what a command asks for, after "to".
func request(action event.Action, object event.Ref) string {
	switch action {
	case event.PatchNode:
		return "patch " + cmp.Or(after("node ", object.Name), "the node")
	case event.Evict:
		return "evict pod " + object.String()
	case event.Confirm:
		return "read the node, its pods and their DaemonSets"
	case event.DeletePod:
		return "delete pod " + object.String()
	case event.CreateJob:
		return "create Job " + object.String()
	case event.ResumeJob:
		return "start Job " + object.String()
	case event.DeleteJob:
		return "delete Job " + object.String()
	case event.CheckJobs:
		return "try the rollout's Jobs in a dry run"
	case event.CheckGates:
		return "check the gates"
	case event.AddFinalizer:
		return "add the finalizer to rollout " + object.Name
	case event.RemoveFinalizer:
		return "remove the finalizer from rollout " + object.Name
	}
	return "carry out " + string(action) + after(" on ", object.String())
}
