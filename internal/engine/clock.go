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
	// Frozen is how much of the time since the last Step the engine was not running. See [FreezeDetector].
	Frozen time.Duration
}

// Since returns the time from an earlier instant, by whichever clock says more. The
// monotonic clock may stand still while a machine is suspended.
func (at Instant) Since(earlier Instant) time.Duration {
	return max(at.Elapsed-earlier.Elapsed, time.Duration(at.Wall-earlier.Wall)*time.Millisecond)
}

var processStart = time.Now()

// Now reads the real clocks.
func Now() Instant {
	now := time.Now()
	return Instant{Wall: event.TimeOf(now), Elapsed: now.Sub(processStart)}
}

// jumpThreshold is how far the wall clock must get ahead of the monotonic clock, between two calls
// of Step, to count as a jump. Drift and NTP slewing stay below it.
const jumpThreshold = time.Second

// clock assigns times to events. They normally follow the wall clock. If that is set back, event times keep advancing
// at the rate of the monotonic clock instead: they must not go backwards, and standing still would stop every timer.
type clock struct {
	// anchor is the last instant at which the event time was taken from the wall clock.
	anchor Instant
	// wall is the wall clock at the present Step.
	wall event.Time
	// unrecordedFreeze is the time lost to freezes since the last event. It is recorded only with the next one. Otherwise, on a
	// slow disk, recording one freeze would cause the next.
	unrecordedFreeze time.Duration
	// resumedAt is the event time at the end of the last freeze or jump.
	resumedAt event.Time
}

// read returns the time for this batch's events, and how far the wall clock jumped ahead, if it
// did. last is the time of the journal's last event.
func (c *clock) read(at Instant, last event.Time) (now event.Time, jump time.Duration) {
	now, jump = c.advance(at, last)
	c.wall, c.unrecordedFreeze = at.Wall, c.unrecordedFreeze+at.Frozen.Truncate(time.Millisecond)
	if at.Frozen > 0 || jump > 0 {
		c.resumedAt = now
	}
	return now, jump
}

// timeOfResult returns the time to record for a result whose attempt began then by the wall clock. If there has been a
// freeze since, the answer may have waited through it, and a live read or a gate's pass must not look fresh.
func (c *clock) timeOfResult(began, now event.Time) event.Time {
	if at := now - max(0, c.wall-began); began != 0 && at < c.resumedAt {
		return at
	}
	return now
}

func (c *clock) advance(at Instant, last event.Time) (now event.Time, jump time.Duration) {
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
