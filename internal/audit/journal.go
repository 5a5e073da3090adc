package audit

import (
	"bytes"
	"context"
	"errors"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/journal"
)

// Journal audits the events of a journal that is not being written to. Reading it also checks its hash chain.
func Journal(ctx context.Context, j *journal.Journal, scope Scope) (*Report, error) {
	return WithSummaries(ctx, j, scope, func(*event.Summary) (*RunReport, error) { return nil, nil })
}

// WithSummaries is Journal, but takes a run from its summary if retention has dropped the run's beginning. load returns nil for a summary that is not there.
func WithSummaries(ctx context.Context, j *journal.Journal, scope Scope, load func(*event.Summary) (*RunReport, error)) (*Report, error) {
	a, summaries := New(scope), map[Scope]*RunReport{}
	err := a.read(ctx, j, func(event.Event, bool) error { return nil })
	if err != nil {
		return nil, err
	}
	for _, run := range a.runs() {
		if fact := a.summaries[run.scope()]; fact != nil && (run.Partial || run.Gone) {
			if summaries[run.scope()], err = load(fact); err != nil {
				return nil, err
			}
		}
	}
	report, info := a.assemble(summaries), j.Info()
	report.Journal, report.Head = info.ID, info.Head
	return report, nil
}

// read checks each event and snapshot of a journal, and calls applied after each event.
func (a *Auditor) read(ctx context.Context, j *journal.Journal, applied func(e event.Event, endsBatch bool) error) error {
	info := j.Info()
	snapshots, err := findSnapshots(j)
	if err == nil && len(snapshots) > 0 && snapshots[0].base < info.First {
		err, snapshots = a.beginAt(j, snapshots[0]), snapshots[1:]
	}
	if err != nil {
		return err
	}
	// A snapshot ends with copies of the events that were appended while it was written. repeats
	// are the copies that have yet to be compared with their originals.
	var repeats [][]byte
	compare := func(after uint64) (err error) {
		for ; err == nil && len(snapshots) > 0; snapshots = snapshots[1:] {
			if err := snapshots[0].measure(j); err != nil || snapshots[0].through > after {
				return err
			}
			comparison := a.Compare()
			repeats, err = snapshots[0].read(j, comparison.Add)
			comparison.End()
		}
		return err
	}
	if err := compare(info.First - 1); err != nil {
		return err
	}
	return j.Scan(info.First, func(r journal.Record) error {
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
			return applied(e, false)
		}
		return errors.Join(compare(r.Sequence), applied(e, true), ctx.Err())
	})
}

// beginAt restores the snapshot that replaces the segments which retention has deleted. The copies
// of events at its end are checked like any other events.
func (a *Auditor) beginAt(j *journal.Journal, s storedSnapshot) error {
	if err := s.measure(j); err != nil {
		return err
	}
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
