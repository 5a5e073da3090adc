package check

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// stopwatch counts the true time for which a process has had a synced view, and has not been frozen.
type stopwatch struct {
	total, at time.Duration
	running   bool
	// stoppedAt is when it last stopped running.
	stoppedAt time.Duration
	freezes   freezes
	// began is the reading at which each node's present attempt began.
	began map[rowKey]time.Duration
	// firstReady is the first time in that attempt that the node waited for minReady.
	firstReady map[rowKey]*readySpan
}

// readySpan is a time for which a node's pods were Ready without a break, in readings of the stopwatch.
type readySpan struct {
	// timer tells one span from the next.
	timer    event.Steady
	from, to time.Duration
	over     bool
}

// followReady returns for how long the node's pods stayed Ready the first time.
func (s *stopwatch) followReady(key rowKey, row *event.Progress) time.Duration {
	span, waiting := s.firstReady[key], row.Reason.Code == event.MinReady
	switch {
	case span == nil && waiting:
		s.firstReady[key] = &readySpan{timer: row.Work.ReadyAt, from: s.total, to: s.total}
		return 0
	case span == nil:
		return 0
	case !span.over:
		span.to, span.over = s.total, !waiting || row.Work.ReadyAt != span.timer
	}
	return span.to - span.from
}

type rowKey struct{ rollout, node string }

func (s *stopwatch) set(now time.Duration, running bool) {
	if s.running {
		s.total += now - s.at - s.freezes.between(s.at, now)
		s.stoppedAt = now
	}
	s.at, s.running = now, running
}

// restore counts the attempts in an older journal as having begun at the start of the simulation.
func (s *stopwatch) restore(older *state.State) {
	clear(s.firstReady)
	for row := range older.Progress.All() {
		s.began[rowKey{row.Rollout, row.Node}] = 0
	}
}

func (c *Checker) noteRestarts(pod *event.Pod) {
	if was := c.actual.pods.get(pod.UID); was != nil && pod.Restarts > was.Restarts && (!pod.Ready || pod.ReadyAt != was.ReadyAt) {
		c.crashed[pod.UID] = true
	}
}

// ClockSet says that someone has set rollbook's wall clock.
func (c *Checker) ClockSet() { c.clockSetAt = c.now() }

// maxClockDrift is the most that an unreported jump of the clock, and rounding, may add to a timer.
const maxClockDrift = 1100 * time.Millisecond

func (c *Checker) timeoutWasFair(row *event.Progress) {
	r, key := c.observed.rollouts.named("", row.Rollout), rowKey{row.Rollout, row.Node}
	// A hook's server can refuse a node that is healthy, and no clock has a part in that.
	if c.Healthy && row.Phase == event.Failed && row.From != "" && row.Reason.Code != event.BeforeHookFailed && !c.rebootIsUnseen(row) && !c.rebootShowsLate(row) {
		c.Failf(FairClock, "%s failed as %s, though nothing was wrong with it", row.Node, row.Reason.Code)
	}
	if pod := row.Reason.Object; row.Reason.Code == event.CrashLoop && row.From != "" && !c.crashed[pod.UID] {
		c.Failf(FairClock, "%s failed for the restarts of %s, which are all from long ago", row.Node, pod)
	}
	began, timed := c.stopwatch.began[key]
	if !row.Claimed && (row.Phase == event.Current || row.Phase == event.Pending || row.Phase == event.Deferred) {
		delete(c.stopwatch.began, key)
		delete(c.stopwatch.firstReady, key)
		return
	}
	if !timed {
		began = c.stopwatch.total
		c.stopwatch.began[key] = began
	}
	ready := c.stopwatch.followReady(key, row)
	if r == nil || row.From == "" {
		return
	}
	var allowed time.Duration
	switch row.Reason.Code {
	case event.ReadyTimeout:
		allowed = r.Spec.ReadyTimeout + min(ready, r.Spec.MinReady)
	case event.DrainTimeout:
		allowed = c.drainAskedFor(r, row.Node).drainTimeout(r.Spec.Drain)
	default:
		return
	}
	if had := c.stopwatch.total - began; had+maxClockDrift < allowed {
		c.Failf(FairClock, "%s got %s after %v with a synced view, and is allowed %v", row.Node, row.Reason.Code, had, allowed)
	}
}
