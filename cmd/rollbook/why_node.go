package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query/wording"
)

const (
	blockersShown = 10
	changesShown  = 12
)

func whyLines(node *client.NodeDetail, now time.Time) []string {
	title := node.Name + ": Ready"
	if !node.Ready {
		title = node.Name + ": NotReady"
	}
	title += wording.If(node.Cordoned, ", cordoned") + wording.Prefixed(", zone ", node.Zone) + wording.Prefixed(", kubelet ", node.Version)
	lines := []string{title}
	for _, note := range node.Notes {
		lines = append(lines, "  Note: "+note)
	}
	if len(node.Rollouts) == 0 && len(node.AbandonedBy) == 0 {
		return append(lines, "No rollout selects it. One does when the node matches its nodeSelector and, for daemonSets, has or should have one of their pods.")
	}
	for _, in := range node.Rollouts {
		lines = append(append(lines, ""), nodeInRolloutLines(in, now)...)
	}
	return lines
}

func nodeInRolloutLines(in client.NodeInRollout, now time.Time) []string {
	title := fmt.Sprintf("%s: %s for %s", in.Rollout, in.Phase, age(in.Since, now))
	title += wording.If(in.Run != 0, ", run "+strconv.Itoa(in.Run)) + wording.Prefixed(", target ", in.Target)
	rows := [][]string{{"Why", "It waits for nothing."}}
	if in.Reason != "" {
		rows = [][]string{{"Why", in.Reason + ": " + in.Cause}, {"Since", formatTime(in.ReasonSince) + ", for " + age(in.ReasonSince, now)}}
	}
	label, shown := "Waits for", in.Blockers[:min(len(in.Blockers), blockersShown)]
	for _, b := range shown {
		text := objectText(b.Kind, b.Namespace, b.Name) + wording.Prefixed(": ", b.Detail)
		rows, label = append(rows, []string{label, text}), ""
	}
	if more := len(in.Blockers) - len(shown) + in.Unlisted; more > 0 {
		rows = append(rows, []string{"", fmt.Sprintf("and %d more", more)})
	}
	if in.Remedy != "" {
		rows = append(rows, []string{"Next", in.Remedy})
	}
	for _, note := range in.Notes {
		rows = append(rows, []string{"Note", note})
	}

	timeline := [][]string{{"TIME", "FOR", "PHASE", "REASON"}}
	for i := max(0, len(in.Timeline)-changesShown); i < len(in.Timeline); i++ {
		change, end := in.Timeline[i], now
		if i+1 < len(in.Timeline) {
			end = in.Timeline[i+1].Time
		}
		row := []string{formatTimeMillis(change.Time), formatSeconds(end.Sub(change.Time).Seconds()), cmp.Or(change.Phase, "(left)")}
		if change.Reason != "" {
			row = append(row, change.Reason+": "+change.Message)
		}
		timeline = append(timeline, row)
	}
	return slices.Concat([]string{title}, subtable(rows), []string{""}, subtable(timeline))
}
