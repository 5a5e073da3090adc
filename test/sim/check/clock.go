package check

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// stopwatch counts the true time for which a process has had a synced view.
type stopwatch struct {
	total, at time.Duration
	running   bool
	// began is the reading at which each node's present attempt began.
	began map[rowKey]time.Duration
}

type rowKey struct{ rollout, node string }

func (s *stopwatch) set(now time.Duration, running bool) {
	if s.running {
		s.total += now - s.at
	}
	s.at, s.running = now, running
}

// restore counts the attempts in an older journal as having begun at the start of the simulation.
func (s *stopwatch) restore(older *state.State) {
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
	if c.Healthy && row.Phase == event.Failed && row.From != "" && !c.rebootIsUnseen(row) && !c.rebootShowsLate(row) {
		c.Failf(FairClock, "%s failed as %s, though nothing was wrong with it", row.Node, row.Reason.Code)
	}
	if pod := row.Reason.Object; row.Reason.Code == event.CrashLoop && row.From != "" && !c.crashed[pod.UID] {
		c.Failf(FairClock, "%s failed for the restarts of %s, which are all from long ago", row.Node, pod)
	}
	began, timed := c.stopwatch.began[key]
	if !row.Claimed && (row.Phase == event.Current || row.Phase == event.Pending || row.Phase == event.Deferred) {
		delete(c.stopwatch.began, key)
		return
	}
	if !timed {
		began = c.stopwatch.total
		c.stopwatch.began[key] = began
	}
	if r == nil || row.From == "" {
		return
	}
	var allowed time.Duration
	switch row.Reason.Code {
	case event.ReadyTimeout:
		allowed = r.Spec.ReadyTimeout
	case event.DrainTimeout:
		allowed = r.Spec.Drain.Timeout
	default:
		return
	}
	if had := c.stopwatch.total - began; had+maxClockDrift < allowed {
		c.Failf(FairClock, "%s got %s after %v with a synced view, and is allowed %v", row.Node, row.Reason.Code, had, allowed)
	}
}
