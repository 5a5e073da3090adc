package query

import (
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/state"
)

// notes returns what is worth knowing of a node in a rollout, though it waits for none of it.
func notes(s *state.State, e *planner.Explainer, p *event.Progress) (all []string) {
	if stay, here := e.OwnPod(p); here && p.Phase != event.Current {
		all = append(all, Plain(fmt.Sprintf("rollbook's own pod %s %s.", s.Process.Self, ownPodNote(s.OwnPlacement, stay))))
	}
	for _, job := range s.JobsOn(p.Node) {
		if job.Rollout.Name == p.Rollout && job.Ended != 0 && !job.Deleting && job.UID != p.Reason.Object.UID {
			outcome := when(job.Succeeded, "succeeded") + when(!job.Succeeded, "failed")
			all = append(all, Plain(fmt.Sprintf("Job %s %s, and is kept for up to %s. %s",
				job.Ref, outcome, span(planner.JobKeptFor), situation{Reason: event.Reason{Object: job.Ref}}.seeJob())))
		}
	}
	return all
}

func ownPodNote(placement *event.OwnPlacement, stay planner.Stay) string {
	const stays = "stays on the node through its upgrade: "
	switch {
	case stay == planner.Moves:
		return "has to leave the node before its upgrade, and goes on from another"
	case stay == planner.NotDrained:
		return stays + "this rollout's drain does not cover it"
	case stay == planner.NoOtherNode:
		return stays + "it and its volume fit no other node that is in service"
	case placement == nil:
		return stays + "it is not known where else it could run"
	}
	return stays + quoted(placement.Problem)
}
