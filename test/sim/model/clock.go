package model

import (
	"slices"
	"sort"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// Epoch is the wall-clock time at which every simulation begins.
const Epoch event.Time = 1_800_000_000_000

// Clock is virtual time, and all that is waiting to happen in it.
type Clock struct {
	now time.Duration
	// queue has the earliest last. Of two at one time, the first to be added runs first.
	queue []timer
}

type timer struct {
	at time.Duration
	do func()
}

// Now returns the time since Epoch.
func (c *Clock) Now() time.Duration { return c.now }

// Wall returns the true time of day.
func (c *Clock) Wall() event.Time { return Epoch + event.Time(c.now.Milliseconds()) }

// WallSeconds returns the time of day in whole seconds, as the API server writes it.
func (c *Clock) WallSeconds() event.Time { return c.Wall() / 1000 * 1000 }

// After has do called once the delay has passed.
func (c *Clock) After(delay time.Duration, do func()) {
	at := c.now + max(delay, 0)
	place := sort.Search(len(c.queue), func(i int) bool { return c.queue[i].at <= at })
	c.queue = slices.Insert(c.queue, place, timer{at, do})
}

// Idle reports whether nothing is waiting to happen.
func (c *Clock) Idle() bool { return len(c.queue) == 0 }

// Step runs the next thing that is due by the limit, and reports whether there was one.
func (c *Clock) Step(limit time.Duration) bool {
	last := len(c.queue) - 1
	if last < 0 || c.queue[last].at > limit {
		return false
	}
	next := c.queue[last]
	c.queue, c.now = c.queue[:last], next.at
	next.do()
	return true
}
