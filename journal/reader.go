package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"sync/atomic"
)

// reader reads one segment, up to the tip that the segment had when the reader was opened. It has
// its own file descriptor, so it keeps working if the segment is sealed or deleted meanwhile.
type reader struct {
	segment
	file   *os.File
	closed *atomic.Bool
}

type readers []reader

// openReaders opens the segments that choose selects. It starts again if retention deletes one of them first.
func (j *Journal) openReaders(choose func([]segment) ([]segment, error)) (readers, error) {
	for !j.closed.Load() {
		c := j.contents.Load()
		chosen, err := choose(c.segments())
		if err != nil {
			return nil, err
		}
		opened, err := j.openSegments(chosen)
		droppedMeanwhile := errors.Is(err, fs.ErrNotExist) && j.contents.Load().oldest().number != c.oldest().number
		if !droppedMeanwhile {
			return opened, err
		}
	}
	return nil, errClosed
}

func allSegments(segments []segment) ([]segment, error) { return segments, nil }

func (j *Journal) openSegments(segments []segment) (readers, error) {
	var opened readers
	for _, s := range segments {
		file, err := openRegular(segmentPath(j.dir, s.number))
		if err != nil {
			opened.close()
			return nil, fmt.Errorf("cannot read journal %s: %w", j.dir, err)
		}
		opened = append(opened, reader{segment: s, file: file, closed: &j.closed})
	}
	return opened, nil
}

func (rs readers) close() {
	for _, r := range rs {
		_ = r.file.Close()
	}
}

// withPages calls read while the file's pages cannot change. read may run inside a bbolt
// transaction, so it must not block on anything but the disk.
func (r reader) withPages(read func(pageFile) error) error {
	if r.live != nil {
		if pinned, err := r.live.pin(r.file, read); pinned {
			return err
		}
	}
	pages, err := readMeta(r.file)
	if err != nil {
		return err
	}
	return read(pages)
}

func (r reader) damagedAt(group uint64, at position, cause error) error {
	if group == 0 {
		return damagedAt(r.file.Name(), fmt.Sprintf("in its snapshot, before sequence %d", r.base+1), cause)
	}
	return damagedAt(r.file.Name(), fmt.Sprintf("at sequence %d", at.last+1), cause)
}

// cursor is the start of the next group to read.
type cursor struct {
	key frameKey
	at  position
}

// groups visits the groups in order, after checking their hashes. It starts with the group that
// contains sequence from, or an earlier one. If from is 0, it starts with the snapshot.
func (r reader) groups(from uint64, visit func(*group) error) error {
	c := cursor{at: r.start()}
	if from > r.base && r.last > r.base {
		from = min(from, r.last)
		if err := r.withPages(func(pages pageFile) error { return c.seek(pages, from) }); err != nil {
			return r.damagedAt(from, position{last: from - 1}, err)
		}
	}
	var g group
	for c.at.frames < r.frames {
		g = group{key: c.key, frames: g.frames[:0]}
		err := r.withPages(func(pages pageFile) error { return c.readGroup(pages, &g, r.frames) })
		// Close released the lock, so another writer may have changed the file during the read.
		if r.closed.Load() {
			return errClosed
		}
		if err == nil && c.at.frames == r.frames && c.at != r.position {
			err = errors.New("the hash chain does not end at the segment's tip")
		}
		if err != nil {
			return r.damagedAt(g.key.group, c.at, err)
		}
		if err := visit(&g); err != nil {
			return err
		}
	}
	if c.at != r.position {
		return damaged(r.file.Name(), errors.New("its tip is invalid"))
	}
	return nil
}

// seek moves to the start of the group that contains a sequence. It takes the position from the
// group's first frame without checking it. That is safe because the hash covers both the key and
// the frame, so readGroup fails if either is wrong.
func (c *cursor) seek(pages pageFile, sequence uint64) error {
	root, err := pages.bucket()
	if err != nil {
		return err
	}
	_, e, err := root.floor(frameKey{group: sequence, index: math.MaxUint32}.encode())
	if err != nil {
		return err
	}
	found, ok := decodeFrameKey(e.key)
	if !ok || found.group == 0 || found.group > sequence {
		return errMissingFrame
	}
	return ignoreStop(root.ascend(frameKey{group: found.group}.encode(), func(leaf node, e element) error {
		key, ok := decodeFrameKey(e.key)
		if !ok || key.group != found.group {
			return errMissingFrame
		}
		value, err := leaf.value(e)
		if err != nil {
			return err
		}
		f, _, err := cutFrame(value)
		if err != nil {
			return err
		}
		*c = cursor{key: key, at: position{last: key.group - 1, frames: key.index, head: f.prevHash}}
		return errStop
	}))
}

var errMissingFrame = errors.New("a frame is missing")

// readGroup reads the next group into g. It stops early once the segment's first frames frames have
// been read, because later ones were appended after the reader was opened.
func (c *cursor) readGroup(pages pageFile, g *group, frames uint32) error {
	root, err := pages.bucket()
	if err != nil {
		return err
	}
	err = root.ascend(g.key.encode(), func(leaf node, e element) error {
		key, ok := decodeFrameKey(e.key)
		if !ok || key.index != c.at.frames {
			return errMissingFrame
		}
		if len(g.frames) > 0 {
			flags, err := leaf.bytesAt(e.valueAt, 1)
			if err != nil {
				return err
			}
			if flags[0]&startsGroupFlag != 0 {
				c.key = key
				return errStop
			}
		}
		if key.group != g.key.group {
			return errMissingFrame
		}
		value, err := leaf.value(e)
		if err != nil {
			return err
		}
		return c.addFrames(value, g, frames)
	})
	if err == nil {
		return errMissingFrame
	}
	return ignoreStop(err)
}

// addFrames adds the frames of one entry to the group.
func (c *cursor) addFrames(value []byte, g *group, frames uint32) error {
	for {
		f, rest, err := cutFrame(value)
		if err != nil {
			return err
		}
		if err := g.add(f, c.at); err != nil {
			return err
		}
		c.at, value = g.frames[len(g.frames)-1].end, rest
		if c.at.frames == frames {
			return errStop
		}
		if len(value) == 0 {
			return nil
		}
	}
}

func (r reader) expand(g *group) ([]byte, error) {
	records, err := g.expand()
	if err != nil {
		return nil, r.damagedAt(g.key.group, position{last: g.key.group - 1}, err)
	}
	return records, nil
}

// records visits the records of the groups that r.groups visits. It includes the snapshot only if from is 0.
func (r reader) records(from uint64, visit func(Record) error) error {
	return r.groups(from, func(g *group) error {
		if g.kind() == clusterKind || g.kind() == snapshotKind && from > 0 {
			return nil
		}
		records, err := r.expand(g)
		if err != nil {
			return err
		}
		return g.each(records, visit)
	})
}
