package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query/wording"
)

const (
	workloadsShown      = 20
	impactBlockersShown = 10
)

func impactLines(impact *client.Impact) []string {
	var missing []string
	for _, sentence := range impact.Missing {
		missing = append(missing, "Missing: "+sentence)
	}
	if len(impact.Runs) == 0 {
		return paragraphs([]string{"No runs to count."}, missing)
	}
	return paragraphs(costLines(impact), workloadLines(impact.Workloads), heldUpLines(impact.Blockers), summaryLines(impact.Summaries), missing)
}

func summaryLines(summaries []client.RunSummary) []string {
	if len(summaries) == 0 {
		return nil
	}
	return []string{asSentence(describeSummaries(summaries))}
}

// paragraphs joins the groups of lines that are not empty, with a blank line between them.
func paragraphs(groups ...[]string) (lines []string) {
	for _, group := range groups {
		if len(group) > 0 && len(lines) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, group...)
	}
	return lines
}

func costLines(impact *client.Impact) []string {
	title := runsText(impact.Runs) + wording.If(impact.Open, ", so far") + ":"
	if len(impact.Workloads) == 0 && impact.NodeSeconds == 0 {
		return []string{title + " no cost. No pod was evicted, and rollbook cordoned no node."}
	}
	var evictions int
	for _, w := range impact.Workloads {
		evictions += w.Evictions
	}
	rows := [][]string{
		{"Evictions", strconv.Itoa(evictions) + wording.If(evictions > 0, ", from "+wording.Count(len(impact.Workloads), "workload"))},
		{"Node-hours", formatHours(impact.NodeSeconds) + " cordoned (" + formatSeconds(impact.NodeSeconds) + ")"},
	}
	for _, resource := range slices.Sorted(maps.Keys(impact.DeviceSeconds)) {
		label := "Device-hours"
		if strings.HasSuffix(resource, "/gpu") {
			label = "GPU-hours"
		}
		rows = append(rows, []string{label, formatHours(impact.DeviceSeconds[resource]) + " of " + resource})
	}
	return append([]string{title}, subtable(rows)...)
}

// runsText names runs that are sorted by rollout and number, as in "gpu runs 1 to 3, os run 2".
func runsText(runs []client.RunID) string {
	var texts []string
	for len(runs) > 0 {
		first, n := runs[0], 1
		for n < len(runs) && runs[n] == (client.RunID{Rollout: first.Rollout, Number: first.Number + n}) {
			n++
		}
		texts = append(texts, fmt.Sprintf("%s %s %d%s", first.Rollout, wording.Plural(n, "run", "runs"), first.Number, wording.If(n > 1, " to "+strconv.Itoa(first.Number+n-1))))
		runs = runs[n:]
	}
	return strings.Join(texts, ", ")
}

// formatHours gives a short time two significant digits, so that it does not read as none.
func formatHours(seconds float64) string {
	hours := seconds / 3600
	if hours < 1 {
		hours, _ = strconv.ParseFloat(fmt.Sprintf("%.2g", hours), 64)
		return strconv.FormatFloat(hours, 'f', -1, 64)
	}
	return fmt.Sprintf("%.1f", hours)
}

func workloadLines(workloads []client.WorkloadImpact) []string {
	rows := [][]string{{"WORKLOAD", "EVICTIONS", "BELOW STRENGTH", "FEWEST READY", "NOT BACK"}}
	for _, w := range workloads {
		rows = append(rows, []string{objectText(w.Kind, w.Namespace, w.Name), strconv.Itoa(w.Evictions), formatSeconds(w.SecondsShort), strconv.Itoa(w.FewestReady), strconv.Itoa(w.NotBack)})
	}
	return firstRows(rows, workloadsShown)
}

func heldUpLines(blockers []client.BlockerImpact) []string {
	rows := [][]string{{"HELD UP BY", "NODE TIME"}}
	for _, b := range blockers {
		rows = append(rows, []string{objectText(b.Kind, b.Namespace, b.Name), formatSeconds(b.NodeSeconds)})
	}
	return firstRows(rows, impactBlockersShown)
}

// firstRows returns a table of the heading and the first rows, or nothing if there is only the heading.
func firstRows(rows [][]string, shown int) []string {
	switch more := len(rows) - 1 - shown; {
	case len(rows) == 1:
		return nil
	case more > 0:
		return append(table(rows[:1+shown]), fmt.Sprintf("and %d more, which -o json lists", more))
	}
	return table(rows)
}

func objectText(kind, namespace, name string) string {
	return kind + " " + strings.TrimPrefix(namespace+"/"+name, "/")
}
