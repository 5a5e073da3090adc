package wording

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// StoppedBy describes the control that keeps a rollout paused or aborted, or returns nothing if the journal does not have it.
func StoppedBy(s Situation) string {
	if c := stoppingControl(s); c != nil {
		return ControlText(c)
	}
	return ""
}

// stopReason quotes the reason that was given with that control.
func stopReason(s Situation) string {
	if c := stoppingControl(s); c != nil && c.Request.Reason != "" {
		return ` ("` + c.Request.Reason + `")`
	}
	return ""
}

// askedBy continues a cause with a sentence that names the person behind that control.
func askedBy(s Situation) string {
	if c := stoppingControl(s); c != nil && c.Request.ClaimedBy != "" {
		return ". That was asked for by " + Quote(c.Request.ClaimedBy) + " (as claimed)"
	}
	return ""
}

func stoppingControl(s Situation) *event.Control {
	r, verb := s.known().Rollout(s.Rollout), event.Pause
	if s.Code == event.RolloutAborted {
		verb = event.Abort
	}
	for _, c := range slices.Backward(s.known().Controls.Get("", s.Rollout)) {
		if r == nil || c.UID != r.UID || c.Request.Verb != verb || c.Ignored {
			continue
		}
		if r.Controls.PausedAgainSince(c.Request) {
			break
		}
		return c
	}
	return nil
}
