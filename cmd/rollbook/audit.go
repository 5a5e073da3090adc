package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/summary"
)

func newAuditCommand() *cobra.Command {
	var scope audit.Scope
	cmd := &cobra.Command{
		Use:   "audit [ROLLOUT]",
		Short: "Check that the rollouts kept their promises",
		Long: `Check each recorded decision against the facts recorded before it: the budgets,
drains, health, cordons, hooks, windows, gates and waves. A broken promise is named
with its sequence number, and the exit code is 1. What the journal does not cover
is listed as a gap, which does not fail the audit. A run whose events retention
has dropped is reported from the summary that the controller kept of it.

A running rollbook's journal is copied to a temporary folder and checked here.`,
		Example: `  rollbook audit
  rollbook audit gpu-driver --run 3 --journal ./backup
  rollbook audit gpu-driver -o csv > upgrades.csv`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addSourceFlags(cmd)
	cmd.Flags().IntVar(&scope.Run, "run", 0, "only the run with this `number` (default: all)")
	format := addOutputFlagFor(cmd, "text, json, or csv with a row for each attempt at a node", textOutput, jsonOutput, csvOutput)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("run") && scope.Run < 1 {
			return usageErrorf("--run %d is no run: they count from 1; try: rollbook history", scope.Run)
		}
		scope.Rollout = rolloutArgument(args)
		var report *audit.Report
		err := flags.read(cmd, func(from source) (err error) {
			report, err = auditSource(cmd.Context(), from, scope)
			return err
		})
		if err == nil {
			err = checkScope(report)
		}
		if err != nil {
			return err
		}
		return printAudit(cmd, *format, report)
	}
	return cmd
}

// auditSource audits a journal. A server's journal is copied and audited here, so that
// the result does not depend on the process that is being audited.
func auditSource(ctx context.Context, from source, scope audit.Scope) (report *audit.Report, err error) {
	if stopped, ok := from.(*stoppedJournal); ok {
		return summary.Audit(ctx, stopped.journal, scope)
	}
	temporary, err := os.MkdirTemp("", "rollbook-audit-")
	if err != nil {
		return nil, fmt.Errorf("cannot copy the journal: %w; set TMPDIR to a folder with room for it", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temporary)) }()
	copied, err := copyJournal(ctx, from, filepath.Join(temporary, "journal"))
	if err != nil {
		return nil, err
	}
	report, err = summary.Audit(ctx, copied, scope)
	return report, errors.Join(err, copied.Close())
}

// checkScope returns an error if the report does not cover the rollout or the run that was asked
// for. A mistyped name or number would otherwise look like a clean audit.
func checkScope(r *audit.Report) error {
	switch {
	case r.Rollout != "" && !slices.Contains(r.Rollouts, r.Rollout):
		return errors.New(wording.NoSuchRollout(r.Rollout, r.Rollouts))
	case r.Run != 0 && len(r.Runs) == 0:
		return fmt.Errorf("the journal has no run %d of %s; try: rollbook history", r.Run, cmp.Or(r.Rollout, "any rollout"))
	case r.Scope != audit.Scope{} && r.Passed && areAllGone(r.Runs):
		return fmt.Errorf("%s %s gone, so there is nothing to audit: retention has dropped the events of %s, and there is no summary; give an older backup as --journal DIR",
			wording.Names(runNames(r.Runs)), wording.Plural(len(r.Runs), "is", "are"), wording.Plural(len(r.Runs), "that run", "those runs"))
	}
	return nil
}

func printAudit(cmd *cobra.Command, format output, r *audit.Report) (err error) {
	switch w := cmd.OutOrStdout(); format {
	case jsonOutput:
		err = printJSON(w, r)
	case csvOutput:
		err = printUpgrades(w, r.Upgrades)
		for _, sentence := range describeEvidence(r.Runs) {
			note(cmd, sentence)
		}
		if len(r.Gaps) > 0 {
			note(cmd, "the journal has "+wording.Count(len(r.Gaps), "gap")+", listed without -o csv")
		}
		if len(r.MissedAfters) > 0 {
			note(cmd, describeMissedAfters(r)+", listed without -o csv")
		}
	default:
		err = printText(w, fit(reportLines(r)))
	}
	if err != nil || r.Passed {
		return err
	}
	first := r.Findings[0]
	return fmt.Errorf("%s is broken at sequence %d (%s in all): %s", first.Promise, first.Sequence, wording.Count(countBroken(r), "finding"), describeFinding(first))
}
