package query

import (
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// explainer asks the planner which pods and nodes are behind the reasons in one rollout.
type explainer struct {
	state   *state.State
	name    string
	reasons *planner.Explainer
}

func newExplainer(s *state.State, rollout string) explainer {
	return explainer{s, rollout, planner.Explain(s, rollout)}
}

func (e explainer) ofRollout() wording.Situation {
	x := e.reasons.Rollout()
	return wording.Situation{Reason: x.Reason, Rollout: e.name, Pods: x.Pods, Nodes: x.Nodes, State: e.state}
}

func (e explainer) ofNode(p *event.Progress) wording.Situation {
	x := e.reasons.Node(p)
	return wording.Situation{Reason: x.Reason, Rollout: e.name, Node: p.Node, Phase: p.Phase, Pods: x.Pods, Nodes: x.Nodes, State: e.state}
}

// notes returns things that are useful to know about a node, although it is not waiting for them.
func (e explainer) notes(p *event.Progress) (all []string) {
	s := e.state
	if stay, here := e.reasons.OwnPod(p); here && p.Phase != event.Current {
		all = append(all, printable.Text(fmt.Sprintf("rollbook's own pod %s %s.", s.Process.Self, ownPodNote(s.OwnPlacement, stay))))
	}
	for _, job := range s.JobsOn(p.Node) {
		if job.Rollout.Name == p.Rollout && job.Ended != 0 && !job.Deleting && job.UID != p.Reason.Object.UID {
			all = append(all, wording.JobKept(job, planner.JobKeptFor))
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
	return stays + wording.Quote(placement.Problem)
}
