package mirror

import (
	"reflect"
	"time"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

const (
	// countsEvery is the least time between writes that change only counts and messages.
	countsEvery = time.Second
	// urgentEvery is the least time between urgent writes, so that a flapping phase does not cause a tight loop.
	urgentEvery = 50 * time.Millisecond
	// quietEvery is how often an unfinished rollout's status is computed while nothing happens. A node that hangs gives no event, and is named once it is slow.
	quietEvery = 15 * time.Second
)

// statusCache is what is known about one rollout's status in the cluster.
type statusCache struct {
	// written is the last status that the API server accepted, and decided is the decision that it was built from.
	written v1alpha1.NodeRolloutStatus
	decided *event.RolloutStatus
	// sequence is that of the latest state for which written is known to be correct.
	sequence uint64
	// checked is when the status was last computed or sent.
	checked  time.Time
	failures int
}

// due returns when the status should next be computed, or false if it cannot change before the state does.
func (c *statusCache) due(sequence uint64, decided *event.RolloutStatus, head string) (time.Time, bool) {
	switch {
	case c.failures > 0:
		return c.checked.Add(backoff(c.failures)), true
	case c.decided == nil:
		return time.Time{}, true
	case c.sequence == sequence:
		return c.checked.Add(quietEvery), decided.Phase != event.Complete
	case isUrgent(c.decided, decided) || head != c.written.JournalHead:
		return c.checked.Add(urgentEvery), true
	}
	return c.checked.Add(countsEvery), true
}

// isUrgent reports whether the change is one that someone may be waiting for.
func isUrgent(was, is *event.RolloutStatus) bool {
	return was != is && (was.Phase != is.Phase || was.Generation != is.Generation || was.Run != is.Run || !reflect.DeepEqual(was.Target, is.Target))
}

// differs reports whether the status has to be sent. After a failure that is
// always so, because the failed request may have been applied.
func (c *statusCache) differs(status v1alpha1.NodeRolloutStatus) bool {
	return c.failures > 0 || !reflect.DeepEqual(c.written, status)
}
