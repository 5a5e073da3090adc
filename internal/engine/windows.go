package engine

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/window"
)

// windowCache has each rollout's window state, by the rollout's name, so that it is not computed again in every Step.
type windowCache map[string]cachedWindow

type cachedWindow struct {
	// rollout and from are the spec and the time that the state was computed for.
	rollout *event.Rollout
	from    event.Time
	window  event.WindowState
}

// updateWindows records an event for each rollout whose maintenance windows have opened or closed.
// It returns the time until the next such change, or 0 if there is none.
func (e *Engine) updateWindows(wall event.Time) (next time.Duration) {
	if !e.state.Synced() {
		return 0
	}
	var cache windowCache
	var changed []*event.WindowState
	for r := range e.state.Rollouts.All() {
		if len(r.Spec.Windows) == 0 {
			continue
		}
		cached := e.windows[r.Name]
		// Compute the state again if the rollout changed, the clock went back, or the cached state has run out.
		if cached.rollout != r || wall < cached.from || cached.window.Until != 0 && wall >= cached.window.Until {
			open, until := window.At(r.Spec.Windows, wall.UTC())
			cached = cachedWindow{r, wall, event.WindowState{Rollout: r.Ref, Open: open, Until: event.TimeOf(until)}}
		}
		if cache == nil {
			cache = windowCache{}
		}
		cache[r.Name] = cached
		if stored := e.state.WindowState(r.Ref); stored == nil || *stored != cached.window {
			changed = append(changed, &cached.window)
		}
		if left := cached.window.Until.UTC().Sub(wall.UTC()); left > 0 && (next == 0 || left < next) {
			next = left
		}
	}
	e.windows = cache
	for _, fact := range changed {
		e.observe(0, fact)
	}
	return next
}
