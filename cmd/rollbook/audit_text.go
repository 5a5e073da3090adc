package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// maxAuditRows is how many rows of each list the text output shows.
const maxAuditRows = 50

func reportLines(r *audit.Report) []string {
	title := "Journal " + r.Journal + " holds no events"
	if r.First.Sequence != 0 {
		title = fmt.Sprintf("Journal %s, events %d to %d, %s to %s", r.Journal, r.First.Sequence, r.Last.Sequence, auditTime(r.First.Time), auditTime(r.Last.Time))
	}
	lines := []string{title, "Head " + r.Head, describeScope(r)}
	if sentences := describeEvidence(r.Runs); len(sentences) > 0 {
		lines = append(lines, "")
		for _, sentence := range sentences {
			lines = append(lines, asSentence(sentence))
		}
	}
	section := func(rows [][]string, total int) {
		lines = append(append(lines, ""), table(rows)...)
		if total > maxAuditRows {
			lines = append(lines, fmt.Sprintf("and %d more; see -o json", total-maxAuditRows))
		}
	}
	section(checkRows(r.Checks), len(r.Checks))
	verdict := "Passed: no promise was broken"
	if !r.Passed {
		verdict = "Failed: " + wording.Count(countBroken(r), "finding")
	} else if areAllGone(r.Runs) {
		verdict = "No run could be audited. The events that are left break no promise"
	}
	if len(r.MissedAfters) > 0 {
		rows := [][]string{{"AFTER NOT RUN", "SEQUENCE", "TIME", "WHY"}}
		for _, m := range r.MissedAfters[:min(len(r.MissedAfters), maxAuditRows)] {
			why := describeFinding(audit.Finding{Rollout: m.Rollout, Run: m.Run, Node: m.Node, Detail: missedCauses[m.Cause]})
			rows = append(rows, []string{m.Hook, strconv.FormatUint(m.Sequence, 10), auditTime(m.Time), why})
		}
		section(rows, len(r.MissedAfters))
	}
	if len(r.Gaps) > 0 {
		verdict += ", and the journal has " + wording.Count(len(r.Gaps), "gap")
		rows := [][]string{{"GAP", "EVENTS", "FROM", "FOR", "WHY"}}
		for _, g := range r.Gaps[:min(len(r.Gaps), maxAuditRows)] {
			rows = append(rows, gapCells(g))
		}
		section(rows, len(r.Gaps))
	}
	if !r.Passed {
		rows := [][]string{{"BROKEN", "SEQUENCE", "TIME", "WHAT"}}
		for _, f := range r.Findings[:min(len(r.Findings), maxAuditRows)] {
			rows = append(rows, []string{string(f.Promise), strconv.FormatUint(f.Sequence, 10), auditTime(f.Time), describeFinding(f)})
		}
		section(rows, countBroken(r))
	}
	if len(r.MissedAfters) > 0 {
		verdict += "; " + describeMissedAfters(r)
	}
	if lacking := filterRuns(r.Runs, func(run audit.Run) bool { return run.Gone || run.Partial }); len(lacking) > 0 && !areAllGone(r.Runs) {
		verdict += "; " + wording.Count(len(lacking), "run") + " could not be checked in full"
	}
	return append(lines, "", verdict+".")
}

var missedCauses = map[audit.MissedCause]string{
	audit.HookRemoved:    "it was removed from the spec",
	audit.NodeDeleted:    "the node was deleted",
	audit.RolloutDeleted: "the rollout was deleted",
	audit.ClaimRemoved:   "someone else removed it from the claim",
}

func describeMissedAfters(r *audit.Report) string {
	return "the after of " + wording.Count(len(r.MissedAfters), "hook") + " could not run"
}

func checkRows(checks []audit.Check) [][]string {
	rows := [][]string{{"PROMISE", "RESULT", "CHECKED", "AT"}}
	for _, c := range checks {
		verdict := "held"
		if c.Broken > 0 {
			verdict = "BROKEN " + wording.Count(c.Broken, "time")
		} else if c.Checked == 0 {
			verdict = "-"
		}
		rows = append(rows, []string{string(c.Promise), verdict, strconv.Itoa(c.Checked), c.Of})
	}
	return rows
}

func describeScope(r *audit.Report) string {
	scope := cmp.Or(wording.Prefixed("Rollout ", r.Rollout), "All rollouts")
	if r.Run != 0 {
		scope += ", run " + strconv.Itoa(r.Run)
	} else {
		scope += ", " + wording.Count(len(r.Runs), "run")
	}
	if areAllGone(r.Runs) && len(r.Upgrades) == 0 {
		return scope
	}
	outcomes, evictions := map[audit.Outcome]int{}, 0
	for _, u := range r.Upgrades {
		evictions += u.Evictions
		outcomes[u.Outcome]++
	}
	scope += ": " + wording.Count(len(r.Upgrades)-outcomes[audit.Released], "node upgrade")
	for _, outcome := range []audit.Outcome{audit.InProgress, audit.Failed, audit.Superseded, audit.Abandoned, audit.Unverified, audit.NodeGone} {
		if outcomes[outcome] > 0 {
			scope += fmt.Sprintf(", %d %s", outcomes[outcome], outcome)
		}
	}
	if released := outcomes[audit.Released]; released > 0 {
		scope += "; " + wording.Count(released, "attempt") + " released unchanged"
	}
	if evictions > 0 {
		scope += "; " + wording.Count(evictions, "eviction")
	}
	return scope
}

func gapCells(g audit.Gap) []string {
	events, from, length := fmt.Sprintf("%d to %d", g.From.Sequence, g.To.Sequence), auditTime(g.From.Time), "-"
	switch {
	case g.From.Sequence == 0:
		events, from = fmt.Sprintf("up to %d", g.To.Sequence), "-"
	case g.To.Sequence == 0:
		events = fmt.Sprintf("from %d", g.From.Sequence)
	case g.From == g.To:
		events = strconv.FormatUint(g.From.Sequence, 10)
	default:
		length = g.To.Time.UTC().Sub(g.From.Time.UTC()).Round(100 * time.Millisecond).String()
	}
	return []string{string(g.Kind), events, from, length, g.Detail}
}

func describeFinding(f audit.Finding) string {
	var about []string
	if f.Rollout != "" {
		about = append(about, fmt.Sprintf("%s run %d", f.Rollout, f.Run))
	}
	if f.Node != "" {
		about = append(about, "node "+f.Node)
	}
	return strings.TrimPrefix(strings.Join(about, ", ")+": "+f.Detail, ": ")
}

func countBroken(r *audit.Report) (broken int) {
	for _, c := range r.Checks {
		broken += c.Broken
	}
	return broken
}

// auditTime is in UTC, so that a report reads the same wherever it is made.
func auditTime(t event.Time) string {
	if t == 0 {
		return ""
	}
	return formatTime(t.UTC())
}
