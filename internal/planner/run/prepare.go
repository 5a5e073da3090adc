package run

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// maxFirstFailures is how many nodes may fail their preparation, with no success, before the target itself is blamed.
const maxFirstFailures = 3

// PreparedFor returns the digest for which a node was last prepared with success.
func (r *Tracker) PreparedFor(s *state.State) string {
	return cmp.Or(r.preparedFor, r.lastStatus(s).PreparedFor)
}

// PreparationWorks reports whether some node has been prepared for the present target.
func (r *Tracker) PreparationWorks(s *state.State) bool {
	return r.PreparedFor(s) == r.PreparationDigest()
}

// StopsPreparing reports whether the first nodes have all failed, so that no more are tried.
func (r *Tracker) StopsPreparing(s *state.State) bool {
	return r.Counts(s).PrepareFailed >= maxFirstFailures && !r.PreparationWorks(s)
}

// preparationStall returns why no node will be prepared until a person acts.
func (f *facts) preparationStall() event.Reason {
	if f.n.Moving > 0 || f.n.Preparing > 0 {
		return event.NoReason
	}
	onlyFailuresLeft := !f.HasNodes && f.n.Blocked == f.n.PrepareFailed
	return cmp.Or(f.n.first.prepareRefusal, event.When(f.StopsPreparing(f.s) || onlyFailuresLeft, f.n.first.prepareFailure))
}
