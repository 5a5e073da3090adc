package query

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/state"
)

// Notice words a decision for a Kubernetes Event. s is a state from after the
// decision, and adds to the words only as far as the decision still stands in it.
func Notice(s *state.State, decision event.Body) string {
	switch d := decision.(type) {
	case *event.Run:
		text := sentence(runLine(d))
		if now := Standing(s, d.Rollout); d.Outcome == event.RunComplete && now != nil && now.Run == d.Number && now.Phase == event.Complete {
			text += " " + situation{Reason: event.Reason{Code: event.UpToDate}, rollout: d.Rollout, state: s}.message()
		}
		return Plain(text)
	case *event.RolloutStatus:
		if now := Standing(s, d.Rollout); now != nil && now.Reason == d.Reason {
			return explained(s, d.Rollout, planner.Explain(s, d.Rollout).Rollout()).message()
		}
		return situation{Reason: d.Reason, rollout: d.Rollout, state: s}.message()
	case *event.Control:
		return "Heard " + ControlText(d) + "."
	case *event.NodeLeft:
		return situation{Reason: d.Reason, rollout: d.Rollout, node: d.Node, state: s}.message()
	case *event.Progress:
		return Plain(progressNotice(s, d))
	}
	return Line(decision)
}

func progressNotice(s *state.State, p *event.Progress) string {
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
	why := situation{Reason: p.Reason, rollout: p.Rollout, node: p.Node, phase: p.Phase, state: s}
	return "Node " + p.Node + " in rollout " + p.Rollout + ": " + why.message()
}
