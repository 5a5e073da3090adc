package controller

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// logEvent logs the few events that a reader of the log must not miss. The journal has the rest.
func (c *controller) logEvent(view *state.State, e event.Event, head string) {
	switch b := e.Body.(type) {
	case *event.Lease, *event.Control, *event.GateAnswer, *event.WindowState:
		c.Log.Info(wording.Line(b))
	case *event.JournalGap, *event.ClockJumped, *event.Frozen, *event.EtcdRestored, *event.LoopLimit:
		c.Log.Warn(wording.Line(b))
	case *event.Reverted:
		if b.Count == event.MaxReverts {
			c.Log.Warn(wording.Line(b))
		}
	case *event.View:
		if !b.Kind.Required() {
			// This kind is optional. A rollout that needs it reports that in its own status.
			return
		}
		if b.Forbidden {
			c.Log.Warn(wording.MissingPermission(view.Process.User, event.ListAndWatch(b.Kind)))
		} else if !b.Synced {
			c.Log.Warn(wording.Line(b))
		}
	case *event.Rights:
		for _, right := range b.Missing {
			c.Log.Warn(wording.MissingPermission(view.Process.User, right.Permission()))
		}
	case *event.Run:
		c.Log.Info(wording.Line(b), "sequence", view.Sequence, "head", head)
	case *event.RolloutStatus:
		if b.From != "" || b.Since == e.Time {
			c.Log.Info(wording.Line(b))
		}
	case *event.Progress:
		if b.From != "" && (b.Phase == event.Cordoning || b.Phase == event.Held || b.Phase == event.Releasing || b.Phase == event.Failed) {
			c.Log.Info(wording.Line(b))
		}
	}
}
