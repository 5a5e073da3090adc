package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query/wording"
)

const (
	blockersShown = 10
	changesShown  = 12
)

func newWhyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why NODE",
		Short: "Say what a node waits for, since when, and what would free it",
		Long: `Say where a node stands in each rollout: the objects that block it, since when,
the command or field that would free it, and its latest changes of phase.`,
		Example: `  rollbook why gpu-7
  rollbook why gpu-7 --journal ./journal --at "2026-01-31 03:00 Europe/Berlin"`,
		Args: requireArguments(func(args []string) bool { return len(args) == 1 && nodeArgument(args[0]) != "" }, "name one node", "NODE"),
	}
	flags, format := addSourceFlags(cmd).withAt(cmd), addOutputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return flags.read(cmd, func(from source) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), answerTimeout)
			defer cancel()
			node, err := from.Node(ctx, nodeArgument(args[0]))
			if err != nil {
				return err
			}
			now := flags.asOf(cmd, *format, node.View)
			return printResult(cmd, *format, node, fit(whyLines(node, now))...)
		})
	}
	return cmd
}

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
	if len(node.Rollouts) == 0 {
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
		text := b.Kind + " " + strings.TrimPrefix(b.Namespace+"/"+b.Name, "/") + wording.Prefixed(": ", b.Detail)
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
