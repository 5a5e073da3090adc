package keeper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/impact"
	"github.com/rollbook/rollbook/internal/summary"
	"github.com/rollbook/rollbook/journal"
)

// summarize audits the journal, and stores the summaries of the runs that are due. It also stores
// those of the runs that are final, which spares them an audit of their own when they become due.
func (k *Keeper) summarize(ctx context.Context, due map[runID]bool) error {
	frozen := k.Journal.Frozen()
	k.audited = event.TimeOf(time.Now())
	var failed error
	err := audit.EachRun(ctx, frozen, func(report *audit.RunReport, final bool) error {
		id := runID{report.Run.Rollout, report.Run.Run}
		earlier := k.View().Summary(id.rollout, id.number)
		wanted := due[id] || final && earlier == nil && !k.passedOver[id] && report.Run.Ended >= k.horizon.from
		delete(due, id)
		if !wanted || earlier != nil && report.Run.Partial {
			return nil
		}
		// One run that cannot be stored must not cost the others their summaries.
		if err := k.store(ctx, frozen, report); err != nil && failed == nil {
			failed = fmt.Errorf("run %d of %s: %w", id.number, id.rollout, err)
		}
		return nil
	})
	if err == nil {
		for id := range due {
			k.passedOver[id] = true
		}
	}
	return errors.Join(err, failed)
}

func (k *Keeper) store(ctx context.Context, frozen *journal.Journal, report *audit.RunReport) error {
	run := report.Run
	cost, err := impact.OfRun(ctx, frozen, &event.Run{Rollout: run.Rollout, Number: run.Run, Started: run.Started, Ended: run.Ended, Outcome: run.Outcome})
	if err != nil {
		return err
	}
	data, err := summary.Encode(event.TimeOf(time.Now()), report, cost)
	if err != nil {
		return err
	}
	digest, err := k.Journal.AddSummary(data)
	if err != nil {
		return err
	}
	open := cost.Open || slices.ContainsFunc(report.Upgrades, func(u *audit.Upgrade) bool { return u.Outcome == audit.InProgress })
	if err := k.record(ctx, event.Summary{Rollout: run.Rollout, Run: run.Run, Digest: digest, Open: open}); err != nil {
		return err
	}
	k.Log.Info("kept the summary of a run", "rollout", run.Rollout, "run", run.Run, "partial", run.Partial, "bytes", len(data))
	return nil
}
