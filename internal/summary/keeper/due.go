package keeper

import (
	"errors"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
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
	// sequences has the answers of sequenceAt.
	sequences map[event.Time]uint64
}

func (h *horizon) isEmpty() bool { return h.through == 0 || h.through < h.first }

func (h *horizon) update(j *journal.Journal) (err error) {
	next := horizon{first: j.Info().First, through: j.Expiring(), sequences: map[event.Time]uint64{}}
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

// sequenceAt returns the first of the horizon's events that is not older than a time, or else the one that follows them.
func (h *horizon) sequenceAt(j *journal.Journal, at event.Time) (uint64, error) {
	if known, ok := h.sequences[at]; ok {
		return known, nil
	}
	low, high := h.first, h.through+1
	for low < high {
		middle := low + (high-low)/2
		switch t, err := timeOf(j, middle); {
		case err != nil:
			return 0, err
		case t < at:
			low = middle + 1
		default:
			high = middle
		}
	}
	h.sequences[at] = low
	return low, nil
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
func (k *Keeper) due(view *state.State) map[runID]bool {
	if k.horizon.isEmpty() {
		return nil
	}
	due, now := map[runID]bool{}, event.TimeOf(time.Now())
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

// maxOpen is for how long after its start an open run keeps its events. Without a
// limit, one forgotten rollout would turn retention by age off.
const maxOpen = 90 * 24 * time.Hour

// firstNeeded returns the oldest event that retention by age must leave, given that no summary is due.
func (k *Keeper) firstNeeded(view *state.State) (uint64, error) {
	// A run may have begun in the events that the view does not have yet.
	needed := min(k.horizon.through, view.Sequence) + 1
	if k.horizon.isEmpty() {
		return needed, nil
	}
	for runs := range view.Runs.All() {
		run := runs[len(runs)-1]
		if run.Outcome != "" || run.Started > k.horizon.until || view.Time.UTC().Sub(run.Started.UTC()) > maxOpen {
			continue
		}
		beginning, err := k.horizon.sequenceAt(k.Journal, run.Started)
		if err != nil {
			return firstSequence, err
		}
		needed = min(needed, beginning)
	}
	return needed, nil
}
