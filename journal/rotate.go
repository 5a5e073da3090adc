package journal

import (
	"fmt"
	"iter"
	"slices"
)

// Full reports whether it is time to Rotate. It does no I/O.
func (j *Journal) Full() bool {
	c, o := j.contents.Load(), j.options
	if c.newest.live == nil || j.lock == nil {
		return false
	}
	// Wait for at least as many bytes as the snapshot took, so that snapshots are at most
	// about half of what is written.
	if c.recordBytes >= max(o.SegmentSize, c.snapshotBytes) {
		return true
	}
	if o.RetainAge == 0 {
		return false
	}
	// Only Rotate deletes segments, and only sealed ones, so age alone must trigger it too.
	if j.isPastAge(c, 0) {
		// While KeepFrom keeps the oldest, a short RetainAge would otherwise pile up small segments, each with a snapshot.
		return j.oldestExpired(c)
	}
	return c.recordBytes > 0 && j.now().Sub(c.newest.created) >= o.RetainAge/segmentsPerAge
}

// Rotate starts a new segment, seals the previous one, and applies retention. snapshot yields the
// state as of sequence through, which must not be before the newest segment. The iterator may reuse
// its buffer, and may be nil for an empty snapshot.
//
// Appends may continue meanwhile, and block only while the new file is written. Records appended
// after through are copied to the end of the snapshot. If Rotate fails, every later write fails too.
func (j *Journal) Rotate(through uint64, snapshot iter.Seq2[[]byte, error]) error {
	j.rotating.Lock()
	defer j.rotating.Unlock()
	if err := j.write(func() error { return nil }); err != nil {
		return err
	}
	if err := j.rotate(through, snapshot); err != nil {
		return j.write(func() error { return writeFailed(j.dir, err) })
	}
	return nil
}

// rotate is ordered so that a crash at any point leaves a valid journal. Open finishes the remaining work.
func (j *Journal) rotate(through uint64, snapshot iter.Seq2[[]byte, error]) error {
	previous := j.contents.Load().newest
	if through < previous.base || through > previous.last {
		return fmt.Errorf("a snapshot as of sequence %d is outside the newest segment, which runs from %d to %d", through, previous.base, previous.last)
	}
	w, err := frameSnapshot(snapshot)
	if err != nil {
		return err
	}
	catchUp := func() error {
		return j.Scan(through+1, func(r Record) error {
			through = r.Sequence
			return w.add(snapshotKind, r.Data)
		})
	}
	// Catch up once without blocking appends, so that only a few records are left to copy while they are blocked.
	if err := catchUp(); err != nil {
		return err
	}
	err = j.write(func() error {
		err := catchUp()
		if err == nil {
			err = j.beginSegment(w)
		}
		if err != nil {
			return writeFailed(j.dir, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := previous.live.close(); err != nil {
		return err
	}
	if err := j.sealOlder(); err != nil {
		return err
	}
	return j.retain()
}

// frameSnapshot compresses the snapshot. It leaves the batch open, so that more records can be added.
func frameSnapshot(snapshot iter.Seq2[[]byte, error]) (*framer, error) {
	w, err := newFramer(snapshotKind)
	if err != nil || snapshot == nil {
		return w, err
	}
	for record, err := range snapshot {
		if err == nil {
			err = w.add(snapshotKind, record)
		}
		if err != nil {
			return nil, err
		}
	}
	return w, nil
}

// beginSegment moves the writer to a new segment that starts with the framer's batch.
func (j *Journal) beginSegment(w *framer) error {
	old := j.contents.Load()
	previous := old.newest
	c, err := j.createSegment(header{
		id: previous.id, number: previous.number + 1, base: previous.last,
		created: j.now(), prevHash: previous.head, cluster: old.cluster,
	}, w)
	if err != nil {
		return err
	}
	if c.newest.live, err = openLive(segmentPath(j.dir, c.newest.number)); err != nil {
		return err
	}
	previous.live = nil
	c.older = append(slices.Clip(old.older), previous)
	j.framer.endGroup()
	j.chain = chain{at: c.newest.position}
	j.contents.Store(c)
	return nil
}

// createSegment writes a new segment whose snapshot is the framer's current batch.
func (j *Journal) createSegment(h header, w *framer) (*contents, error) {
	frames, err := w.end(snapshotKind)
	if err != nil {
		return nil, err
	}
	links := chain{at: h.start()}
	entries := links.extend(frames)
	s := segment{header: h, tip: tip{position: links.at}}
	s.size, err = j.writeSegment(h, s.tip, entries)
	return &contents{newest: s, cluster: h.cluster, snapshotBytes: storedSize(entries)}, err
}

func (j *Journal) sealOlder() error {
	for i, s := range j.contents.Load().older {
		if s.sealed {
			continue
		}
		sealed, err := j.seal(s)
		if err != nil {
			return err
		}
		j.updateContents(func(c *contents) {
			c.older = slices.Clone(c.older)
			c.older[i] = sealed
		})
	}
	return nil
}

// seal rewrites a segment with one bbolt entry per group instead of one per frame. That removes
// half-filled pages, free pages and most keys. The frames, and so the hash chain, stay the same.
func (j *Journal) seal(s segment) (segment, error) {
	opened, err := j.openSegments([]segment{s})
	if err != nil {
		return s, err
	}
	defer opened.close()
	var entries []entry
	err = opened[0].groups(0, func(g *group) error {
		entries = append(entries, g.packed())
		return nil
	})
	if err != nil {
		return s, err
	}
	s.sealed = true
	s.size, err = j.writeSegment(s.header, s.tip, entries)
	return s, err
}
