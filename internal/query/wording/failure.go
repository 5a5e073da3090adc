package wording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// outcomeAdvice covers the reasons for which a node failed, was released or left the rollout.
func outcomeAdvice(s Situation) advice {
	switch s.Code {
	case event.CrashLoop:
		return advice{
			fmt.Sprintf("pod %s has restarted %s and is not Ready%s", s.Object, Count(s.Count, "time"), s.detail()),
			"See: " + kubectl("logs", "--all-containers", s.Object),
		}
	case event.ImagePullFailed:
		return advice{fmt.Sprintf("pod %s cannot pull its image%s", s.Object, s.detail()), "Check the image's name and tag, and the pull secret."}
	case event.ReadyTimeout:
		blocker := s.causeAdvice()
		return advice{"the node was not healthy within " + setting("readyTimeout", s.Spec().ReadyTimeout) + Prefixed(": ", blocker.cause), blocker.next}
	case event.Adopted:
		return adopted(s)
	case event.Verified:
		return advice{cause: "the node is verified" + s.ifUpgrade(" on the target", "")}
	case event.AlreadyCurrent:
		return advice{cause: s.ifUpgrade("the node is already on the target", "the node needs nothing more from the rollout")}
	case event.NotSelected:
		return advice{cause: "the rollout no longer selects the node"}
	case event.ModeChanged:
		return advice{cause: "the rollout's mode changed before the node was upgraded"}
	case event.NodeGone:
		return advice{cause: "the node no longer exists"}
	case event.Abandoned:
		if s.Cause == event.OnHold {
			return abandonedHold(s)
		}
		return advice{
			fmt.Sprintf("rollout %s was deleted while the node was failed%s, so the node keeps its claim and its cordon%s", s.Rollout, causeCode(s), whoseCordon(s)),
			s.unlessStepRuns(s.Node, "A new NodeRollout of the same kind adopts and repairs it. To return it to service as it is: kubectl uncordon "+nodeArgument(s)),
		}
	}
	return advice{}
}

func whoseCordon(s Situation) string {
	switch n := s.known().Node(s.Node); {
	case n == nil || n.Marks.Claim == nil:
		return ""
	case n.Marks.Claim.Cordon == event.CordonOurs:
		return ", which rollbook set for that rollout"
	}
	return ", which someone else set"
}

// adopted also says what is wrong with the node at present, because the claim has only the code of the failure.
func adopted(s Situation) advice {
	a := advice{cause: "the claim on the node records an earlier failure" + causeCode(s)}
	if now, found := s.CurrentProblem(); found {
		own := now.advice()
		a.cause, a.next = a.cause+", and now "+own.cause, own.next
	}
	return a
}

// CurrentProblem returns the situation with another reason: that the node is NotReady, or that a pod of
// the target's DaemonSets on it is not Ready. It returns false if neither is so.
func (s Situation) CurrentProblem() (Situation, bool) {
	node, status := s.known().Node(s.Node), s.known().RolloutStatus(s.Rollout)
	if node == nil || status == nil {
		return s, false
	}
	if !node.Ready {
		s.Reason = event.Reason{Code: event.NodeNotReady}
		return s, true
	}
	for _, pod := range s.State.PodsOn(s.Node) {
		if !pod.Ready && slices.ContainsFunc(status.Target.DaemonSets, func(set event.TargetSet) bool { return set.UID == pod.DaemonSet }) {
			s.Reason = event.Reason{Code: event.PodNotReady, Object: pod.Ref, Detail: pod.Problem}
			return s, true
		}
	}
	return s, false
}

func causeCode(s Situation) string { return If(s.Cause != "", " ("+string(s.Cause)+")") }

// withRepairAdvice combines first, the advice for the cause of a failure, with
// the ways in which a failed node gets back into service.
func withRepairAdvice(s Situation, first string) string {
	ways := "a fixed or reverted template repairs the node, and it is released if it heals by itself. To try it again: " + retryCommand(s)
	if s.Spec().Version != nil {
		ways = nextAttempt(s)
	}
	if s.holdsNodes() {
		ways = afterFailedHold(s)
	}
	if s.Spec().Mode == event.Observe {
		ways = "the failure ends when the template is fixed or reverted, or the pod heals by itself."
	}
	if first == "" || strings.HasSuffix(first, ".") {
		return strings.TrimSpace(first + " " + capitalized(ways))
	}
	if strings.HasSuffix(ways, ".") {
		return capitalized(ways) + " " + first
	}
	// first ends with a command. A semicolon ends that for a shell as well as for a reader.
	return first + "; " + ways
}

// nextAttempt says what happens next to a failed node in a node-version rollout.
func nextAttempt(s Situation) string {
	spec := s.Spec().Version
	now := "To try it now: " + retryCommand(s)
	if node := s.State.Node(s.Node); node != nil {
		if holder := node.Marks.Claim.Holder(s.State.Rollout(s.Rollout).UID); holder != nil && holder.Step != nil && !holder.Step.Task.Done {
			if !spec.OnDemand && !node.ControlPlane && holder.Step.Version != spec.Version {
				return "the node stays claimed, and gets the new version after the control plane. If this failure has halted the rollout, raise maxFailed to let the control plane go first."
			}
			if holder.Step.Attempt >= spec.MaxAttempts {
				return fmt.Sprintf("the node stays claimed, and maxAttempts (%d) is used up. To try it again: %s", spec.MaxAttempts, retryCommand(s))
			}
			return "the node stays claimed, and the step is tried again after " + setting("retryAfter", spec.RetryAfter) + ". " + now
		}
	}
	return "the node stays claimed, and is released if it heals by itself. To run its step again: " + retryCommand(s)
}
