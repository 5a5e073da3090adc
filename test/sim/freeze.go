package sim

import (
	"time"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// Freeze stops rollbook for a time, as SIGSTOP does. Its timers, and the watch events and replies that arrive, wait.
func (w *World) Freeze(length time.Duration) {
	p := w.process
	if p == nil || p.batches == 0 || p.frozen {
		return
	}
	w.tracef("fault", "rollbook is frozen for %v", length)
	p.stopBeating(length)
	p.frozen = true
	w.clock.After(length, p.thaw)
	if length > leaseDuration {
		w.cover("Lease lost in a freeze")
		p.after(length+w.random.Between(ms, 200*ms), func() { p.beginNewTerm() })
	}
}

// thaw ends a freeze, and does what has been waiting, in order.
func (p *process) thaw() {
	overdue := p.overdue
	p.frozen, p.overdue = false, nil
	for _, do := range overdue {
		p.whenRunning(do)
	}
	p.whenRunning(func() { p.report() })
}

// whenRunning does something now or, during a freeze, at its end. A process that has been killed does nothing.
func (p *process) whenRunning(do func()) {
	switch {
	case !p.alive():
	case p.frozen:
		p.overdue = append(p.overdue, do)
	default:
		do()
	}
}

// stopBeating says that the engine cannot begin a step for a time.
func (p *process) stopBeating(length time.Duration) {
	p.beatWhileIdle()
	p.late = true
	p.checker.Freezes(length)
}

// beatWhileIdle makes up for the beats of an engine that has had nothing to do. They are not timers, because the
// simulation would then never become idle.
func (p *process) beatWhileIdle() {
	now := p.instant()
	for !p.late && p.lastBeat+engine.BeatInterval <= now.Elapsed {
		p.lastBeat += engine.BeatInterval
		p.freezeDetector.Beat(engine.Instant{Wall: now.Wall - event.Time((now.Elapsed - p.lastBeat).Milliseconds()), Elapsed: p.lastBeat})
	}
}

// beat returns the time of a step that begins now.
func (p *process) beat() engine.Instant {
	p.beatWhileIdle()
	at := p.instant()
	at.Frozen, p.lastBeat, p.late = p.freezeDetector.Beat(at), at.Elapsed, false
	return at
}

func (p *process) instant() engine.Instant {
	return engine.Instant{Wall: p.wall(), Elapsed: p.clock.Now() - p.startedAt}
}

// maySend reports whether the executor may begin an attempt or send a write.
func (p *process) maySend() bool {
	p.beatWhileIdle()
	return applyHook(p.options.Hooks.UpToDate, p.freezeDetector.UpToDate(p.instant()))
}

// freeze is mostly too short to cost the Lease, and sometimes too short to be noticed.
func (s *scenario) freeze(*model.Node) {
	s.Freeze(s.random.Between(100*ms, model.Pick(s.random, 4*time.Second, leaseDuration, leaseDuration, time.Minute, time.Hour)))
}

// beginNewTerm ends the term, reports the facts, and takes the Lease again.
func (p *process) beginNewTerm(facts ...event.Body) {
	p.loseLease()
	for _, fact := range facts {
		p.reportOne(fact)
	}
	p.acquireLease()
}
