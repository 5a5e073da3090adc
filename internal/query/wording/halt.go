package wording

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
)

// afterFailure says how a rollout gets past a failed node, from the safest way to the boldest. failed is the
// node's situation, or the zero one if it is not known.
func afterFailure(waiter, failed Situation) string {
	s := waiter
	if failed.Node != "" {
		s = failed
	}
	next := capitalized(s.rollBackOr() + "fix the template; a node that heals by itself stops counting.")
	switch row := s.known().Progress.Get(s.Rollout, failed.Node); {
	case s.Spec().Mode == event.Observe:
		return next
	case failed.Code.DrainGaveUp() || failed.Code == event.AfterHookTimeout:
		return failed.advice().next
	case s.Spec().Version != nil && failed.Node != "":
		return "On " + failed.Node + ", " + nextAttempt(failed)
	case s.Spec().Version != nil || s.holdsNodes():
		next = "Repair the failed nodes; one that heals by itself" + If(s.holdsNodes(), " or is held again") + " stops counting."
	case row != nil && row.BrokenBefore:
		next = "Node " + failed.Node + " was not healthy before its upgrade either, so look at the node before you blame the template."
	}
	if waiter.Code == event.MaxFailed || waiter.Code == event.BrokenBefore {
		return next + If(failed.Node != "", " If the node was at fault, fix it and run "+retryCommand(failed)+".") + " To go on in spite of the failure, raise maxFailed."
	}
	return next + If(failed.Node != "", s.ifUpgrade(" To try a node again: ", " To verify a node anew: ")+retryCommand(failed))
}

// rollBackOr begins a choice with rollback, where that would help. It is empty for a target without an earlier revision,
// and for a node whose trouble came with an earlier target than the present one.
func (s Situation) rollBackOr() string {
	status := cmp.Or(s.known().RolloutStatus(s.Rollout), &event.RolloutStatus{})
	if n := s.known().Node(s.Node); n != nil {
		if holder := n.Marks.Claim.Holder(status.UID); holder != nil && holder.Target != "" && holder.Target != status.Digest {
			return ""
		}
	}
	for _, set := range status.Target.DaemonSets {
		for revision := range s.known().Revisions.In(set.Namespace) {
			if revision.DaemonSet == set.UID && revision.Hash != set.Revision {
				return "go back with " + controlCommand(s, event.Rollback) + ", or "
			}
		}
	}
	return ""
}
