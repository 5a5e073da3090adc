package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// hear journals what people have newly asked of the rollout, and settles which of it counts.
func (d *pass) hear(sc *scope) {
	asks, heard := sc.Controls, &sc.heard
	wasAborted := sc.aborted()
	if sc.hasTarget() || asks.Abort.Stamp == "" {
		d.hearAbort(sc)
	}
	if sc.hasTarget() || asks.Promote.Stamp == "" {
		d.hearFor(sc, asks.Promote, &heard.Promote, &heard.ExpiredPromote)
	}
	if sc.Invalid != "" {
		return
	}
	var change event.ControlRequest
	switch {
	case sc.Spec.Paused && !heard.Paused:
		change = event.ControlRequest{Verb: event.Pause, Manager: asks.Pauser}
	case !sc.Spec.Paused && heard.Paused:
		change = event.ControlRequest{Verb: event.Resume, Manager: asks.Pauser}
	case wasAborted && asks.Abort.Stamp == "":
		change = event.ControlRequest{Verb: event.Resume}
	}
	// A note that was there before the journal was says nothing of the present.
	noted := asks.Note.Stamp != heard.Note && d.s.RolloutStatus(sc.Name) != nil && sc.bearsOut(asks.Note.Verb)
	if change.Verb != "" && (!noted || asks.Note.Verb != change.Verb) {
		d.acknowledge(sc, change, false)
	}
	if noted {
		d.acknowledge(sc, asks.Note, false)
	}
	heard.Paused, heard.Note = sc.Spec.Paused, asks.Note.Stamp
}

// hearFor hears a request that is for one target. Once the rollout has another, it is spent for good.
func (d *pass) hearFor(sc *scope, ask event.ControlRequest, heard, spent *string) {
	fresh := ask.Stamp != *heard
	if fresh {
		*heard, *spent = ask.Stamp, ""
	}
	if ask.Stamp == "" {
		return
	}
	if (fresh || sc.retargeted(d.s)) && !sc.isTarget(ask.Target) {
		*spent = ask.Stamp
	}
	if fresh {
		d.acknowledge(sc, ask, *spent != "" || ask.Verb == event.Promote && sc.approved() == 0)
	}
}

// hearAbort keeps an abort that names another target until the next comes. Given just
// after a change of the template, it can be seen before that change is.
func (d *pass) hearAbort(sc *scope) {
	ask, heard := sc.Controls.Abort, &sc.heard
	fresh := ask.Stamp != heard.Abort
	d.hearFor(sc, ask, &heard.Abort, &heard.ExpiredAbort)
	switch {
	case fresh:
		heard.EarlyAbort = heard.ExpiredAbort != ""
	case heard.EarlyAbort && sc.isTarget(ask.Target):
		heard.EarlyAbort, heard.ExpiredAbort = false, ""
		d.acknowledge(sc, ask, false)
	case sc.retargeted(d.s):
		heard.EarlyAbort = false
	}
}

func (d *pass) acknowledge(sc *scope, ask event.ControlRequest, ignored bool) {
	d.emit(&event.Control{Rollout: sc.Name, UID: sc.UID, Run: d.runNumber(sc), At: d.s.Time, Request: ask, Ignored: ignored})
}

// bearsOut reports whether the rollout is as a note with this verb would have left it.
func (sc *scope) bearsOut(verb event.Verb) bool {
	switch verb {
	case event.Pause:
		return sc.Spec.Paused
	case event.Resume:
		return !sc.Spec.Paused && !sc.aborted()
	default:
		return verb == event.Rollback || verb == event.Retry
	}
}

// isTarget also knows the target by the name that it had before an ignored label changed.
func (sc *scope) isTarget(name string) bool {
	return name == sc.target.Name || len(sc.sets) == 1 && slices.Contains(sc.sets[0].current, name)
}

func (sc *scope) aborted() bool { return sc.heard.Abort != "" && sc.heard.ExpiredAbort == "" }

// approved returns how many waves have been promoted.
func (sc *scope) approved() int {
	if promote := sc.Controls.Promote; promote.Stamp != "" && promote.Stamp == sc.heard.Promote && sc.heard.ExpiredPromote == "" {
		return 1 + slices.IndexFunc(sc.Spec.Waves, func(w event.Wave) bool { return w.Name == promote.Wave })
	}
	return 0
}
