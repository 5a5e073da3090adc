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

// outageAt reports whether an event says that rollbook has stopped watching pods, and since when.
func (c *clock) outageAt(e event.Event) (from event.Time, begins bool) {
	switch b := e.Body.(type) {
	case *event.Started:
		// A process that is killed writes no Stopped, so the outage is counted from its last event.
		return c.now, c.watching
	case *event.Stopped, *event.Lease:
		return c.timeOf(e), c.watching
	case *event.View:
		return c.timeOf(e), c.watching && b.Kind == event.Pods && !b.Synced
	}
	return 0, false
}

// advance moves to an event, and returns how much of the time since the previous one rollbook did not watch.
func (c *clock) advance(e event.Event) (unwatched event.Time) {
	if from, begins := c.outageAt(e); begins {
		c.watching, c.since = false, from
	}
	before := c.now
	c.now = c.timeOf(e)
	if c.jumped = e.Time - c.now; c.watching {
		return 0
	}
	unwatched = c.now - max(before, c.since)
	if view, ok := e.Body.(*event.View); ok && view.Kind == event.Pods && view.Synced {
		c.watching, c.since = true, c.now
	}
	return unwatched
}

// readyTime returns when a pod that is now seen to be Ready became so. The pod's own record of that is in
// whole seconds and by its node's clock, so it is used only if rollbook was not watching.
func (c *clock) readyTime(fact *event.Pod) event.Time {
	if c.watching || fact.ReadyAt == 0 {
		return c.now
	}
	return min(max(event.Time(fact.ReadyAt*1000+500)-c.jumped, c.since), c.now)
}
