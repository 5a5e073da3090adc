package state

import (
	"strconv"

	"github.com/rollbook/rollbook/internal/event"
)

// Summary returns the fact that names a run's summary, or nil if the run has none.
func (s *State) Summary(rollout string, run int) *event.Summary {
	return s.Summaries.Get(rollout, strconv.Itoa(run))
}

// PutSummary records that a run has a summary, or no longer.
func (s *State) PutSummary(fact *event.Summary) {
	if run := strconv.Itoa(fact.Run); fact.Digest == "" {
		s.Summaries.Delete(fact.Rollout, run)
	} else {
		s.Summaries.Set(fact.Rollout, run, fact)
	}
}
