package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query/history"
)

// readTimeout is for an answer for which the whole journal may have to be read.
const readTimeout = 10 * time.Minute

func newImpactCommand() *cobra.Command {
	var run int
	var since string
	cmd := &cobra.Command{
		Use:   "impact [ROLLOUT]",
		Short: "Say what runs cost: evictions, time below strength, node-hours and GPU-hours",
		Long: `Say what runs cost: each workload's evictions and its time below strength, the time
that nodes and their devices were cordoned, and the budgets and jobs that held nodes
up longest. Several runs are added up, and a drain that they shared counts once.`,
		Example: `  rollbook impact gpu-driver --run 3
  rollbook impact --since 30d
  rollbook impact gpu-driver --journal ./backup -o json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags, format := addSourceFlags(cmd).withAt(cmd), addOutputFlag(cmd)
	cmd.Flags().IntVar(&run, "run", 0, "only the run with this `number` (default: all)")
	cmd.Flags().StringVar(&since, "since", "", "only the runs that had not ended by `WHEN`: a sequence number, a time, or a duration ago such as 30d")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := checkImpactFlags(cmd, run, since); err != nil {
			return err
		}
		return flags.read(cmd, func(from source) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), readTimeout)
			defer cancel()
			impact, err := askImpact(ctx, from, rolloutArgument(args), run, since)
			if err != nil {
				return err
			}
			return printResult(cmd, *format, impact, fit(impactLines(impact))...)
		})
	}
	return cmd
}

func checkImpactFlags(cmd *cobra.Command, run int, since string) error {
	switch given := cmd.Flags().Changed; {
	case given("run") && run < 1:
		return usageErrorf("--run %d is no run: they count from 1; try: rollbook history", run)
	case given("run") && given("since"):
		return usageErrorf("give either --run or --since, not both")
	case given("since") && since == "":
		return usageErrorf("--since is empty")
	}
	if _, err := history.ParsePosition(since, time.Now()); err != nil {
		return usageErrorf("--since: %w", err)
	}
	return nil
}

func askImpact(ctx context.Context, from source, rollout string, run int, since string) (*client.Impact, error) {
	if run == 0 {
		return from.TotalImpact(ctx, rollout, since)
	}
	if rollout == "" {
		runs, err := from.Runs(ctx, "")
		if err != nil {
			return nil, err
		}
		// The runs are in the order of their rollouts.
		if all := runs.Items; len(all) == 0 || all[0].Rollout != all[len(all)-1].Rollout {
			return nil, usageErrorf("--run needs a rollout, unless only one has had runs; try: rollbook history")
		}
		rollout = runs.Items[0].Rollout
	}
	return from.Impact(ctx, rollout, run)
}
