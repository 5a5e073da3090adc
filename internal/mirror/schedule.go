package mirror

import (
	"reflect"
	"time"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

const (
	// countsEvery spaces the writes that bring only new counts and messages.
	countsEvery = time.Second
	// newsEvery keeps a rollout whose phase flaps from being written in a tight loop.
	newsEvery = 50 * time.Millisecond
)

// copyOfStatus is what is known of one rollout's status in the cluster.
type copyOfStatus struct {
	// written is the last status that the API server took, and standing what it was made from.
	written  v1alpha1.NodeRolloutStatus
	standing *event.RolloutStatus
	// sequence is the last view that written is known to be right for.
	sequence uint64
	// checked is when the status was last worked out or sent.
	checked  time.Time
	failures int
}

// due returns when the status should next be worked out, or false if the view is not new.
func (c *copyOfStatus) due(sequence uint64, standing *event.RolloutStatus, head string) (time.Time, bool) {
	switch {
	case c.failures > 0:
		return c.checked.Add(backoff(c.failures)), true
	case c.standing == nil:
		return time.Time{}, true
	case c.sequence == sequence:
		return time.Time{}, false
	case isNews(c.standing, standing) || head != c.written.JournalHead:
		return c.checked.Add(newsEvery), true
	}
	return c.checked.Add(countsEvery), true
}

// isNews reports a change that someone may be waiting for.
func isNews(was, is *event.RolloutStatus) bool {
	return was != is && (was.Phase != is.Phase || was.Generation != is.Generation || was.Run != is.Run || !reflect.DeepEqual(was.Target, is.Target))
}

// differs reports whether the status has to be sent. After a failure it always
// has, because the request may have landed.
func (c *copyOfStatus) differs(status v1alpha1.NodeRolloutStatus) bool {
	return c.failures > 0 || !reflect.DeepEqual(c.written, status)
}
