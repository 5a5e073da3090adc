package audit

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// The CLI writes the note of a rollback or a retry after the change itself, and to another object. These are in milliseconds.
const (
	// maxNoteSkew is how long before the change the note may be seen, and how long after the start of a node.
	maxNoteSkew = 5000
	// maxNoteDelay is how long after the change it may be seen. A retry of many nodes takes a while.
	maxNoteDelay = 60_000
	// maxRunDelay is how long after a rollback's note its run may begin. The run waits for Kubernetes to see the template.
	maxRunDelay = 60_000
)

// requester returns the name and the reason given with the rollback or retry that caused an upgrade. If there is no
// name, it returns the field manager. A caller may have left no note, so only one from the time of the change counts.
func (l *upgradeLog) requester(r *row) (name, reason string) {
	earliest := r.askedAt - maxNoteSkew
	if r.AskedBy == event.Rollback.FieldManager() {
		earliest = min(earliest, l.earliestRollbackNote(r))
	}
	var notes []*event.Control
	for _, c := range l.controls {
		isCommand := (c.Request.Verb == event.Rollback || c.Request.Verb == event.Retry) && c.Request.Manager == r.AskedBy
		if isCommand && c.Rollout == r.Rollout && c.At >= earliest && c.At <= min(r.askedAt+maxNoteDelay, r.Started+maxNoteSkew) {
			notes = append(notes, c)
		}
	}
	if len(notes) == 0 {
		return r.AskedBy, ""
	}
	distance := func(c *event.Control) event.Time { return max(c.At-r.askedAt, r.askedAt-c.At) }
	nearest := slices.MinFunc(notes, func(a, b *event.Control) int { return cmp.Compare(distance(a), distance(b)) }).Request
	return cmp.Or(nearest.ClaimedBy, r.AskedBy), nearest.Reason
}

// earliestRollbackNote returns the time from which a note can be for the row's rollback, and not for the one before.
func (l *upgradeLog) earliestRollbackNote(r *row) event.Time {
	earliest := r.askedAt - maxRunDelay
	for _, run := range l.rollout(r.Rollout).runs {
		if run.Manager == r.AskedBy && run.Started < r.askedAt {
			earliest = max(earliest, run.Started+maxNoteSkew)
		}
	}
	return earliest
}
