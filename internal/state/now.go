package state

import "github.com/rollbook/rollbook/internal/event"

// ReadAt returns a frozen state as it is read at a later time. In a quiet cluster, the last event can be long ago.
func (s *State) ReadAt(now event.Time) *State {
	later := *s
	later.readAt = now
	return &later
}

// Now returns the time that was given to ReadAt, or else that of the last event. It is for readers: no decision may depend on it.
func (s *State) Now() event.Time { return max(s.Time, s.readAt) }
