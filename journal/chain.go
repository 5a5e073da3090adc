package journal

// entry is a key and value of the bucket. The value is one or more frames of one group.
type entry struct {
	key   frameKey
	value []byte
}

func storedSize(entries []entry) (size int64) {
	for _, e := range entries {
		size += int64(len(e.value))
	}
	return size
}

// chain is the end of a segment that is being written.
type chain struct {
	at position
	// group is the first part of the last frame's key.
	group uint64
}

// extend links the frames in, and returns them as they are stored.
func (c *chain) extend(frames []frame) []entry {
	entries := make([]entry, len(frames))
	for i := range frames {
		f := &frames[i]
		if f.startsGroup {
			c.group = groupOf(f.kind, c.at)
		}
		key := frameKey{group: c.group, index: c.at.frames}
		f.link(c.at, key)
		c.at, entries[i] = f.end, entry{key: key, value: f.stored}
	}
	return entries
}

// groupOf is the first part of the key of a group that starts at a position.
func groupOf(k kind, at position) uint64 {
	if k == snapshotKind {
		return 0
	}
	return at.last + 1
}
