package projector

import (
	"iter"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Restate yields a snapshot of s: events that rebuild s when they are applied to a new state. They
// all have the sequence and time of s.
func Restate(s *state.State) iter.Seq[event.Event] {
	return func(yield func(event.Event) bool) {
		more := true
		restate(s, func(b event.Body) {
			more = more && yield(event.Event{Sequence: s.Sequence, Time: s.Time, Body: b})
		})
	}
}

func restate(s *state.State, emit func(event.Body)) {
	process := s.Process
	emit(&process)
	emit(&event.Lease{Held: s.Leading})
	emit(&event.Rights{Missing: s.Missing})
	if server := s.Server; server.Version != "" {
		emit(&server)
	}
	if s.OwnPlacement != nil {
		emit(s.OwnPlacement)
	}
	for _, view := range s.Views {
		if view.Kind != "" {
			emit(&view)
		}
	}
	for _, kind := range event.Kinds {
		for o := range s.Objects(kind) {
			emit(o)
		}
	}
	for runs := range s.Runs.All() {
		for _, run := range runs {
			emit(run)
		}
	}
	for controls := range s.Controls.All() {
		for _, control := range controls {
			emit(control)
		}
	}
	for windowState := range s.WindowStates.All() {
		emit(windowState)
	}
	for answer := range s.GateAnswers.All() {
		emit(answer)
	}
	for status := range s.RolloutStatuses.All() {
		emit(status)
	}
	for progress := range s.Progress.All() {
		emit(progress)
	}
	for o := range s.Commands() {
		emit(o.Command)
		if o.Result != nil {
			emit(o.Result)
		}
	}
	emit(&event.Checkpoint{Steady: s.Steady})
}
