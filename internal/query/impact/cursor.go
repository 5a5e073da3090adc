package impact

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/journal"
)

// errEnough ends a scan early. It is not a failure.
var errEnough = errors.New("enough was read")

// cursor feeds a journal to a fold, from the snapshot before some time, and can go on when the journal has grown.
type cursor struct {
	journal *journal.Journal
	from    event.Time
	types   []event.Body
	// mentioning are further types, which are read only if the record contains mention.
	mentioning []event.Body
	mention    []byte
	// apply returns false when it needs no more events.
	apply func(event.Event) bool

	// last is the last record that was read, or 0 before the snapshot.
	last uint64
	done atomic.Bool
}

func (c *cursor) wants(record []byte) bool {
	if _, wanted := event.Peek(record, c.types); wanted {
		return true
	}
	_, wanted := event.Peek(record, c.mentioning)
	return wanted && bytes.Contains(record, c.mention)
}

// advance reads up to a sequence. After an error the cursor must not be used again.
func (c *cursor) advance(ctx context.Context, through uint64) error {
	if c.done.Load() {
		return nil
	}
	err := event.DecodeAll(func(add func(uint64, []byte) error) error {
		visit := func(r journal.Record) error {
			if r.Sequence > through || c.done.Load() {
				return errEnough
			}
			if c.last = r.Sequence; ctx.Err() != nil {
				return ctx.Err()
			}
			if c.wants(r.Data) {
				return add(r.Sequence, r.Data)
			}
			return nil
		}
		if c.last == 0 {
			first, err := history.SegmentAt(c.journal, c.from)
			if err == nil {
				err = c.journal.Restore(min(first, through), visit)
			}
			if err != nil {
				return err
			}
		}
		return c.journal.Scan(c.last+1, visit)
	}, func(e event.Event) {
		if !c.done.Load() && !c.apply(e) {
			c.done.Store(true)
		}
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
