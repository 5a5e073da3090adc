package audit

import (
	"bytes"
	"context"
	"errors"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/journal"
)

// Journal audits a journal that is not being written to. Reading it also checks its hash chain.
func Journal(ctx context.Context, j *journal.Journal, scope Scope) (*Report, error) {
	a, info := New(scope), j.Info()
	snapshots, err := findSnapshots(j)
	if err == nil && len(snapshots) > 0 && snapshots[0].base < info.First {
		err, snapshots = a.beginAt(j, snapshots[0]), snapshots[1:]
	}
	if err != nil {
		return nil, err
	}
	// A snapshot ends with copies of the events that were appended while it was written. repeats
	// are the copies that have yet to be compared with their originals.
	var repeats [][]byte
	compare := func(after uint64) (err error) {
		for ; err == nil && len(snapshots) > 0 && snapshots[0].through <= after; snapshots = snapshots[1:] {
			comparison := a.Compare()
			repeats, err = snapshots[0].read(j, comparison.Add)
			comparison.End()
		}
		return err
	}
	if err := compare(info.First - 1); err != nil {
		return nil, err
	}
	err = j.Scan(info.First, func(r journal.Record) error {
		e, err := event.Decode(r.Sequence, r.Data)
		if err != nil {
			return err
		}
		a.Apply(e)
		if len(repeats) > 0 {
			if !bytes.Equal(repeats[0], r.Data) {
				a.about(nil, "").violation(Replay, "the next snapshot repeats this event otherwise than it was recorded")
			}
			repeats = repeats[1:]
		}
		if !r.EndsBatch {
			return nil
		}
		return errors.Join(compare(r.Sequence), ctx.Err())
	})
	if err != nil {
		return nil, err
	}
	report := a.Report()
	report.Journal, report.Head = info.ID, info.Head
	return report, nil
}

// beginAt restores the snapshot that replaces the segments which retention has deleted. The copies
// of events at its end are checked like any other events.
func (a *Auditor) beginAt(j *journal.Journal, s storedSnapshot) error {
	repeats, err := s.read(j, a.Restore)
	if err != nil {
		return err
	}
	for i, record := range repeats {
		e, err := event.Decode(s.through+uint64(i)+1, record)
		if err != nil {
			return err
		}
		a.Apply(e)
	}
	return nil
}
