package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/journal"
)

// RunReport is what an audit found in one finished run. It is stored in the run's summary, so every later release must read its JSON.
type RunReport struct {
	Run Run `json:"run"`
	// Last is the last event that was read.
	Last     Moment    `json:"last"`
	Checks   []Check   `json:"checks"`
	Findings []Finding `json:"findings"`
	// JournalFindings belong to no rollout, and fail the audit of every run. Checks does not count them.
	JournalFindings []Finding     `json:"journalFindings"`
	Gaps            []Gap         `json:"gaps"`
	Upgrades        []*Upgrade    `json:"upgrades"`
	MissedAfters    []MissedAfter `json:"missedAfters"`
}

// Validate returns an error for a report that no audit can have made.
func (r *RunReport) Validate() error {
	broken := slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Broken != 0 })
	if broken != (len(r.Findings) > 0) || slices.Contains(r.Upgrades, nil) {
		return errors.New("its audit is inconsistent")
	}
	return nil
}

// covers reports whether there is a report, and it was made after this event.
func (r *RunReport) covers(m Moment) bool { return r != nil && m.Sequence <= r.Last.Sequence }

// EachRun audits a journal that is not being written to, and calls visit once for each finished run that has events in it.
// A report is final if no later event can add to it. Those are handed over during the pass and then forgotten,
// so that memory does not grow with the number of runs. The others come at the journal's end.
func EachRun(ctx context.Context, j *journal.Journal, visit func(r *RunReport, final bool) error) error {
	a, reported := New(Scope{}), map[Scope]bool{}
	report := func(atEnd bool) error {
		a.commands.endBatch()
		atWork := a.runsWithClaims()
		for _, run := range a.runs() {
			// Until a rollout's next run begins, whatever rollbook does for it counts towards the last one.
			final := run.Run < a.rollouts[run.Rollout].run().Number && !atWork[run.scope()]
			if run.Outcome == "" || run.Gone || reported[run.scope()] || !final && !atEnd {
				continue
			}
			reported[run.scope()] = true
			if err := visit(a.takeRun(run), final); err != nil {
				return err
			}
		}
		return nil
	}
	runBegan := false
	err := a.read(ctx, j, func(e event.Event, endsBatch bool) error {
		if run, ok := e.Body.(*event.Run); ok && run.Outcome == "" {
			runBegan = true
		}
		if !runBegan || !endsBatch {
			return nil
		}
		runBegan = false
		return report(false)
	})
	if err != nil {
		return err
	}
	return report(true)
}

// runsWithClaims returns the runs that have a row whose node is still claimed.
func (a *Auditor) runsWithClaims() map[Scope]bool {
	runs := map[Scope]bool{}
	for _, n := range a.nodes {
		for _, attempt := range n.attempts {
			runs[attempt.scope()] = true
		}
	}
	return runs
}

// takeRun returns a run's report, and forgets its rows and findings.
func (a *Auditor) takeRun(run Run) *RunReport {
	of := run.scope()
	own := a.tally(of)
	report := &RunReport{
		Run: run, Last: a.now, Checks: own.counts(), Findings: own.findings, JournalFindings: a.tally(Scope{}).findings,
		Gaps: a.gaps.during(of, []Run{run}), Upgrades: a.rows(func(s Scope) bool { return s == of }),
		MissedAfters: slices.DeleteFunc(a.missed.list(), func(m MissedAfter) bool { return Scope{m.Rollout, m.Run} != of }),
	}
	delete(a.tallies, of)
	a.upgrades.list = slices.DeleteFunc(a.upgrades.list, func(r *row) bool { return r.scope() == of })
	return report
}
