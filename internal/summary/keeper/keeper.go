package keeper

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
)

const (
	firstSequence = 1
	lookEvery     = 200 * time.Millisecond
	// The wait after a failure doubles between these two, since each attempt may read the whole journal.
	firstRetry, slowestRetry = time.Second, time.Hour
)

// Options are what a Keeper needs.
type Options struct {
	// Journal should be awaiting Bind, or retention by age may already have dropped what has no summary.
	Journal *journal.Journal
	// View returns the latest state that is on disk.
	View func() *state.State
	// Record hands a fact to the engine.
	Record func(event.Body)
	Log    *slog.Logger
}

// Keeper keeps the summaries of one journal.
type Keeper struct {
	Options
	failures atomic.Uint64

	// tidied is set once the folder has been compared with the journal.
	tidied  bool
	horizon horizon
	// passedOver are the runs that cannot have a summary: the audit has none of their events, or the limit has no room for them.
	passedOver map[runID]bool
	// audited is when the journal was last audited.
	audited event.Time
}

// New returns a Keeper, and stops retention by age until that has looked at the journal.
func New(o Options) *Keeper {
	o.Journal.KeepFrom(firstSequence)
	return &Keeper{Options: o, passedOver: map[runID]bool{}}
}

// Failures counts the attempts that have failed. It is safe for concurrent use.
func (k *Keeper) Failures() uint64 { return k.failures.Load() }

// Run keeps the summaries until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for retry := firstRetry; ; {
		wait, first := lookEvery, k.Journal.Info().First
		switch err := k.Step(ctx); {
		case ctx.Err() != nil:
			return
		case err == nil:
			retry = firstRetry
		default:
			k.failures.Add(1)
			// If the size limit has dropped a segment during the audit, the rest is about to follow.
			if k.Journal.Info().First == first {
				wait, retry = retry, min(2*retry, slowestRetry)
			}
			k.Log.Error("cannot keep the summaries of finished runs; until that works, only the size limit drops events", "error", err, "retry", wait)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// Step makes the summaries that are due, and tells the journal what retention by age may drop.
func (k *Keeper) Step(ctx context.Context) (err error) {
	// A bug that some old event sets off would otherwise end the controller at every start.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in rollbook: %v: %s", cause, debug.Stack())
		}
	}()
	if !k.tidied {
		if err := k.tidy(ctx); err != nil {
			return err
		}
	}
	if err := k.horizon.update(k.Journal); err != nil {
		k.Journal.KeepFrom(firstSequence)
		return err
	}
	view := k.View()
	if due := k.due(view); len(due) > 0 {
		k.Journal.KeepFrom(firstSequence)
		if err := k.summarize(ctx, due); err != nil {
			return err
		}
		// Another run may have ended meanwhile, so it is the next step that allows expiry.
		return k.tidy(ctx)
	}
	needed, err := k.firstNeeded(view)
	k.Journal.KeepFrom(needed)
	return err
}

// record hands a fact to the engine, and waits until it is on disk.
func (k *Keeper) record(ctx context.Context, fact event.Summary) error {
	k.Record(&fact)
	for {
		if now := k.View().Summary(fact.Rollout, fact.Run); now == nil && fact.Digest == "" || now != nil && *now == fact {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
}
