package audit

import (
	"bytes"
	"errors"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/journal"
)

var errEnough = errors.New("the rest of the segment is not needed")

var checkpoint = []event.Body{&event.Checkpoint{}}

// storedSnapshot restates the state as of through, and then repeats the events up to base,
// the last before its segment.
type storedSnapshot struct {
	through, base uint64
	// within is a sequence by which to ask for its segment.
	within uint64
}

// findSnapshots returns the journal's snapshots, oldest first. Each names the last sequence of the segment before.
func findSnapshots(j *journal.Journal) (found []storedSnapshot, err error) {
	first := j.Info().First
	for within := uint64(0); ; {
		s, repeats := storedSnapshot{within: within}, uint64(0)
		err := s.records(j, func(r journal.Record, repeated bool) error {
			s.base, repeats = r.Sequence, repeats+uint64(one(repeated))
			return nil
		})
		if err != nil || s.base == 0 {
			return found, err
		}
		s.through = s.base - min(repeats, s.base)
		if found = slices.Insert(found, 0, s); s.base < first {
			return found, nil
		}
		within = s.base
	}
}

// read visits the restated state, and returns the records that are repeated after it.
func (s storedSnapshot) read(j *journal.Journal, visit func(event.Event)) (repeats [][]byte, err error) {
	err = s.records(j, func(r journal.Record, repeated bool) error {
		if repeated {
			repeats = append(repeats, bytes.Clone(r.Data))
			return nil
		}
		e, err := event.Decode(s.through, r.Data)
		if err == nil {
			visit(e)
		}
		return err
	})
	return repeats, err
}

func (s storedSnapshot) records(j *journal.Journal, visit func(r journal.Record, repeated bool) error) error {
	restated := false
	err := j.Restore(s.within, func(r journal.Record) error {
		if !r.Snapshot {
			return errEnough
		}
		repeated := restated
		if !restated {
			_, restated = event.Peek(r.Data, checkpoint)
		}
		return visit(r, repeated)
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
