package query

import (
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/explain"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// explainer asks the planner which pods and nodes are behind the reasons in one rollout.
type explainer struct {
	state   *state.State
	name    string
	reasons *explain.Explainer
	// queueCauses keeps the sentence for each reason of the queue, since thousands of nodes have the same.
	queueCauses map[event.Reason]string
}

func newExplainer(s *state.State, rollout string) explainer {
	return explainer{s, rollout, explain.New(s, rollout), map[event.Reason]string{}}
}

func (e explainer) ofRollout() wording.Chain { return e.told(e.reasons.RolloutChain()) }

func (e explainer) ofNode(p *event.Progress) wording.Chain { return e.told(e.reasons.NodeChain(p)) }

// notes returns things that are useful to know about a node, although it is not waiting for them.
func (e explainer) notes(p *event.Progress) (all []string) {
	s, work := e.state, "upgrade"
	if wording.HoldsNodes(s, e.name) {
		work = "hold"
	}
	if stay, here := e.reasons.OwnPod(p); here && p.Phase != event.Current {
		all = append(all, printable.Text(fmt.Sprintf("rollbook's own pod %s %s.", s.Process.Self, ownPodNote(s.OwnPlacement, stay, work))))
	}
	if p.BrokenBefore && work == "upgrade" && (p.Claimed || p.Phase == event.Pending || p.Phase == event.Current) {
		all = append(all, "The node was not healthy before its upgrade. It is upgraded after the healthy nodes, and does not keep them back if it fails.")
	}
	if p.Phase == event.Failed && !p.Failed {
		all = append(all, "The node is skipped, so it is not repaired, and does not count against maxFailed.")
	}
	for _, j := range s.JobsOn(p.Node) {
		if j.Rollout.Name == p.Rollout && j.Ended != 0 && !j.Deleting && j.UID != p.Reason.Object.UID {
			all = append(all, wording.JobKept(j, job.KeptFor))
		}
	}
	return append(all, e.revertedNotes()...)
}

func ownPodNote(placement *event.OwnPlacement, stay drain.OwnPod, work string) string {
	stays := "stays on the node through its " + work + ": "
	switch {
	case stay == drain.OwnPodMoves:
		return "has to leave the node before its " + work + ", and goes on from another"
	case stay == drain.OwnPodNotDrained:
		return stays + "this rollout's drain does not cover it"
	case stay == drain.OwnPodFitsNowhere:
		return stays + "it and its volume fit no other node that is in service"
	case placement == nil:
		return stays + "it is not known where else it could run"
	}
	return stays + wording.Quote(placement.Problem)
}
