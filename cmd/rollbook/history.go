package main

import (
	"cmp"
	"context"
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
		lines = append(append(lines, aligned[i+1]...), controlLines(r.Controls)...)
	}
	return lines
}

func controlLines(controls []client.Control) (lines []string) {
	for _, c := range controls {
		lines = append(lines, "  "+formatTime(c.Time)+"  "+wording.Control(c))
	}
	return lines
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
