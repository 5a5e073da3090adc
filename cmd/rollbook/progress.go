package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
)

const barWidth = 24

// progressLines shows a rollout with its failed, blocked and moving nodes. Ages count up to now.
// The details go above the nodes.
func progressLines(r client.Rollout, now time.Time, details ...string) []string {
	title := r.Name + ": " + r.Phase + wording.If(!r.Since.IsZero(), " for "+age(r.Since, now))
	title += wording.If(r.Run != 0, fmt.Sprintf(", run %d", r.Run))
	title += wording.If(r.Target != "", ", target "+wording.WithImages(r.Target, query.Images(r.DaemonSets)))
	lines := []string{title}
	if r.Nodes > 0 {
		lines = append(lines, "  "+bar(r)+" "+phaseCounts(r))
	}
	lines = append(append(lines, "  "+r.Reason+": "+r.Message), details...)
	var table, advice []string
	if nodes := slices.Concat(r.Failed, r.Blocked, r.InFlight); len(nodes) > 0 {
		table, advice = nodeTable(nodes, r.Message, now)
		lines = append(append(lines, ""), table...)
	}
	if r.Unlisted > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", r.Unlisted))
	}
	if len(advice) > 0 {
		lines = append(append(lines, ""), advice...)
	}
	return lines
}

// bar fills with # for Current nodes, > for those in flight, = for held and ! for failed ones.
func bar(r client.Rollout) string {
	var moving int
	for phase, count := range r.Counts {
		if event.NodePhase(phase).InFlight() {
			moving += count
		}
	}
	cells := strings.Repeat("#", min(max(r.Counts[string(event.Current)], 0), r.Nodes)*barWidth/r.Nodes)
	// These round up, so that one node among thousands still shows.
	extend := func(mark string, count int) {
		cells += strings.Repeat(mark, min(max((count*barWidth+r.Nodes-1)/r.Nodes, 0), barWidth-len(cells)))
	}
	extend("!", r.Counts[string(event.Failed)])
	extend("=", r.Counts[string(event.Held)])
	extend(">", moving)
	return "[" + cells + strings.Repeat(".", barWidth-len(cells)) + "]"
}

func phaseCounts(r client.Rollout) string {
	text := fmt.Sprintf("%d/%d Current", r.Counts[string(event.Current)], r.Nodes)
	for _, phase := range query.NodePhases {
		if count := r.Counts[string(phase)]; count > 0 && phase != event.Current {
			text += fmt.Sprintf(", %d %s", count, phase)
		}
	}
	return text
}
