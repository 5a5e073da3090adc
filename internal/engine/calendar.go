package engine

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/window"
)

// calendar remembers each rollout's opening, so that it is worked out once and not at every step.
type calendar map[string]dated

type dated struct {
	// rollout and from are the spec and the time that the opening was worked out for.
	rollout *event.Rollout
	from    event.Time
	opening event.WindowState
}

// readCalendar records each rollout's windows opening or closing, before anything is
// decided on them. It returns how long until the next does, or 0.
func (e *Engine) readCalendar(wall event.Time) (next time.Duration) {
	if !e.state.Synced() {
		return 0
	}
	var read calendar
	var news []*event.WindowState
	for r := range e.state.Rollouts.All() {
		if len(r.Spec.Windows) == 0 {
			continue
		}
		d := e.calendar[r.Name]
		if d.rollout != r || wall < d.from || d.opening.Until != 0 && wall >= d.opening.Until {
			open, until := window.At(r.Spec.Windows, wall.UTC())
			d = dated{r, wall, event.WindowState{Rollout: r.Ref, Open: open, Until: event.TimeOf(until)}}
		}
		if read == nil {
			read = calendar{}
		}
		read[r.Name] = d
		if held := e.state.WindowState(r.Ref); held == nil || *held != d.opening {
			news = append(news, &d.opening)
		}
		if left := d.opening.Until.UTC().Sub(wall.UTC()); left > 0 && (next == 0 || left < next) {
			next = left
		}
	}
	e.calendar = read
	for _, opening := range news {
		e.learn(0, opening)
	}
	return next
}
