package journal

import (
	"errors"
	"fmt"
	"slices"
)

// load sets j.contents from the files, without changing them. It checks each segment's header and tip, and that
// each continues the one before. It fully verifies the unsealed segments, because a writer will modify those.
func (j *Journal) load(l listing) error {
	if l.unpacking {
		return fmt.Errorf("journal %s is a backup that was only partly unpacked; empty the folder and unpack it again", j.dir)
	}
	if len(l.segments) == 0 && l.written {
		return fmt.Errorf("journal %s is damaged: all its segments are missing; %w", j.dir, errDamage)
	}
	if len(l.segments) == 0 {
		return fmt.Errorf("%s is not a journal: it holds no %s file", j.dir, segmentSuffix)
	}
	segments := make([]segment, len(l.segments))
	for i, number := range l.segments {
		var err error
		if segments[i], err = readSegment(segmentPath(j.dir, number), number); err != nil {
			return err
		}
		if i > 0 {
			if err := checkLink(j.dir, segments[i-1], segments[i]); err != nil {
				return err
			}
		}
	}
	n := len(segments) - 1
	c := &contents{older: segments[:n], newest: segments[n], cluster: segments[n].cluster}
	// A segment is sealed only after the next one is on disk, so the next one has been lost.
	if c.newest.sealed {
		return missingAfter(j.dir, c.newest)
	}
	opened, err := j.openSegments(slices.DeleteFunc(slices.Clone(segments), func(s segment) bool { return s.sealed }))
	if err != nil {
		return err
	}
	defer opened.close()
	for _, r := range opened {
		err := r.verify(func(g *group, records []byte) error {
			if r.number == c.newest.number {
				c.addGroup(g, records)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	j.contents.Store(c)
	for _, size := range l.summaries {
		j.summaryBytes.Add(size)
	}
	return nil
}

// addGroup updates c for one group of the newest segment.
func (c *contents) addGroup(g *group, records []byte) {
	switch g.kind() {
	case snapshotKind:
		c.snapshotBytes += int64(g.storedSize)
	case recordsKind:
		c.recordBytes += int64(g.storedSize)
	case clusterKind:
		cluster, _ := cutRecord(records)
		c.cluster = string(cluster)
	}
}

func readSegment(path string, number uint64) (segment, error) {
	file, err := openRegular(path)
	if err != nil {
		return segment{}, fmt.Errorf("cannot read journal segment: %w", err)
	}
	defer func() { _ = file.Close() }()
	pages, err := readMeta(file)
	if err != nil {
		return segment{}, damaged(path, err)
	}
	s, err := pages.readHeaderAndTip()
	if _, newer := errors.AsType[newerFormat](err); newer {
		return segment{}, fmt.Errorf("cannot read journal segment %s: %w", path, err)
	}
	if err == nil && s.number != number {
		err = fmt.Errorf("it was written as %s of journal %s", segmentName(s.number), s.id)
	}
	if err != nil {
		return segment{}, damaged(path, err)
	}
	return s, nil
}

func checkLink(dir string, before, s segment) error {
	switch {
	case s.id != before.id:
		return fmt.Errorf("journal %s is damaged: %s is from another journal than %s (%s, not %s); %w",
			dir, segmentName(s.number), segmentName(before.number), s.id, before.id, errDamage)
	case s.number != before.number+1:
		return missingAfter(dir, before)
	case s.base != before.last || s.prevHash != before.head:
		return damagedAt(segmentPath(dir, s.number), fmt.Sprintf("at sequence %d", s.base+1),
			fmt.Errorf("it does not continue the chain of %s, which ends at sequence %d", segmentName(before.number), before.last))
	}
	return nil
}

func missingAfter(dir string, s segment) error {
	return fmt.Errorf("journal segment %s is missing, with the records from sequence %d; %w",
		segmentPath(dir, s.number+1), s.last+1, errDamage)
}
