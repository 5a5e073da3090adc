package projector

import (
	"iter"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Restate yields events that, applied to a new state, give s. They are a
// snapshot, and all carry the sequence and time of s.
func Restate(s *state.State) iter.Seq[event.Event] {
	return func(yield func(event.Event) bool) {
		more := true
		restate(s, func(b event.Body) {
			more = more && yield(event.Event{Sequence: s.Sequence, Time: s.Time, Body: b})
		})
	}
}

func restate(s *state.State, say func(event.Body)) {
	process := s.Process
	say(&process)
	say(&event.Lease{Held: s.Leading})
	say(&event.Rights{Missing: s.Missing})
	if server := s.Server; server.Version != "" {
		say(&server)
	}
	if s.OwnPlacement != nil {
		say(s.OwnPlacement)
	}
	for _, view := range s.Views {
		if view.Kind != "" {
			say(&view)
		}
	}
	for _, kind := range event.Kinds {
		for o := range s.Objects(kind) {
			say(o)
		}
	}
	for runs := range s.Runs.All() {
		for _, run := range runs {
			say(run)
		}
	}
	for controls := range s.Controls.All() {
		for _, control := range controls {
			say(control)
		}
	}
	for opening := range s.WindowStates.All() {
		say(opening)
	}
	for answer := range s.GateAnswers.All() {
		say(answer)
	}
	for standing := range s.RolloutStatuses.All() {
		say(standing)
	}
	for progress := range s.Progress.All() {
		say(progress)
	}
	for o := range s.Commands() {
		say(o.Command)
		if o.Result != nil {
			say(o.Result)
		}
	}
	say(&event.Checkpoint{Steady: s.Steady})
}
