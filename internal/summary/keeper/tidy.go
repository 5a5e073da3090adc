package keeper

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// tidy makes the folder and the journal name the same summaries, within the limit. The event that a summary is gone
// comes before its file is deleted, so that a crash never looks like a loss.
func (k *Keeper) tidy(ctx context.Context) error {
	k.tidied = false
	sizes, room, err := k.Journal.Summaries()
	if err != nil {
		return err
	}
	view := k.View()
	runs := slices.Concat(slices.Collect(view.Runs.All())...)
	slices.SortFunc(runs, func(x, y *event.Run) int {
		return cmp.Or(cmp.Compare(y.Ended, x.Ended), cmp.Compare(y.Number, x.Number))
	})
	unwanted := maps.Clone(sizes)
	for _, run := range runs {
		fact := view.Summary(run.Rollout, run.Number)
		if fact == nil {
			continue
		}
		size, present := sizes[fact.Digest]
		switch {
		case !present:
			k.Log.Warn("the summary of a run is missing from the journal's folder", "rollout", run.Rollout, "run", run.Number, "digest", fact.Digest)
		case size > room:
			k.Log.Warn("removed the summary of a run, because summaries may take only a quarter of --retain-size", "rollout", run.Rollout, "run", run.Number)
			k.passedOver[idOf(run)] = true
		default:
			room -= size
			delete(unwanted, fact.Digest)
			continue
		}
		if err := k.record(ctx, event.Summary{Rollout: run.Rollout, Run: run.Number}); err != nil {
			return err
		}
	}
	for digest := range unwanted {
		if err := k.Journal.RemoveSummary(digest); err != nil {
			return err
		}
	}
	k.tidied = true
	return nil
}
