package engine

import (
	"math"
	"sync"

	"github.com/rollbook/rollbook/internal/event"
)

// latestVersions tracks the highest resourceVersion seen for each node, rollout and Job, so that an older
// copy never replaces a newer one. Copies arrive out of order, because the executor's reads and the
// responses to its patches are often ahead of the watch. The planner relies on always seeing its own writes.
type latestVersions struct {
	versions map[event.UID]uint64

	// mu guards nodes, which the executor reads through Engine.Newest.
	mu    sync.Mutex
	nodes map[event.UID]event.NodeCopy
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
	uid := o.Identity().UID
	if version < c.versions[uid] {
		return false
	}
	if c.versions == nil {
		c.reset()
	}
	c.versions[uid] = version
	if node, ok := o.(*event.Node); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.nodes[uid] = event.NodeCopy{Node: node, Version: version}
	}
	return true
}

func (c *latestVersions) forget(kind event.Kind, ref event.Ref, aheadOfWatch bool) {
	if kind != event.Nodes && kind != event.Rollouts && kind != event.Jobs {
		return
	}
	if _, known := c.versions[ref.UID]; known && aheadOfWatch {
		c.versions[ref.UID] = deletedVersion
	} else {
		delete(c.versions, ref.UID)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.nodes, ref.UID)
}

func (c *latestVersions) reset() {
	c.versions = map[event.UID]uint64{}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes = map[event.UID]event.NodeCopy{}
}

// Newest returns the newest copy of a node that the engine has received, even one that changed only the
// resourceVersion. The executor uses it to patch a node without reading it first. It is safe for concurrent use.
func (e *Engine) Newest(node event.UID) (event.NodeCopy, bool) {
	e.latest.mu.Lock()
	defer e.latest.mu.Unlock()
	newest, found := e.latest.nodes[node]
	return newest, found
}
