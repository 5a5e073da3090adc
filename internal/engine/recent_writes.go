package engine

import (
	"maps"

	"github.com/rollbook/rollbook/internal/event"
)

// recentWrites holds the last minute's writes, to notice when another controller undoes one. It is kept only in
// memory: a restart forgets the writes, but the journal keeps how often they were undone.
type recentWrites struct {
	byKey map[writeKey]write
	// undone is when each write was last undone.
	undone map[writeKey]event.Steady
	// pruned is when the old entries were last dropped.
	pruned event.Steady
}

// writeKey is a mark, and the UID of the node or rollout that it is on. For a Job, it is that of the node.
type writeKey struct {
	mark   event.Mark
	object event.UID
}

type write struct {
	at event.Steady
	// patch is what wrote the mark, if that is on a node.
	patch *event.Patch
	// altered is set if the write was only a dry run, which passed after admission had rewritten the real one.
	altered bool
}

func (w *recentWrites) add(key writeKey, added write) {
	if added.at.Sub(w.pruned) > event.RevertWindow || w.byKey == nil {
		// The map is copied to free its memory: the start of a run adds a taint for every node.
		kept := map[writeKey]write{}
		maps.Copy(kept, w.byKey)
		maps.DeleteFunc(kept, func(_ writeKey, old write) bool { return added.at.Sub(old.at) > event.RevertWindow })
		maps.DeleteFunc(w.undone, func(_ writeKey, at event.Steady) bool { return added.at.Sub(at) > event.RevertMemory })
		w.byKey, w.pruned = kept, added.at
	}
	w.byKey[key] = added
}

// noteUndone reports whether this is the first time lately that the write was undone.
func (w *recentWrites) noteUndone(key writeKey, at event.Steady) (isFirst bool) {
	if w.undone == nil {
		w.undone = map[writeKey]event.Steady{}
	}
	last, found := w.undone[key]
	w.undone[key] = at
	return !found || at.Sub(last) > event.RevertMemory
}
