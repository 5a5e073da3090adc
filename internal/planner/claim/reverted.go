package claim

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// skipRevertedMarks returns the marks to write in place of to, given what other controllers keep undoing. If
// that is nothing for now, notBefore is when to try again. The rollouts that need such a mark are stalled meanwhile.
func skipRevertedMarks(s *state.State, from, to event.Marks) (write event.Marks, notBefore event.Steady) {
	// An optional mark that is given up gets no patch of its own, except to take away the taints that are left.
	needed := to
	if taint := s.Reverted(event.MarkOutdatedTaint); taint.LimitReached() {
		to.Outdated, needed.Outdated = false, taint.PutBack && from.Outdated
	}
	if s.Reverted(event.MarkStateLabel).LimitReached() {
		needed.State = from.State
	}
	if needed.Equal(from) {
		return from, 0
	}
	// A stalled rollout still has to release its nodes, so these two are slowed down and not stopped.
	for _, mark := range []event.Mark{event.MarkClaim, event.MarkKeepOffTaint} {
		if r := s.Reverted(mark); r.LimitReached() && slices.Contains(from.Diff(to), mark) && s.Steady < r.At.Add(event.RevertWindow) {
			return from, r.At.Add(event.RevertWindow)
		}
	}
	return to, 0
}
