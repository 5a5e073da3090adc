package query

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// Notice returns the message of the Kubernetes Event for a decision. s is a state from after the
// decision. If the decision is still current in s, the message also names or counts the nodes concerned.
func Notice(s *state.State, decision event.Body) string {
	text := wording.Notice(s, decision)
	switch d := decision.(type) {
	case *event.Run:
		if now := RolloutStatus(s, d.Rollout); d.Outcome == event.RunComplete && now != nil && now.Run == d.Number && now.Phase == event.Complete {
			return text + " " + wording.Situation{Reason: event.Reason{Code: event.UpToDate}, Rollout: d.Rollout, State: s}.Message()
		}
	case *event.RolloutStatus:
		if now := RolloutStatus(s, d.Rollout); now != nil && now.Reason == d.Reason {
			return newExplainer(s, d.Rollout).ofRollout().Message()
		}
	}
	return text
}
