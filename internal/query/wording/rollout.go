package wording

import (
	"cmp"
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
)

// deferredShown is larger than namesShown, because the message of a Complete
// rollout is the last one that names its Deferred nodes.
const deferredShown = 10

// rolloutAdvice covers what a rollout waits for. A queued node that waits for the same thing gets the same text.
func rolloutAdvice(s Situation) advice {
	switch s.Code {
	case event.RolloutPaused:
		return advice{"the rollout is paused" + stopReason(s) + stillHeld(s), "To resume it: " + patchSpecCommand(s, `"paused":false`)}
	case event.RolloutDeleted:
		return advice{"the rollout is being deleted" + Prefixed(", and still has a claim on ", Names(s.Nodes)), "It goes once its unchanged nodes are released and the changed ones have finished or failed."}
	case event.TargetUnknown:
		return advice{
			"Kubernetes has not yet recorded the revision of " + cmp.Or(Prefixed("DaemonSet ", s.Object.String()), "a DaemonSet"),
			"If this lasts, check that kube-controller-manager runs.",
		}
	case event.NotSynced:
		return noCurrentView(s)
	case event.MaxParallel:
		return advice{
			fmt.Sprintf("maxParallel (%d) is reached%s", s.Count, Prefixed(" by ", Names(s.Nodes))),
			"The next node starts when one finishes, or when maxParallel is raised.",
		}
	case event.MaxUnavailable:
		return advice{
			fmt.Sprintf("maxUnavailable (%d) is used up%s", s.Count, Prefixed(" by ", Names(s.Nodes))),
			"The next node starts when one is back in service, or when maxUnavailable is raised.",
		}
	case event.MaxFailed:
		if s.Spec().Mode == event.Observe {
			return advice{"new pods have failed" + nodesWithFirstCause(s), afterFailure(s, "")}
		}
		return advice{fmt.Sprintf("more nodes have failed than maxFailed (%d) allows%s", s.Count, nodesWithFirstCause(s)), afterFailure(s, "raise maxFailed, or ")}
	case event.Quorum:
		return advice{
			fmt.Sprintf("control-plane node %s is claimed or down, and only one may be at a time", s.Object.Name),
			"The next goes on once it is Ready and uncordoned.",
		}
	case event.InProgress:
		return inProgress(s)
	case event.Repairing:
		return advice{cause: "failed nodes are being repaired" + Prefixed(": ", Names(s.Nodes))}
	case event.NodesBlocked:
		a := advice{cause: "every node that is left is blocked" + nodesWithFirstCause(s), next: "The reason of each node says what frees it."}
		if first, ok := s.firstNode(); ok {
			a.next = cmp.Or(first.advice().next, a.next)
		}
		return a
	case event.NodesFailed:
		return advice{"only failed nodes are left" + nodesWithFirstCause(s), afterFailure(s, "")}
	case event.UpToDate:
		return advice{cause: upToDate(s)}
	}
	return advice{}
}

// inProgress also names the nodes whose pod Kubernetes has not replaced yet,
// because in mode Observe those take most of the time.
func inProgress(s Situation) advice {
	a := advice{cause: s.ifUpgrade("the upgrade", "work") + " is under way" + Prefixed(" on ", Names(s.Nodes))}
	if s.State == nil || s.Spec().Mode != event.Observe {
		return a
	}
	var outdated []string
	for p := range s.State.Notable(s.Rollout) {
		if p.Reason.Code != event.AwaitingRollout {
			continue
		}
		if outdated = append(outdated, p.Node); len(outdated) == 1 {
			a.next = awaitingRollout(Situation{Reason: p.Reason, State: s.State}).next
		}
	}
	a.cause += Prefixed("; Kubernetes has yet to replace the pod on ", Names(outdated))
	return a
}

// nodesWithFirstCause lists the nodes. In a rollout's message it also says what is wrong on the first one.
func nodesWithFirstCause(s Situation) string {
	names := Prefixed(": ", Names(s.Nodes))
	if first, ok := s.firstNode(); ok && s.Node == "" {
		names += Prefixed(". On "+first.Node+", ", first.advice().cause)
	}
	return names
}

func upToDate(s Situation) string {
	if s.State == nil {
		return "the rollout has nothing left to do"
	}
	routine := s.State.RoutineCounts(s.Rollout)
	selected := routine.Current + routine.Queued
	var deferred []string
	for p := range s.State.Notable(s.Rollout) {
		selected++
		if p.Phase == event.Deferred {
			deferred = append(deferred, fmt.Sprintf("%s (%s)", p.Node, p.Reason.Code))
		}
	}
	switch current := selected - len(deferred); {
	case selected == 0:
		return "no node is selected, so there is nothing to upgrade"
	case s.onDemand():
		controls := cmp.Or(s.State.RolloutStatus(s.Rollout), &event.RolloutStatus{}).Controls
		return "no node is waiting for a reboot" + Prefixed(fmt.Sprintf("; %d %s Deferred: ", len(deferred), Plural(len(deferred), "is", "are")), listNames(deferred, deferredShown)) +
			If(controls.Abort != "" && controls.ExpiredAbort == "", "; the rollout stays aborted until a resume")
	case len(deferred) > 0:
		return fmt.Sprintf("%d of %s %s on the target; %d %s Deferred: %s", current, Count(selected, "node"), Plural(current, "is", "are"),
			len(deferred), Plural(len(deferred), "is", "are"), listNames(deferred, deferredShown))
	case selected == 1:
		return "the one selected node is on the target"
	}
	return fmt.Sprintf("all %d nodes are on the target", selected)
}
