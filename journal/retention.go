package journal

import "math"

const (
	// defaultSegmentSize is also how much a restart may have to replay after the snapshot.
	defaultSegmentSize = 8 << 20
	minSegmentSize     = 4 << 10
	// Retention drops whole segments, so each should be a small part of what is retained.
	segmentsPerSize = 8
	segmentsPerAge  = 4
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

// oldestExpired reports whether the oldest segment was sealed more than RetainAge ago.
func (j *Journal) oldestExpired(c *contents) bool {
	if j.options.RetainAge == 0 || len(c.older) == 0 {
		return false
	}
	next := c.newest
	if len(c.older) > 1 {
		next = c.older[1]
	}
	return j.now().Sub(next.created) >= j.options.RetainAge
}

// retain deletes the oldest segments until the rest are within RetainAge, and are small enough to
// stay within RetainSize when the newest is full.
func (j *Journal) retain() error {
	for {
		c := j.contents.Load()
		growth := max(j.options.SegmentSize, c.snapshotBytes) - c.recordBytes
		fits := c.size() <= j.options.RetainSize-max(growth, 0)
		if len(c.older) == 0 || fits && !j.oldestExpired(c) {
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
