package wording

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/state"
)

// Notice returns the message of the Kubernetes Event for a decision. s is a state from after the decision.
func Notice(s *state.State, decision event.Body) string {
	switch d := decision.(type) {
	case *event.Run:
		return printable.Text(sentence(runLine(d)))
	case *event.RolloutStatus:
		return Situation{Reason: d.Reason, Rollout: d.Rollout, State: s}.Message()
	case *event.Reverted:
		return RevertedNote(d)
	case *event.Control:
		return "Heard " + ControlText(d) + "."
	case *event.NodeLeft:
		return Situation{Reason: d.Reason, Rollout: d.Rollout, Node: d.Node, State: s}.Message()
	case *event.Progress:
		return printable.Text(progressNotice(s, d))
	}
	return Line(decision)
}

func progressNotice(s *state.State, p *event.Progress) string {
	why := Situation{Reason: p.Reason, Rollout: p.Rollout, Node: p.Node, Phase: p.Phase, State: s}
	ofReason := "Node " + p.Node + " in rollout " + p.Rollout + ": " + why.Message()
	if why.holdsNodes() {
		return cmp.Or(holdNotice(p), ofReason)
	}
	target := "its target"
	for _, run := range s.Runs.Get("", p.Rollout) {
		if run.Number == p.Run {
			target = targetText(run.Target)
		}
	}
	switch {
	case p.Reason.Code == event.Verified:
		return "Rollout " + p.Rollout + " verified node " + p.Node + " on " + target + "."
	case p.Phase.InFlight() && p.Phase != event.Releasing:
		return "Rollout " + p.Rollout + " is bringing node " + p.Node + " to " + target + "."
	}
	return ofReason
}
