package impact

import (
	"fmt"
	"slices"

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

// mayCountTwice reports whether the parts of a total have a workload or a blocker in common, and a run that
// comes from its summary overlapped another. A summary has lengths of time, and not when they were.
func mayCountTwice(total *client.Impact, parts []*client.Impact, runs []*event.Run) bool {
	rows := 0
	for _, part := range parts {
		rows += len(part.Workloads) + len(part.Blockers)
	}
	if rows == len(total.Workloads)+len(total.Blockers) {
		return false
	}
	summarized := map[client.RunID]bool{}
	for _, s := range total.Summaries {
		summarized[s.RunID] = true
	}
	return slices.ContainsFunc(runs, func(a *event.Run) bool {
		return summarized[idOf(a)] && slices.ContainsFunc(runs, func(b *event.Run) bool {
			return a != b && b.Started < a.Ended && (b.Outcome == "" || a.Started < b.Ended)
		})
	})
}
