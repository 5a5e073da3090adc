package journal

// entry is one key and value in the bbolt bucket. The value is one or more frames of one group.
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

// chain tracks the end of the hash chain in a segment that is being written.
type chain struct {
	at position
	// group is the frameKey.group of the last frame.
	group uint64
}

// extend adds the frames to the hash chain, and returns the entries to store.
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

// groupOf returns the frameKey.group for a group that starts at the given position.
func groupOf(k kind, at position) uint64 {
	if k == snapshotKind {
		return 0
	}
	return at.last + 1
}
