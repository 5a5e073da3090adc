package journal

import "math"

const (
	// defaultSegmentSize is also how much a restart may have to replay after the snapshot.
	defaultSegmentSize = 8 << 20
	minSegmentSize     = 4 << 10
	// Retention drops whole segments, so each should be a small part of what is retained.
	segmentsPerSize = 8
	segmentsPerAge  = 4
	// minWarning is the least growth of which Expiring warns. One burst of records can be more than half of a small RetainSize.
	minWarning = 2 << 20
)

// withDefaults fills in the options for a volume of a given size, 0 if unknown.
func (o Options) withDefaults(volume int64) Options {
	if o.RetainSize == 0 {
		o.RetainSize = math.MaxInt64
	}
	if volume > 0 {
		o.RetainSize = min(o.RetainSize, volume/5*4)
	}
	if o.SegmentSize == 0 {
		o.SegmentSize = max(min(defaultSegmentSize, o.RetainSize/segmentsPerSize), minSegmentSize)
	}
	return o
}

// Expiring returns the last sequence that retention deletes soon, or 0 if there is none. That covers the segments which are past
// RetainAge, and those that RetainSize deletes before the journal has grown by half of that limit, or by 2 MiB if that is more. It does no I/O.
func (j *Journal) Expiring() (through uint64) {
	c := j.contents.Load()
	size := j.sizeWhenFull(c)
	for i := range len(c.older) + 1 {
		if !j.isPastAge(c, i) && size <= min(j.options.RetainSize/2, j.options.RetainSize-minWarning) {
			break
		}
		through, size = c.segment(i).last, size-c.segment(i).size
	}
	return through
}

// KeepFrom stops RetainAge from deleting a record and those after it, until the next call. 0 keeps none, and RetainSize
// never waits. For this to apply from the start, open the journal with AwaitBind, and call it before Bind.
func (j *Journal) KeepFrom(sequence uint64) { j.keepFrom.Store(sequence) }

// isPastAge reports whether the segment with this index was sealed more than RetainAge ago.
func (j *Journal) isPastAge(c *contents, i int) bool {
	return j.options.RetainAge > 0 && i < len(c.older) && j.now().Sub(c.segment(i+1).created) >= j.options.RetainAge
}

// oldestExpired reports whether RetainAge deletes the oldest segment now.
func (j *Journal) oldestExpired(c *contents) bool {
	keepFrom := j.keepFrom.Load()
	return j.isPastAge(c, 0) && (keepFrom == 0 || c.older[0].last < keepFrom)
}

// sizeWhenFull is the journal's size once the newest segment is full. Summaries that are over their limit, as after a
// change of RetainSize, are about to be removed, and must not cost any segment.
func (j *Journal) sizeWhenFull(c *contents) int64 {
	growth := max(j.options.SegmentSize, c.snapshotBytes) - c.recordBytes
	return c.size() + min(j.summaryBytes.Load(), j.summaryLimit()) + max(min(growth, math.MaxInt64/2), 0)
}

// retain deletes the oldest segments until the rest are within RetainAge, and are small enough to
// stay within RetainSize when the newest is full.
func (j *Journal) retain() error {
	for {
		c := j.contents.Load()
		if len(c.older) == 0 || j.sizeWhenFull(c) <= j.options.RetainSize && !j.oldestExpired(c) {
			return nil
		}
		j.updateContents(func(c *contents) { c.older = c.older[1:] })
		if err := removeIfPresent(segmentPath(j.dir, c.older[0].number)); err != nil {
			return err
		}
		// Sync after each deletion. If deletions reached the disk out of order, a crash could leave
		// a hole that looks like a lost segment.
		if err := j.lock.sync(); err != nil {
			return err
		}
	}
}
