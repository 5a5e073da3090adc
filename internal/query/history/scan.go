package history

import (
	"cmp"
	"context"
	"errors"
	"sort"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/journal"
)

// errStopScan ends a scan early. It is not a failure.
var errStopScan = errors.New("enough was read")

// scan visits the records from one sequence through another.
func scan(ctx context.Context, j *journal.Journal, from, through uint64, visit func(journal.Record) error) error {
	if from > through {
		return nil
	}
	return ignoreStop(j.Scan(from, func(r journal.Record) error {
		if r.Sequence > through {
			return errStopScan
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(r)
	}))
}

func ignoreStop(err error) error {
	if errors.Is(err, errStopScan) {
		return nil
	}
	return err
}

// timeAt returns the time of an event, or of the oldest if retention has dropped that one.
func timeAt(j *journal.Journal, sequence uint64) (at time.Time, err error) {
	err = ignoreStop(j.Scan(sequence, func(r journal.Record) error {
		t, _ := event.Peek(r.Data, nil)
		at = query.Timestamp(t)
		return errStopScan
	}))
	return at, err
}

// firstAt finds the first event at or after a time by bisection, since times never go backwards.
func firstAt(j *journal.Journal, info journal.Info, at time.Time) (uint64, error) {
	var failed error
	before := sort.Search(int(info.Last+1-info.First), func(i int) bool {
		probed, err := timeAt(j, info.First+uint64(i))
		failed = cmp.Or(failed, err)
		return !probed.Before(at)
	})
	return info.First + uint64(before), failed
}
