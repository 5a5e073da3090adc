package keeper

import (
	"errors"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/journal"
)

type runID struct {
	rollout string
	number  int
}

func idOf(run *event.Run) runID { return runID{run.Rollout, run.Number} }

// horizon is the events that retention drops soon. It has their times, because a run is known by its times and not by its sequences.
type horizon struct {
	first, through uint64
	from, until    event.Time
}

func (h *horizon) isEmpty() bool { return h.through == 0 || h.through < h.first }

func (h *horizon) update(j *journal.Journal) (err error) {
	next := horizon{first: j.Info().First, through: j.Expiring()}
	if next.first == h.first && next.through == h.through {
		return nil
	}
	if !next.isEmpty() {
		if next.from, err = timeOf(j, next.first); err != nil {
			return err
		}
		if next.until, err = timeOf(j, next.through); err != nil {
			return err
		}
	}
	*h = next
	return nil
}

var errFound = errors.New("the event was found")

func timeOf(j *journal.Journal, sequence uint64) (at event.Time, err error) {
	err = j.Scan(sequence, func(r journal.Record) error {
		at, _ = event.Peek(r.Data, nil)
		return errFound
	})
	if errors.Is(err, errFound) {
		return at, nil
	}
	return 0, err
}

// due returns the finished runs that are about to lose events, and whose summary is missing or can be improved.
func (k *Keeper) due() map[runID]bool {
	if k.horizon.isEmpty() {
		return nil
	}
	due, view, now := map[runID]bool{}, k.View(), event.TimeOf(time.Now())
	for runs := range view.Runs.All() {
		for _, run := range runs {
			if run.Outcome == "" || run.Ended < k.horizon.from || run.Started > k.horizon.until || k.passedOver[idOf(run)] {
				continue
			}
			// An open summary is made again each time that the time since the run's end has doubled, while the run is whole.
			isTime := now-k.audited >= max(k.audited-run.Ended, event.Time(firstRetry.Milliseconds()))
			if fact := view.Summary(run.Rollout, run.Number); fact == nil || fact.Open && isTime && run.Started >= k.horizon.from {
				due[idOf(run)] = true
			}
		}
	}
	return due
}
