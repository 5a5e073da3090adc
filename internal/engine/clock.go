package engine

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// Instant is the wall clock and the monotonic clock, read at the same moment.
type Instant struct {
	Wall event.Time
	// Elapsed is the monotonic time since any fixed moment in the life of the process.
	Elapsed time.Duration
}

// jumpThreshold is how far the wall clock must get ahead of the monotonic clock, between two calls
// of Step, to count as a jump. Drift and NTP slewing stay below it.
const jumpThreshold = time.Second

// clock assigns times to events. They normally follow the wall clock. If that is set back, event times keep advancing
// at the rate of the monotonic clock instead: they must not go backwards, and standing still would stop every timer.
type clock struct {
	// anchor is the last instant at which the event time was taken from the wall clock.
	anchor Instant
}

// read returns the time for this batch's events, and how far the wall clock jumped ahead, if it
// did. last is the time of the journal's last event.
func (c *clock) read(at Instant, last event.Time) (now event.Time, jump time.Duration) {
	if c.anchor.Wall == 0 {
		c.anchor = Instant{Wall: max(at.Wall, last), Elapsed: at.Elapsed}
	}
	now = c.anchor.Wall + event.Time((at.Elapsed - c.anchor.Elapsed).Milliseconds())
	if at.Wall <= now {
		return now, 0
	}
	c.anchor = at
	if ahead := time.Duration(at.Wall-now) * time.Millisecond; ahead > jumpThreshold {
		jump = ahead
	}
	return at.Wall, jump
}
