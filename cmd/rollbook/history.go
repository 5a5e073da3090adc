package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query/wording"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [ROLLOUT]",
		Short: "List the runs: target, duration, outcome, and who asked for what",
		Long: `List the runs, oldest first, each with its failures, its halt, and its pauses, promotes
and other controls. A run is one rollout moving to one target. Runs stay listed after
their rollout is deleted, and after retention has dropped their events.`,
		Example: `  rollbook history
  rollbook history gpu-driver --journal ./journal -o json`,
		Args: cobra.MaximumNArgs(1),
	}
	flags, format := addSourceFlags(cmd).withAt(cmd), addOutputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return flags.read(cmd, func(from source) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), answerTimeout)
			defer cancel()
			runs, err := from.Runs(ctx, rolloutArgument(args))
			if err != nil {
				return err
			}
			now := flags.asOf(cmd, *format, runs.View)
			return printResult(cmd, *format, runs, fit(historyLines(runs.Items, now))...)
		})
	}
	return cmd
}

func historyLines(runs []client.Run, now time.Time) []string {
	if len(runs) == 0 {
		return []string{"No runs."}
	}
	runs = slices.SortedStableFunc(slices.Values(runs), func(a, b client.Run) int { return a.Started.Compare(b.Started) })
	rows := [][]string{{"ROLLOUT", "RUN", "STARTED", "TOOK", "OUTCOME", "SET BY", "TARGET"}}
	for _, r := range runs {
		rows = append(rows, []string{r.Rollout, strconv.Itoa(r.Number), formatTime(r.Started), runLength(r, now), runOutcome(r), cmp.Or(r.Manager, "-"), wording.WithImages(r.Target, r.Images)})
	}
	aligned := tableRows(rows)
	lines := aligned[0]
	for i, r := range runs {
		lines = append(append(lines, aligned[i+1]...), entryLines(append(setbackEntries(r), controlEntries(r)...))...)
	}
	return lines
}

// runEntry is one thing that happened in a run.
type runEntry struct {
	time time.Time
	text string
}

func entryLines(entries []runEntry) []string {
	slices.SortStableFunc(entries, func(a, b runEntry) int { return a.time.Compare(b.time) })
	var rows [][]string
	for _, e := range entries {
		rows = append(rows, []string{formatTime(e.time), e.text})
	}
	return subtable(rows)
}

func controlEntries(r client.Run) (entries []runEntry) {
	for _, c := range r.Controls {
		entries = append(entries, runEntry{c.Time, wording.Control(c)})
	}
	return entries
}

func setbackEntries(r client.Run) (entries []runEntry) {
	for _, f := range r.FirstFailures {
		entries = append(entries, runEntry{f.Time, fmt.Sprintf("%s failed (%s): %s", f.Node, f.Reason, f.Message)})
	}
	if more := r.Failures - len(entries); more > 0 && len(entries) > 0 {
		entries[len(entries)-1].text += fmt.Sprintf(" %s followed.", wording.Count(more, "more failure"))
	}
	if h := r.LastHalt; h != nil {
		entries = append(entries, runEntry{h.Time, fmt.Sprintf("halted (%s): %s", h.Reason, h.Message) + wording.If(r.Halts > 1, fmt.Sprintf(" This was the last of %d halts.", r.Halts))})
	}
	return entries
}

// runOutcome returns how a run ended, or its phase if it has not.
func runOutcome(r client.Run) string {
	return cmp.Or(r.Outcome, r.Phase+" (open)")
}

// runLength counts an open run up to now.
func runLength(r client.Run, now time.Time) string {
	if r.Outcome != "" {
		return formatSeconds(r.Seconds)
	}
	return formatSeconds(max(r.Seconds, now.Sub(r.Started).Seconds()))
}
