package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
)

const (
	chartWidth = 60
	nodesDrawn = 40
	waitsShown = 5
)

// phaseMarks are in the order of the legend.
var phaseMarks = []struct {
	phase event.NodePhase
	mark  byte
}{
	{event.Pending, '.'}, {event.Deferred, '-'}, {event.Cordoning, 'c'}, {event.Waiting, 'w'}, {event.Draining, 'd'},
	{event.Upgrading, 'U'}, {event.Held, 'H'}, {event.Verifying, 'v'}, {event.Releasing, 'r'}, {event.Failed, '!'},
}

func replayLines(t *client.Timeline, all bool) []string {
	var upgraded int
	for _, node := range t.Nodes {
		if node.Upgraded {
			upgraded++
		}
	}
	done := "upgraded"
	if wording.IsHoldTarget(t.Target) {
		done = "held and returned"
	}
	lines := []string{
		fmt.Sprintf("%s: run %d, target %s: %s after %s", t.Rollout, t.Number, wording.WithImages(t.Target, t.Images), runOutcome(t.Run), formatSeconds(t.Seconds)),
		fmt.Sprintf("  %s to %s, %d of %s %s", formatTime(t.Started), formatTime(t.Until), upgraded, wording.Count(len(t.Nodes), "node"), done),
	}
	if spent := rolloutTime(t.Spans); spent != "" {
		lines = append(lines, "  The rollout was "+spent+".")
	}
	if len(t.Outages) > 0 {
		var down float64
		for _, outage := range t.Outages {
			down += outage.Seconds
		}
		lines = append(lines, fmt.Sprintf("  rollbook was down for %s, in %s from %s on.", formatSeconds(down), wording.Count(len(t.Outages), "outage"), formatTime(t.Outages[0].Start)))
	}
	section := func(title string, body []string) {
		if len(body) > 0 {
			lines = append(append(lines, "", title), body...)
		}
	}
	section("What went wrong", entryLines(setbackEntries(t.Run)))
	section("Timeline", chartLines(t, all))
	section("Where the time went", phaseLines(t.Phases))
	section("Longest waits", waitLines(t.Waits))
	section("Asked for", entryLines(controlEntries(t.Run)))
	return lines
}

func rolloutTime(spans []client.Span) string {
	var phases []string
	spent := map[string]float64{}
	for _, span := range spans {
		if _, seen := spent[span.Phase]; !seen && span.Seconds > 0 {
			phases = append(phases, span.Phase)
		}
		if span.Seconds > 0 {
			spent[span.Phase] += span.Seconds
		}
	}
	for i, phase := range phases {
		phases[i] = phase + " for " + formatSeconds(spent[phase])
	}
	return strings.Join(phases, ", ")
}

// isActive reports whether a node in this phase has been started.
func isActive(phase string) bool {
	return phase != string(event.Pending) && phase != string(event.Deferred)
}

func activeSeconds(node client.NodeTimeline) (seconds float64) {
	for _, span := range node.Spans {
		if isActive(span.Phase) {
			seconds += span.Seconds
		}
	}
	return seconds
}

func chartLines(t *client.Timeline, all bool) []string {
	nodes := slices.Clone(t.Nodes)
	if len(nodes) == 0 {
		return nil
	}
	if !all && len(nodes) > nodesDrawn {
		slices.SortStableFunc(nodes, func(a, b client.NodeTimeline) int { return cmp.Compare(activeSeconds(b), activeSeconds(a)) })
		nodes = nodes[:nodesDrawn]
	}
	never := t.Until.Add(time.Second)
	slices.SortFunc(nodes, func(a, b client.NodeTimeline) int {
		return cmp.Or(cmp.Or(a.Started, never).Compare(cmp.Or(b.Started, never)), cmp.Compare(a.Name, b.Name))
	})
	rows := [][]string{{"NODE", "START", "TOOK", fmt.Sprintf("0%*s", chartWidth+1, formatSeconds(t.Seconds)), "END"}}
	for _, node := range nodes {
		start, took := "-", "-"
		if !node.Started.IsZero() {
			start, took = "+"+formatSeconds(node.Started.Sub(t.Started).Seconds()), formatSeconds(activeSeconds(node))
		}
		rows = append(rows, []string{node.Name, start, took, "|" + chartRow(node.Spans, t.Started, t.Seconds) + "|", cmp.Or(node.Phase, "(left)")})
	}
	lines := subtable(rows)
	if more := len(t.Nodes) - len(nodes); more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d that took less time; --all draws them", more))
	}
	var legend []string
	for _, m := range phaseMarks {
		legend = append(legend, string(m.mark)+" "+string(m.phase))
	}
	return append(lines, "  "+strings.Join(legend, "  "))
}

// chartRow gives each cell to the span that covers most of it. A span of work always wins over
// Pending and Deferred, so that a quick node is visible in a long run.
func chartRow(spans []client.Span, start time.Time, seconds float64) string {
	cells := bytes.Repeat([]byte{' '}, chartWidth)
	var weights [chartWidth]float64
	scale := chartWidth / max(seconds, 0.001)
	for _, span := range spans {
		mark, bonus := byte('?'), 1.0
		for _, m := range phaseMarks {
			if string(m.phase) == span.Phase {
				mark = m.mark
			}
		}
		if !isActive(span.Phase) {
			bonus = 0
		}
		from, to := span.Start.Sub(start).Seconds()*scale, span.End.Sub(start).Seconds()*scale
		first := min(max(int(from), 0), chartWidth-1)
		for i := first; i < chartWidth && (i == first || float64(i) < to); i++ {
			if weight := bonus + min(to, float64(i+1)) - max(from, float64(i)); weight >= weights[i] {
				cells[i], weights[i] = mark, weight
			}
		}
	}
	return string(cells)
}

func phaseLines(phases []client.PhaseTime) []string {
	if len(phases) == 0 {
		return nil
	}
	var total float64
	for _, p := range phases {
		if isActive(p.Phase) {
			total += p.Seconds
		}
	}
	rows := [][]string{{"PHASE", "NODES", "TOTAL", "SHARE", "MEDIAN", "LONGEST"}}
	for _, p := range phases {
		share := "-"
		if isActive(p.Phase) {
			share = fmt.Sprintf("%.0f%%", 100*p.Seconds/total)
		}
		rows = append(rows, []string{p.Phase, strconv.Itoa(p.Nodes), formatSeconds(p.Seconds), share, formatSeconds(p.MedianSeconds), formatSeconds(p.MaxSeconds) + " on " + p.Slowest})
	}
	return subtable(rows)
}

func waitLines(waits []client.Wait) []string {
	if len(waits) == 0 {
		return nil
	}
	rows := [][]string{{"NODE", "FROM", "FOR", "PHASE", "REASON"}}
	for _, w := range waits[:min(len(waits), waitsShown)] {
		rows = append(rows, []string{w.Node, formatTime(w.Start), formatSeconds(w.Seconds), w.Phase, w.Reason + ": " + w.Message})
	}
	return subtable(rows)
}
