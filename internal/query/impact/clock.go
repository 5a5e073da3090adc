package impact

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// clock is the time of the present event, less the jumps of the wall clock. Unlike the
// steady clock it runs on while rollbook is down, since a node stays cordoned in that time.
type clock struct {
	now, jumped event.Time
	// watching is set while pods are seen as they change. since is when that last began or ended.
	watching bool
	since    event.Time
}

func milliseconds(d time.Duration) event.Time { return event.Time(d.Milliseconds()) }

func seconds(length event.Time) float64 { return float64(length) / 1000 }

func (c *clock) timeOf(e event.Event) event.Time {
	at := e.Time - c.jumped
	if jump, ok := e.Body.(*event.ClockJumped); ok {
		at -= milliseconds(jump.By)
	}
	return max(c.now, at)
}

// advance moves to an event, and returns how much of the time since the previous one rollbook did not watch.
func (c *clock) advance(e event.Event) (unwatched event.Time) {
	before := c.now
	c.now = c.timeOf(e)
	c.jumped = e.Time - c.now
	if _, started := e.Body.(*event.Started); started {
		// A process that is killed writes no Stopped, so the outage is counted from its last event.
		c.setWatching(false, before)
	}
	if !c.watching {
		unwatched = c.now - before
	}
	switch b := e.Body.(type) {
	case *event.Stopped, *event.Lease:
		c.setWatching(false, c.now)
	case *event.View:
		if b.Kind == event.Pods {
			c.setWatching(b.Synced, c.now)
		}
	}
	return unwatched
}

func (c *clock) setWatching(watching bool, at event.Time) {
	if c.watching != watching {
		c.watching, c.since = watching, at
	}
}

// readyTime returns when a pod that is now seen to be Ready became so. The pod's own record of that is in
// whole seconds and by its node's clock, so it is used only if rollbook was not watching.
func (c *clock) readyTime(fact *event.Pod) event.Time {
	if c.watching || fact.ReadyAt == 0 {
		return c.now
	}
	return min(max(event.Time(fact.ReadyAt*1000+500)-c.jumped, c.since), c.now)
}
