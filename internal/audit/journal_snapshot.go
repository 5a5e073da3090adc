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

// storedSnapshot locates a snapshot. It has the state as of sequence through, followed by copies of
// the events up to base, which is the last sequence before its segment.
type storedSnapshot struct {
	through, base uint64
	// within is the sequence to pass to Journal.Restore to get this snapshot's segment.
	within uint64
	// measured is set once through is known.
	measured bool
}

// findSnapshots returns the journal's snapshots, oldest first. It walks backwards, since each
// snapshot's base is in the previous segment. It reads only their first records, so that the
// audit reaches the oldest segment before a writer's retention drops it.
func findSnapshots(j *journal.Journal) (found []storedSnapshot, err error) {
	first := j.Info().First
	for within := uint64(0); ; {
		s := storedSnapshot{within: within}
		err := s.records(j, func(r journal.Record, _ bool) error {
			s.base = r.Sequence
			return errEnough
		})
		if err != nil || s.base == 0 {
			return found, err
		}
		if found = slices.Insert(found, 0, s); s.base < first {
			return found, nil
		}
		within = s.base
	}
}

// measure works through out, unless that is known.
func (s *storedSnapshot) measure(j *journal.Journal) error {
	if s.measured {
		return nil
	}
	var repeats uint64
	err := s.records(j, func(_ journal.Record, repeated bool) error {
		repeats += uint64(oneIf(repeated))
		return nil
	})
	s.through, s.measured = s.base-min(repeats, s.base), true
	return err
}

// read visits the events of the snapshot's state, and returns the copied records that follow them.
func (s *storedSnapshot) read(j *journal.Journal, visit func(event.Event)) (repeats [][]byte, err error) {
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

func (s *storedSnapshot) records(j *journal.Journal, visit func(r journal.Record, repeated bool) error) error {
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
