package audit

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// maxSilence is the longest that a running rollbook writes nothing while a timer runs: a minute, and some delay.
const maxSilence = 65 * time.Second

// lostTime is the time in which rollbook was not running, or its watches were down.
type lostTime struct {
	// notRunning is downtime, freezes and jumps of the clock. notSynced is the rest of the time without a view.
	notRunning, notSynced event.Time
	// syncedAt is the running time when the view was last synced.
	syncedAt event.Time
}

// runningTime is a clock that advances only while rollbook runs.
func (c *cluster) runningTime() event.Time { return c.now.Time - c.lost.notRunning }

// watchedTime is a clock that advances only while rollbook runs and is synced. Soaks and minReady are measured on it.
func (c *cluster) watchedTime() event.Time { return c.runningTime() - c.lost.notSynced }

// advanceClocks accounts for the time before the present event. synced is whether the view was synced in that time.
func (c *cluster) advanceClocks(body event.Body, before event.Time, synced bool) {
	passed := between(before, c.now.Time)
	if before == 0 || passed < 0 {
		passed = 0
	}
	running := passed
	switch b := body.(type) {
	case *event.Started:
		running = 0
	case *event.Frozen:
		running = max(0, passed-b.For)
	case *event.ClockJumped:
		running = max(0, passed-b.By)
	}
	c.lost.notRunning += milliseconds(passed - running)
	if !synced {
		c.lost.notSynced += milliseconds(running)
		return
	}
	c.lost.syncedAt = c.runningTime()
	if running <= maxSilence {
		return
	}
	// A soak has a timer, so this silence was a freeze that rollbook did not record.
	for _, r := range c.rollouts {
		if r.status.Reason.Code == event.Soaking && r.wave.released != 0 {
			r.wave.released += milliseconds(running - maxSilence)
		}
	}
}

func milliseconds(d time.Duration) event.Time { return event.Time(d.Milliseconds()) }
