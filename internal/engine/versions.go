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
	// mu is needed because the executor reads the nodes through Engine.Newest.
	mu sync.Mutex
	// byUID has a nil Node for a rollout, a Job and a deleted node.
	byUID map[event.UID]event.NodeCopy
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
	uid := o.Identity().UID
	if version < c.byUID[uid].Version {
		return false
	}
	node, _ := o.(*event.Node)
	c.byUID[uid] = event.NodeCopy{Node: node, Version: version}
	return true
}

func (c *latestVersions) forget(uid event.UID, aheadOfWatch bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.byUID[uid]; known && aheadOfWatch {
		c.byUID[uid] = event.NodeCopy{Version: deletedVersion}
	} else {
		delete(c.byUID, uid)
	}
}

func (c *latestVersions) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.byUID)
}

// Newest returns the newest copy of a node that the engine has received, even one that changed only the
// resourceVersion. The executor uses it to patch a node without reading it first. It is safe for concurrent use.
func (e *Engine) Newest(node event.UID) (event.NodeCopy, bool) {
	e.latest.mu.Lock()
	defer e.latest.mu.Unlock()
	newest := e.latest.byUID[node]
	return newest, newest.Node != nil
}
