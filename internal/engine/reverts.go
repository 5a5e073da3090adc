package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Another controller may undo what rollbook writes. The planner would write it again at once, and the two would go
// on for ever. So the engine remembers the last minute's writes, and records a Reverted fact when one is undone.

// noteResult remembers what a command has written. It is called once the result is in the state.
func (e *Engine) noteResult(c *event.Command, before, result *event.Result) {
	now := e.state.Steady
	switch {
	case c.Action == event.PatchNode:
		e.notePatchResult(c, before, result)
	case c.Action == event.CreateJob && result.Outcome == event.Done:
		e.writes.add(writeKey{event.MarkJob, c.Node.UID}, write{at: now})
	case c.Action == event.AddFinalizer && result.Outcome == event.Done:
		e.writes.add(writeKey{event.MarkFinalizer, c.Object.UID}, write{at: now})
		// The watch can show both the finalizer and its removal before the response has come.
		if r := e.state.Rollout(c.Object.Name); r != nil {
			e.checkFinalizer(r)
		}
	}
}

func (e *Engine) notePatchResult(c *event.Command, before, result *event.Result) {
	p := c.Patch
	switch {
	case result.Altered != nil && c.Altered == nil:
		// A webhook that leaves dry runs alone would otherwise have the patch sent and undone for ever.
		if last, recent := e.recentWrite(result.Altered.Marks[0], ""); recent && last.altered {
			e.countRevert(writeKey{mark: result.Altered.Marks[0]}, c.Node, !p.To.Outdated)
		}
	case !result.Outcome.Final():
	case c.Altered != nil:
		maps.DeleteFunc(e.writes.byKey, func(key writeKey, _ write) bool { return key.object == c.Node.UID })
		e.writes.add(writeKey{mark: c.Altered.Marks[0]}, write{at: e.state.Steady, altered: true})
	default:
		for _, mark := range p.From.Diff(p.To) {
			key := writeKey{mark, c.Node.UID}
			delete(e.writes.byKey, key)
			if result.Outcome == event.Done || result.Outcome == event.AlreadyDone {
				e.writes.add(key, write{at: e.state.Steady, patch: p})
			} else if mark == event.MarkOutdatedTaint && p.To.Outdated && before != nil && before.Outcome == event.Denied {
				// Every outdated node has such a patch. If they are refused, retrying them all is too much load.
				e.countRevert(key, c.Node, false)
			}
		}
		if n := e.state.Node(c.Node.Name); n != nil {
			e.checkNode(n)
		}
	}
}

// checkForRevert compares an object that has changed with what rollbook wrote to it. now is nil if it is gone.
func (e *Engine) checkForRevert(was, now event.Object) {
	switch was := was.(type) {
	case *event.Node:
		if n, exists := now.(*event.Node); exists {
			e.checkNode(n)
		}
	case *event.Rollout:
		if r, exists := now.(*event.Rollout); exists && r.Generation != was.Generation && !r.Deleting {
			for _, reverted := range slices.Collect(e.state.Reverts.All()) {
				e.observe(0, &event.Reverted{Mark: reverted.Mark})
			}
		} else if exists {
			e.checkFinalizer(r)
		}
	case *event.Job:
		j, exists := now.(*event.Job)
		_, own := e.state.CommandFor(was.Node.Name, event.Purpose{Action: event.DeleteJob, Object: was.UID})
		if _, recent := e.recentWrite(event.MarkJob, was.Node.UID); recent && !own && !was.Deleting && was.Ended == 0 && (!exists || j.Deleting) {
			e.countRevert(writeKey{event.MarkJob, was.Node.UID}, was.Node, false)
		}
	}
}

// watchedMarks are those that the planner would write again, or that would make it repeat an upgrade.
// The cordon is missing because a claim's step counts how often it is lifted, for each node.
var watchedMarks = []event.Mark{
	event.MarkClaim, event.MarkStateLabel, event.MarkOutdatedTaint, event.MarkKeepOffTaint, event.MarkRequest, event.MarkInstruction, event.MarkInstalled,
}

