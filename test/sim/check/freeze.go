package check

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

const (
	// unnoticedFreeze is how much of each freeze rollbook may take for time in which it ran.
	unnoticedFreeze = 2 * time.Second
	// catchUpTime is how long after a freeze the watches get to deliver before anything is sent.
	catchUpTime = time.Second
	// attemptTimeout is how long an attempt can go on. rollbook dates an answer from its start.
	attemptTimeout = 10 * time.Second
	// liveReadLife is how long a live read permits a step.
	liveReadLife = 5 * time.Second
)

// freeze is the part of a freeze, or of a wait for the disk, that rollbook has to notice.
type freeze struct{ from, until time.Duration }

// freezes are in order, and do not overlap.
type freezes []freeze

// between returns how much of a span rollbook was frozen.
func (all freezes) between(from, until time.Duration) (frozen time.Duration) {
	for _, f := range all {
		frozen += max(0, min(until, f.until)-max(from, f.from))
	}
	return frozen
}

// Freezes says that the engine cannot run for a time from now.
func (c *Checker) Freezes(length time.Duration) {
	f, all := freeze{c.now() + unnoticedFreeze, c.now() + length}, c.stopwatch.freezes
	if len(all) > 0 {
		f.from = max(f.from, all[len(all)-1].until)
	}
	if f.from < f.until {
		c.stopwatch.freezes = append(all, f)
	}
}

// endFreeze ends the freeze of a process that has been killed.
func (c *Checker) endFreeze() {
	all := c.stopwatch.freezes
	for i := range all {
		all[i].until = min(all[i].until, c.now()-catchUpTime)
	}
}

// timeOfAnswer returns how new an answer is that rollbook gets now. It may have waited through a freeze, and is then as old as
// its question. rollbook cannot know how old that is if its clock has been set since.
func (c *Checker) timeOfAnswer(askedAt time.Duration) time.Duration {
	if c.stopwatch.freezes.between(askedAt, c.now()) > 0 && c.clockSetAt < askedAt-attemptTimeout {
		return askedAt
	}
	return c.now()
}

// readIsRecent requires that a step is not decided on a live read from before a long freeze.
func (c *Checker) readIsRecent(command *event.Command, l liveRead) {
	if frozen := c.stopwatch.freezes.between(c.timeOfAnswer(l.podsAt), c.now()); frozen > liveReadLife {
		c.Failf(TrueView, "%s of %s is decided on a read from before a freeze of %v", command.Action, command.Object, frozen)
	}
}

// sendHasAView requires a view that is up to date for each write. Without one, rollbook would not know of a pause.
func (c *Checker) sendHasAView(command *event.Command) {
	// The executor learns that a view is lost only once that is on disk.
	if s := c.stopwatch; !s.running && c.now()-s.stoppedAt > unnoticedFreeze {
		c.Failf(TrueView, "%s of %s is sent %v after the view was lost", command.Action, command.Object, c.now()-s.stoppedAt)
	}
	for _, f := range c.stopwatch.freezes {
		if f.from < f.until && f.from < c.now() && c.now() < f.until+catchUpTime {
			c.Failf(TrueView, "%s of %s is sent before rollbook has caught up after a freeze", command.Action, command.Object)
		}
	}
}
