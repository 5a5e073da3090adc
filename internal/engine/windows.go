package engine

import (
	"cmp"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/window"
)

// updateWindows records an event for each rollout whose maintenance windows have opened or closed.
// It returns the time until the next such change, or 0 if there is none.
func (e *Engine) updateWindows(wall event.Time) (next time.Duration) {
	if !e.state.Synced() {
		return 0
	}
	for r := range e.state.Rollouts.All() {
		if len(r.Spec.Windows) == 0 {
			continue
		}
		open, until := window.At(r.Spec.Windows, wall.UTC())
		now := event.WindowState{Rollout: r.Ref, Open: open, Until: event.TimeOf(until)}
		if stored := e.state.WindowState(r.Ref); stored == nil || *stored != now {
			e.observe(0, &now)
		}
		if left := until.Sub(wall.UTC()); left > 0 && (next == 0 || left < next) {
			next = left
		}
	}
	return next
}

// updateFreezes is updateWindows for the NodeBudgets' change freezes.
func (e *Engine) updateFreezes(wall event.Time) (next time.Duration) {
	if !e.state.Synced() {
		return 0
	}
	for b := range e.state.NodeBudgets.All() {
		now := b.FreezeAt(wall)
		if stored := cmp.Or(e.state.FreezeStates.Get("", b.Name), &event.FreezeState{Budget: b.Ref}); *stored != now {
			e.observe(0, &now)
		}
		if now.Until != 0 {
			next = sooner(next, now.Until.UTC().Sub(wall.UTC()))
		}
	}
	return next
}