func (e *Engine) checkNode(n *event.Node) {
	// While a patch is open, a change may be that patch's. Its result has the node checked again.
	if _, open := node.OpenPatch(e.state, n); open {
		return
	}
	for _, mark := range watchedMarks {
		if last, recent := e.recentWrite(mark, n.UID); recent && isReverted(mark, last.patch.To, n.Marks) {
			e.countRevert(writeKey{mark, n.UID}, n.Ref, mark == event.MarkOutdatedTaint && n.Marks.Outdated)
		}
	}
}

func isReverted(mark event.Mark, written, now event.Marks) bool {
	switch mark {
	case event.MarkInstruction:
		// An agent writes its answer, and may remove the instruction along with it.
		return now.Agent.To != written.Agent.To && now.Agent.Status != event.AgentDone && now.Agent.Status != event.AgentFailed
	case event.MarkRequest:
		// On a failed node, a new request is someone's retry.
		return now.Claim.State() != event.StateFailed && !now.With(written, mark).Equal(now)
	default:
		return !now.With(written, mark).Equal(now)
	}
}

// hasLostClaim reports whether a node has rollbook's cordon, and no longer the claim that says so. A
// failed node is left out: it waits for a person, who may take it over by removing the claim.
func (e *Engine) hasLostClaim(before, now *event.Node) bool {
	if m := now.Marks; m.Claim != nil || !m.Cordoned || m.KeepCordoned {
		return false
	}
	if patch, open := node.OpenPatch(e.state, now); open && patch.Command.Patch.To.Claim == nil {
		// That may be rollbook's own release, and someone else's cordon after it.
		return before.ClaimLost
	}
	was := before.Marks.Claim
	return before.ClaimLost || was != nil && before.Marks.Cordoned && was.Cordon == event.CordonOurs && was.State() != event.StateFailed
}

func (e *Engine) checkFinalizer(r *event.Rollout) {
	if _, recent := e.recentWrite(event.MarkFinalizer, r.UID); recent && !r.HasFinalizer && !r.Deleting {
		e.countRevert(writeKey{event.MarkFinalizer, r.UID}, r.Ref, false)
	}
}

func (e *Engine) recentWrite(mark event.Mark, object event.UID) (write, bool) {
	last, found := e.writes.byKey[writeKey{mark, object}]
	return last, found && e.state.Steady.Sub(last.at) <= event.RevertWindow
}

// peopleEdit reports whether a person has reason to change the mark, perhaps on many nodes at once. Only a repeat on one node counts then.
func peopleEdit(mark event.Mark) bool {
	return mark == event.MarkRequest || mark == event.MarkInstruction || mark == event.MarkInstalled || mark == event.MarkJob
}

func (e *Engine) countRevert(key writeKey, object event.Ref, putBack bool) {
	delete(e.writes.byKey, key)
	if peopleEdit(key.mark) && e.writes.noteUndone(key, e.state.Steady) {
		return
	}
	before := cmp.Or(e.state.Reverted(key.mark), &event.Reverted{})
	// An optional mark may be undone on thousands of nodes at once. Once rollbook has stopped writing it, that is not recorded again.
	if key.mark.IsOptional() && before.LimitReached() && (before.PutBack || !putBack) {
		return
	}
	e.observe(0, &event.Reverted{Mark: key.mark, Count: before.Count + 1, Object: object, PutBack: putBack, At: e.state.Steady})
}

// expireReverts drops the counts that are old enough. It returns the time until rollbook may next write a mark again, or 0.
func (e *Engine) expireReverts() (next time.Duration) {
	if !e.state.Synced() {
		// The next list may be of an etcd that was restored from before these writes.
		e.writes = recentWrites{}
		return 0
	}
	for _, r := range slices.Collect(e.state.Reverts.All()) {
		// The state's clock stopped at its last event.
		left := event.RevertMemory - e.state.Steady.Sub(r.At) - time.Duration(e.now-e.state.Time)*time.Millisecond
		if left <= 0 {
			e.observe(0, &event.Reverted{Mark: r.Mark})
		} else if r.LimitReached() {
			next = sooner(next, left)
		}
	}
	return next
}
