package impact

import (
	"fmt"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/internal/summary"
)

// fromSummary returns the impact in a run's summary, or nil if the run has none or the journal still has all its events.
func (r *Reader) fromSummary(s *state.State, span *client.Journal, run *event.Run) (*client.Impact, error) {
	fact := s.Summary(run.Rollout, run.Number)
	if fact == nil || !lacksBeginning(span, run) {
		return nil, nil
	}
	head, err := summary.ReadHead(r.journal, fact)
	if head == nil {
		return nil, err
	}
	impact := head.Impact
	impact.Summaries = []client.RunSummary{{RunID: client.RunID{Rollout: run.Rollout, Number: run.Number}, Made: head.Made.UTC()}}
	if impact.Open {
		impact.Open = false
		impact.Missing = append(impact.Missing, fmt.Sprintf("A node or a replica was not back yet when the summary of %s was made, and is counted up to then.", runNames([]*event.Run{run})))
	}
	return impact, nil
}
