package engine

import (
	"math"
	"sync"

	"github.com/rollbook/rollbook/internal/event"
)

// latestVersions tracks the highest resourceVersion seen for each node, rollout and Job, so that an older
// copy never replaces a newer one. Copies arrive out of order, because the executor's reads and the
// responses to its patches are often ahead of the watch. The planner relies on always seeing its own writes.
//
// Versions are compared only from the start of a kind's list to the start of its next one. A list is newer than anything
// that was read before it began, even if its versions are lower, as they are after etcd is restored from a backup.
type latestVersions struct {
	// mu is needed because the executor reads the nodes through Engine.Newest.
	mu sync.Mutex
	// byKind has a nil Node for a rollout, a Job and a deleted node.
	byKind map[event.Kind]map[event.UID]event.NodeCopy
}

// deletedVersion is recorded for an object that the executor found deleted before the watch did. It
// makes accept reject whatever the watch still delivers for that object.
const deletedVersion = math.MaxUint64

// accept records the object's version. It returns false if a newer version has been seen. Version 0
// means that the object is not tracked, and is always accepted.
func (c *latestVersions) accept(o event.Object, version uint64) bool {
	if version == 0 {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	copies, uid := c.of(o.Kind()), o.Identity().UID
	if version < copies[uid].Version {
		return false
	}
	node, _ := o.(*event.Node)
	copies[uid] = event.NodeCopy{Node: node, Version: version}
	return true
}

// of returns the copies of one kind. The caller must hold mu.
func (c *latestVersions) of(kind event.Kind) map[event.UID]event.NodeCopy {
	if c.byKind[kind] == nil {
		c.byKind[kind] = map[event.UID]event.NodeCopy{}
	}
	return c.byKind[kind]
}

// markDeleted rejects every copy of the object until forget or reset.
func (c *latestVersions) markDeleted(kind event.Kind, uid event.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.of(kind)[uid] = event.NodeCopy{Version: deletedVersion}
}

func (c *latestVersions) forget(kind event.Kind, uid event.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byKind[kind], uid)
}

// reset forgets the copies of one kind, and returns them.
func (c *latestVersions) reset(kind event.Kind) map[event.UID]event.NodeCopy {
	c.mu.Lock()
	defer c.mu.Unlock()
	copies := c.byKind[kind]
	delete(c.byKind, kind)
	return copies
}

// Newest returns the newest copy of a node that the engine has received, even one that changed only the
// resourceVersion. The executor uses it to patch a node without reading it first. It is safe for concurrent use.
func (e *Engine) Newest(node event.UID) (event.NodeCopy, bool) {
	e.latest.mu.Lock()
	defer e.latest.mu.Unlock()
	newest := e.latest.byKind[event.Nodes][node]
	return newest, newest.Node != nil
}
