package projector

import (
	"iter"
	"slices"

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
		emitAll(s.Objects(kind), emit)
	}
	for runs := range s.Runs.All() {
		emitAll(slices.Values(runs), emit)
	}
	for controls := range s.Controls.All() {
		emitAll(slices.Values(controls), emit)
	}
	emitAll(s.Summaries.All(), emit)
	emitAll(s.WindowStates.All(), emit)
	emitAll(s.FreezeStates.All(), emit)
	emitAll(s.GateAnswers.All(), emit)
	emitAll(s.Reverts.All(), emit)
	emitAll(s.Disruptions.All(), emit)
	emitAll(s.RolloutStatuses.All(), emit)
	emitAll(s.Progress.All(), emit)
	for o := range s.Commands() {
		emit(o.Command)
		if o.Result != nil {
			emit(o.Result)
		}
	}
	emit(&event.Checkpoint{Steady: s.Steady})
}

func emitAll[B event.Body](bodies iter.Seq[B], emit func(event.Body)) {
	for b := range bodies {
		emit(b)
	}
}
