package audit

import (
	"cmp"
	"maps"
	"slices"
)

// Report returns what has been found in the events. Call it at the end of a batch.
func (a *Auditor) Report() *Report { return a.assemble(nil) }

// assemble builds the report. Each run that has a summary is taken from that, and the others from the events.
func (a *Auditor) assemble(summaries map[Scope]*RunReport) *Report {
	a.commands.endBatch()
	r := &Report{
		Scope: a.scope, First: a.first, Last: a.now, Rollouts: slices.Sorted(maps.Keys(a.rollouts)),
		Checks: slices.Clone(allChecks), Findings: []Finding{}, Runs: a.runs(),
	}
	var fromEvents []Run
	var earlier []*RunReport
	for i, run := range r.Runs {
		if summary := summaries[run.scope()]; summary != nil {
			r.Runs[i], earlier = summary.Run, append(earlier, summary)
		} else {
			fromEvents = append(fromEvents, run)
		}
	}
	r.Gaps = a.gaps.during(a.scope, fromEvents)
	r.Upgrades = a.rows(func(of Scope) bool { return a.scope.includes(of.Rollout, of.Run) && summaries[of] == nil })
	r.MissedAfters = slices.DeleteFunc(a.missed.list(), func(m MissedAfter) bool { return summaries[Scope{m.Rollout, m.Run}].covers(m.Moment) })
	for of, t := range a.tallies {
		if summaries[of] == nil {
			r.addTally(t.counts(), t.findings)
			continue
		}
		for _, f := range t.findings {
			if !summaries[of].covers(f.Moment) {
				r.addFinding(f)
			}
		}
	}
	for _, summary := range earlier {
		r.addSummary(summary, a.dropped)
	}
	r.sort()
	r.Findings = r.Findings[:min(len(r.Findings), maxFindings)]
	r.Passed = !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Broken > 0 })
	return r
}

// runs returns the runs in the scope, by rollout and number.
func (a *Auditor) runs() []Run {
	runs := []Run{}
	for _, name := range slices.Sorted(maps.Keys(a.rollouts)) {
		r := a.rollouts[name]
		for _, run := range r.runs {
			if gone := run.Number <= r.endedInSnapshot; a.scope.includes(name, run.Number) {
				runs = append(runs, Run{
					Rollout: name, Run: run.Number, Target: run.Target.Name, Started: run.Started, Ended: run.Ended, Outcome: run.Outcome,
					Gone: gone, Partial: !gone && run.Number <= r.begunInSnapshot,
				})
			}
		}
	}
	return runs
}

// rows returns the rows of the runs that are wanted.
func (a *Auditor) rows(wanted func(Scope) bool) []*Upgrade {
	rows := []*Upgrade{}
	for _, r := range a.upgrades.list {
		// A claim that was made for an earlier target, and that this run has not touched, has its row in an earlier run's summary.
		listedEarlier := !r.hasTarget && r.Evictions == 0 && a.summaries[Scope{r.Rollout, r.Run - 1}] != nil
		if wanted(r.scope()) && !listedEarlier {
			u := r.Upgrade
			u.AskedBy, u.AskedReason = a.upgrades.requester(r)
			rows = append(rows, &u)
		}
	}
	return rows
}

func (r *Report) addTally(checks []Check, findings []Finding) {
	for _, c := range checks {
		if at := slices.IndexFunc(r.Checks, func(own Check) bool { return own.Promise == c.Promise }); at >= 0 {
			r.Checks[at].Checked += c.Checked
			r.Checks[at].Broken += c.Broken
		} else {
			r.Checks = append(r.Checks, c)
		}
	}
	r.Findings = append(r.Findings, findings...)
}

func (r *Report) addFinding(f Finding) {
	r.addTally([]Check{{Promise: f.Promise, Checked: 1, Broken: 1}}, []Finding{f})
}

// addSummary adds a run from its summary. dropped is the last event that the audit could not read.
func (r *Report) addSummary(summary *RunReport, dropped Moment) {
	r.addTally(summary.Checks, summary.Findings)
	r.Upgrades = append(r.Upgrades, summary.Upgrades...)
	r.MissedAfters = append(r.MissedAfters, summary.MissedAfters...)
	// Several summaries, and the events, can have the same gap or the same finding about the journal.
	for _, f := range summary.JournalFindings {
		if f.Sequence <= dropped.Sequence && !slices.Contains(r.Findings, f) {
			r.addFinding(f)
		}
	}
	for _, gap := range summary.Gaps {
		if !slices.ContainsFunc(r.Gaps, gap.isSame) {
			r.Gaps = append(r.Gaps, gap)
		}
	}
}

// isSame reports whether two gaps are one, seen at different times. In the meantime it may have ended, and retention may have dropped more.
func (g Gap) isSame(other Gap) bool {
	return g == other || g.Kind == other.Kind && g.From == other.From && (g.Kind == Retention || g.To.Sequence == 0 || other.To.Sequence == 0)
}

// sort gives the lists an order that does not depend on which runs are from summaries.
func (r *Report) sort() {
	slices.SortStableFunc(r.Findings, func(x, y Finding) int {
		return cmp.Or(cmp.Compare(x.Sequence, y.Sequence), cmp.Compare(x.Rollout, y.Rollout), cmp.Compare(x.Run, y.Run))
	})
	slices.SortStableFunc(r.Upgrades, func(x, y *Upgrade) int {
		return cmp.Or(cmp.Compare(x.Started, y.Started), cmp.Compare(x.Sequence, y.Sequence), cmp.Compare(x.Rollout, y.Rollout), cmp.Compare(x.Run, y.Run))
	})
	slices.SortStableFunc(r.MissedAfters, func(x, y MissedAfter) int { return cmp.Compare(x.Sequence, y.Sequence) })
	slices.SortStableFunc(r.Gaps, func(x, y Gap) int {
		// Retention's gap comes first, and one that has not ended comes last.
		return cmp.Or(oneIf(y.Kind == Retention)-oneIf(x.Kind == Retention), oneIf(x.To.Sequence == 0)-oneIf(y.To.Sequence == 0), cmp.Compare(x.To.Sequence, y.To.Sequence))
	})
}
