package engine

import (
	"sync"
	"time"
)

const (
	// BeatInterval is the longest that a running engine waits between two beats.
	BeatInterval = time.Second
	// MaxGap is the longest time between two beats that is not a freeze.
	MaxGap = 2 * time.Second
	// catchUpTime is how long after a freeze nothing is sent, so that the watches can deliver what happened during it.
	catchUpTime = time.Second
	// overloadWindow is how soon after one freeze another must begin to be put down to an overloaded machine.
	overloadWindow = 10 * time.Second
)

// FreezeDetector notices when the engine has not been running: the process was stopped, its VM was paused, or it waited
// for the disk. Inputs pile up meanwhile, so the state is out of date although it says that it is synced.
//
// A beat is no event. The zero value has not beaten yet, and is safe for concurrent use.
type FreezeDetector struct {
	mu     sync.Mutex
	last   Instant
	synced bool
	// caughtUpAt and overloadedUntil are on the monotonic clock.
	caughtUpAt, overloadedUntil time.Duration
}

// Beat says that the engine is about to take its inputs. It returns the value for Instant.Frozen.
func (p *FreezeDetector) Beat(at Instant) (frozen time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.last
	p.last = at
	if last.Wall == 0 {
		return 0
	}
	if at.Since(last) > MaxGap {
		p.caughtUpAt = at.Elapsed + catchUpTime
	}
	if frozen = at.Elapsed - last.Elapsed; frozen <= MaxGap {
		return 0
	}
	// If every batch is slow, part of each has to count, or no timeout would ever run out.
	if last.Elapsed < p.overloadedUntil {
		frozen -= MaxGap
	}
	p.overloadedUntil = at.Elapsed + overloadWindow
	return frozen
}

// Published says that the executor has been given a batch's commands, and whether the state after it is synced.
func (p *FreezeDetector) Published(synced bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.synced = synced
}

// UpToDate reports whether the open commands rest on a present view of the cluster. While they do not,
// the planner could not withdraw one after a pause, so none may be sent.
func (p *FreezeDetector) UpToDate(at Instant) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.synced && at.Elapsed >= p.caughtUpAt && at.Since(p.last) <= MaxGap
}
