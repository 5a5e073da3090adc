package engine

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// sameRestoreWindow is the least time between two recorded restores of etcd. One restore is noticed many times:
// once for each object whose resourceVersion went back, and once for the Lease, in any order.
const sameRestoreWindow = time.Minute

// restoreDetector notices a restore of etcd when a list returns an object with a lower resourceVersion than it had
// before the list began. The Lease shows a restore too, but not if the backup was taken after its last renewal.
type restoreDetector struct {
	// beforeList has the versions that were known when a kind's list began. It is kept until a list of that kind is complete.
	beforeList map[event.Kind]map[event.UID]uint64
	recordedAt event.Time
}

func (d *restoreDetector) beginList(kind event.Kind, known map[event.UID]event.NodeCopy) {
	if d.beforeList[kind] == nil {
		d.beforeList[kind] = map[event.UID]uint64{}
	}
	for uid, c := range known {
		if c.Version != deletedVersion {
			d.beforeList[kind][uid] = c.Version
		}
	}
}

func (d *restoreDetector) endList(kind event.Kind) { delete(d.beforeList, kind) }

// wentBack reports whether the object is older than it was before the list began. Version 0 cannot be compared.
func (d *restoreDetector) wentBack(o event.Object, version uint64) bool {
	return version != 0 && version < d.beforeList[o.Kind()][o.Identity().UID]
}

// recordRestore records a restore of etcd, unless it has just done so.
func (e *Engine) recordRestore() {
	if e.now.UTC().Sub(e.restores.recordedAt.UTC()) >= sameRestoreWindow {
		e.restores.recordedAt = e.now
		e.observe(0, &event.EtcdRestored{})
	}
}
