package run

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// controlSync is one call of SyncControls.
type controlSync struct {
	*Tracker
	s        *state.State
	selectOn func(*node.View) node.Selection
	events   []*event.Control
}

// SyncControls reads what people have asked of the rollout, and decides which of it applies.
// It returns an event for each request that is new. selectOn finds the rollout's pods on a node.
func (r *Tracker) SyncControls(s *state.State, selectOn func(*node.View) node.Selection) []*event.Control {
	c := &controlSync{Tracker: r, s: s, selectOn: selectOn}
	wasAborted := r.Aborted()
	// A promote or an abort names a target, so it cannot be judged while there is none.
	if r.HasTarget() || r.Controls.Abort.Stamp == "" {
		c.syncAbort()
	}
	if r.HasTarget() || r.Controls.Promote.Stamp == "" {
		c.syncPromote()
	}
	if r.Invalid == "" {
		c.syncPauseAndNote(wasAborted)
	}
	return c.events
}

// syncPromote handles a promote. It applies to one target. Once the rollout
// has another, it has expired, even if the rollout later returns to the first.
func (c *controlSync) syncPromote() {
	request, known := c.Controls.Promote, &c.ControlState
	isNew := request.Stamp != known.Promote
	if isNew {
		known.Promote, known.ExpiredPromote = request.Stamp, ""
	}
	if request.Stamp == "" {
		return
	}
	// The open run has the target under the name that it had before any DaemonSet joined or left.
	namesRun := IsOpen(c.s, c.Name) && c.s.LastRun(c.Name).Target.Name == request.Target
	if (isNew || c.TargetChanged(c.s)) && !c.isTarget(request.Target) && !namesRun {
		known.ExpiredPromote = request.Stamp
	}
	if isNew {
		c.add(request, c.ApprovedWaves() == 0)
	}
}

// syncPauseAndNote records a pause or a resume, and the note that rollbook's own
// commands leave. If both say the same, it records only the note, which names the person.
func (c *controlSync) syncPauseAndNote(wasAborted bool) {
	requests, known := c.Controls, &c.ControlState
	var change event.ControlRequest
	switch {
	case c.Spec.Paused && !known.Paused:
		change = event.ControlRequest{Verb: event.Pause, Manager: requests.Pauser}
	case !c.Spec.Paused && known.Paused:
		change = event.ControlRequest{Verb: event.Resume, Manager: requests.Pauser}
	case wasAborted && requests.Abort.Stamp == "":
		change = event.ControlRequest{Verb: event.Resume}
	}
	note := requests.LastControl
	// A note that is older than the journal says nothing about the present, unless its pause is still in force.
	recent := c.s.RolloutStatus(c.Name) != nil || note.Verb == event.Pause && requests.Pauser == event.Pause.FieldManager()
	newNote := note.Stamp != known.LastControl && recent && c.matchesState(note.Verb)
	if newNote && requests.PausedAgainSince(note) {
		c.add(note, false)
		change, newNote = event.ControlRequest{Verb: event.Pause, Manager: requests.Pauser}, false
	}
	if change.Verb != "" && (!newNote || note.Verb != change.Verb) {
		c.add(change, false)
	}
	if newNote {
		c.add(note, false)
	}
	known.Paused, known.LastControl = c.Spec.Paused, note.Stamp
}

func (c *controlSync) add(request event.ControlRequest, ignored bool) {
	c.events = append(c.events, &event.Control{Rollout: c.Name, UID: c.UID, Run: Number(c.s, c.Name), At: c.s.Time, Request: request, Ignored: ignored})
}

// matchesState reports whether the rollout is as a command with this verb would have left it.
func (c *controlSync) matchesState(verb event.Verb) bool {
	switch verb {
	case event.Pause:
		return c.Spec.Paused
	case event.Resume:
		return !c.Stopped()
	default:
		return verb == event.Rollback || verb == event.Retry
	}
}

func (c *controlSync) isTarget(name string) bool {
	return name == c.Target.Name || slices.Contains(c.Target.Aliases, name)
}

// ApprovedWaves returns how many waves have been promoted.
func (r *Tracker) ApprovedWaves() int {
	promote := r.Controls.Promote
	if promote.Stamp == "" || promote.Stamp != r.ControlState.Promote || r.ControlState.ExpiredPromote != "" {
		return 0
	}
	return 1 + slices.IndexFunc(r.Spec.Waves, func(w event.Wave) bool { return w.Name == promote.Wave })
}
