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
		return advice{"the rollout is paused" + stopReason(s) + stillHeld(s) + askedBy(s), "To resume it: " + patchSpecCommand(s, `"paused":false`)}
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
			return advice{"new pods have failed" + s.nodeList(), afterFailure(s, Situation{})}
		}
		return advice{fmt.Sprintf("more nodes have failed than maxFailed (%d) allows%s", s.Count, s.nodeList()), afterFailure(s, Situation{})}
	case event.Quorum:
		return advice{
			fmt.Sprintf("control-plane node %s is out of service, and only one may be at a time", s.Object.Name),
			"The next goes on once it is Ready and uncordoned.",
		}
	case event.InProgress:
		return inProgress(s)
	case event.Repairing:
		return advice{cause: "failed nodes are being repaired" + Prefixed(": ", Names(s.Nodes))}
	case event.NodesBlocked:
		return advice{cmp.Or(nodesLeft(s), "every node that is left is blocked"+s.nodeList()), "The reason of each node says what frees it."}
	case event.NodesFailed:
		return advice{cmp.Or(nodesLeft(s), "only failed nodes are left"+s.nodeList()), afterFailure(s, Situation{})}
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

// nodesLeft counts the nodes that a stalled rollout has left, by what each waits for. It is empty if the reason's Nodes are all of them.
func nodesLeft(s Situation) string {
	var blocked, failed, awaiting, held []string
	others := s.known().RoutineCounts(s.Rollout).Queued
	for p := range s.known().Notable(s.Rollout) {
		switch {
		case p.Phase == event.Current || p.Phase == event.Deferred:
		case p.Phase == event.Failed:
			failed = append(failed, p.Node)
		case p.Phase == event.Held:
			held = append(held, p.Node)
		case p.Reason.Code.NeedsPerson():
			blocked = append(blocked, p.Node)
		case p.Reason.Code.AwaitsPods():
			awaiting = append(awaiting, p.Node)
		default:
			others++
		}
	}
	left := len(blocked) + len(failed) + len(awaiting) + len(held) + others
	if left <= len(s.Nodes) {
		return ""
	}
	var parts []string
	add := func(count int, one, several string, names []string) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, Plural(count, one, several))+If(len(names) > 0, " ("+Names(names)+")"))
		}
	}
	add(len(blocked), "is blocked", "are blocked", blocked)
	add(len(failed), "has failed", "have failed", failed)
	add(len(awaiting), "waits for pods to finish", "wait for pods to finish", nil)
	add(len(held), "is held", "are held", nil)
	add(others, "waits for its turn", "wait for their turn", nil)
	return fmt.Sprintf("of the %s left, %s", Count(left, "node"), Names(parts))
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
