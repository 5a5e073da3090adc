package journal

import (
	"fmt"
	"slices"
)

// Restore visits the records that rebuild the state as of sequence upTo: the snapshot of the segment
// that contains upTo, and then that segment's records through the end of upTo's batch. If upTo is 0, it
// visits the whole newest segment. If visit returns an error, Restore stops and returns it unwrapped.
func (j *Journal) Restore(upTo uint64, visit func(Record) error) error {
	opened, err := j.openReaders(func(segments []segment) ([]segment, error) {
		if upTo == 0 {
			return segments[len(segments)-1:], nil
		}
		i := slices.IndexFunc(segments, func(s segment) bool { return upTo <= s.last })
		if i < 0 {
			return nil, fmt.Errorf("journal %s ends at sequence %d, before %d", j.dir, segments[len(segments)-1].last, upTo)
		}
		if upTo < segments[i].base {
			return nil, fmt.Errorf("journal %s starts at sequence %d: retention has dropped %d", j.dir, segments[i].base+1, upTo)
		}
		return segments[i : i+1], nil
	})
	if err != nil {
		return err
	}
	defer opened.close()
	return ignoreStop(opened[0].records(0, func(r Record) error {
		// Only the snapshot is wanted. If it is empty, the EndsBatch test below never stops the walk.
		if upTo != 0 && upTo == opened[0].base && !r.Snapshot {
			return errStop
		}
		if err := visit(r); err != nil {
			return err
		}
		if upTo != 0 && r.Sequence >= upTo && r.EndsBatch {
			return errStop
		}
		return nil
	}))
}

// Scan visits the records from sequence from to the last one at the time of the call. It skips snapshots. If from
// is before Info().First, it starts at First. If visit returns an error, Scan stops and returns it unwrapped.
func (j *Journal) Scan(from uint64, visit func(Record) error) error {
	from = max(from, 1)
	if records := j.contents.Load().recent.from(from); records != nil && !j.closed.Load() {
		for _, r := range records {
			if err := visit(r); err != nil {
				return err
			}
		}
		return nil
	}
	opened, err := j.openReaders(func(segments []segment) ([]segment, error) {
		return slices.DeleteFunc(segments, func(s segment) bool { return s.last < from || s.last == s.base }), nil
	})
	if err != nil {
		return err
	}
	defer opened.close()
	for _, segment := range opened {
		err := segment.records(max(from, segment.base+1), func(r Record) error {
			if r.Sequence < from {
				return nil
			}
			return visit(r)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
