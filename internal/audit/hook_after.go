package audit

import (
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
)

// afterTracker checks the second half of Undone: each hook in the claim gets its after, with the
// right outcome and in reverse order, before it leaves the claim or the node is uncordoned.
type afterTracker struct {
	*recorder
	// changes are those of the batch's patches. A node's health depends on decisions that can come after its patch.
	changes []holderChange
	// workEnded has, by runningTime, when a holder's outcome was first written since its start, or 0 if the journal does not show that.
	// It is written again after a restore of etcd, but the timeout keeps running.
	workEnded map[rolloutNode]event.Time
}

func newAfterTracker(rec *recorder) *afterTracker {
	return &afterTracker{recorder: rec, workEnded: map[rolloutNode]event.Time{}}
}

func (t *afterTracker) follow(body event.Body) {
	switch b := body.(type) {
	case *event.Node:
		for _, h := range b.Marks.Claim.AllHolders() {
			if h.Outcome != "" || t.restoring && len(h.Hooks) > 0 {
				t.noteEnd(rolloutNode{h.Rollout, b.Name}, 0)
			}
		}
	case *event.NodeLeft:
		delete(t.workEnded, rolloutNode{b.Rollout, b.Node})
	case *event.Command:
		if t.rules < event.HookRules {
			return
		}
		t.changes = append(t.changes, t.holderChanges(b)...)
		// A Job gets its outcome when it is created.
		if n := t.findNode(b.Node); n != nil && b.HookCall().Stage == event.After {
			t.aboutCommand(b.Rollout, b).check(Undone, t.afterProblem(n, b))
		}
	}
}

func (t *afterTracker) noteEnd(key rolloutNode, at event.Time) {
	if _, noted := t.workEnded[key]; !noted {
		t.workEnded[key] = at
	}
}

func (t *afterTracker) checkStart(s start) { delete(t.workEnded, s.key()) }

// afterProblem says why a command should not have created or run an after.
func (t *afterTracker) afterProblem(n *node, c *event.Command) string {
	call, h := c.HookCall(), n.Marks.Claim.Holder(c.Holder)
	what, at := "the after of hook "+call.Name, hookIndex(h, call.Name)
	switch {
	case at < 0 || !isFor(c, h.Hooks[at].After):
		return what + " was tried before the claim recorded it"
	case h.Outcome == "":
		return what + " was tried before the work on the node had ended"
	case call.Outcome != h.Outcome:
		return fmt.Sprintf("%s was given the outcome %q, and the node's was %s", what, call.Outcome, h.Outcome)
	}
	// An after that is overdue no longer waits. Nor does one that has been taken over from another rollout.
	if job := t.jobs[h.Hooks[at].Before.Job]; job != nil && job.Active() && job.Ended == 0 && job.Rollout.UID == h.UID && !h.Hooks[at].TimedOut {
		return what + " was tried while the Job of its before was running"
	}
	r := t.rolloutOf(h)
	for _, later := range h.Hooks[at+1:] {
		if r != nil && r.Spec.Hook(later.Name).After.Exists() && !later.TimedOut && !hookSucceeded(t.cluster, n, later.After) {
			return what + " was tried before that of hook " + later.Name + " had succeeded or timed out"
		}
	}
	return ""
}

func (t *afterTracker) settle() {
	for _, c := range t.changes {
		if len(c.prev.Hooks) == 0 {
			continue
		}
		if c.next != nil && c.next.Outcome != c.prev.Outcome {
			t.noteEnd(rolloutNode{c.prev.Rollout, c.node.Name}, t.runningTime())
			c.check(Undone, c.outcomeProblem())
		}
		for _, begun := range c.prev.Hooks {
			t.checkHook(c, begun)
		}
	}
	t.changes = t.changes[:0]
}

// checkHook checks what a patch does to one hook that the claim has.
func (t *afterTracker) checkHook(c holderChange, begun event.BegunHook) {
	switch at := hookIndex(c.next, begun.Name); {
	case at < 0:
		c.check(Undone, when(c.owesAfter(begun) && (c.node.Marks.Cordoned || !c.mayAbandon(begun)),
			"hook "+begun.Name+" left the claim though its after had not succeeded"))
	case abandons(c.patch.To.Claim, c.prev.UID):
		c.check(Undone, when(c.owesAfter(begun) && !c.mayAbandon(begun), "the node was abandoned while the after of hook "+begun.Name+" could still run"))
	case c.node.Marks.Cordoned && !c.patch.To.Cordoned:
		c.check(Undone, when(c.owesAfter(begun), "the node was uncordoned though the after of hook "+begun.Name+" had not succeeded"))
	case c.next.Hooks[at].TimedOut && !begun.TimedOut && c.rollout != nil:
		// The hooks that come next no longer wait for it, and nor does a deletion.
		ended := t.workEnded[rolloutNode{c.prev.Rollout, c.node.Name}]
		if waited, timeout := between(ended, t.runningTime()), c.rollout.Spec.Hook(begun.Name).Timeout; ended != 0 && waited < timeout {
			c.violation(Undone, "the after of hook %s was called overdue %s after the work had ended, and its timeout is %s", begun.Name, waited, timeout)
		}
	}
}

// owesAfter reports whether the hook has an after that has not succeeded. The claim says whether it has one only if the spec cannot.
func (c holderChange) owesAfter(begun event.BegunHook) bool {
	hasAfter := begun.OwesAfter
	if c.rollout != nil && c.rollout.Invalid == "" {
		hasAfter = c.rollout.Spec.Hook(begun.Name).After.Exists()
	}
	return hasAfter && !hookSucceeded(c.cluster, c.node, begun.After)
}

// mayAbandon reports whether the rollout's deletion need not wait for the after. That of a held node must not run yet.
func (c holderChange) mayAbandon(begun event.BegunHook) bool {
	return c.rollout == nil || c.rollout.Deleting && (begun.TimedOut || c.rollout.Invalid != "" || c.prev.Hold.Active() && c.node.Marks.Cordoned)
}

// outcomeProblem says why the outcome that the patch writes is not how the work on the node has ended.
func (c holderChange) outcomeProblem() string {
	if c.prev.Outcome != "" {
		return when(len(c.next.Hooks) > 0, fmt.Sprintf("the outcome was changed from %s to %q while an after was owed", c.prev.Outcome, c.next.Outcome))
	}
	what, failed := "the hooks were given the outcome "+string(c.next.Outcome), c.next.State == event.StateFailed
	switch outcome := c.next.Outcome; {
	case failed != (outcome == event.HookFailed):
		return what + " though the node had " + when(!failed, "not ") + "failed"
	case outcome == event.HookReleased:
		return when(isChanged(c.prev) && (!c.prev.DrainedByOthers || c.node.Marks.Cordoned), what+" though the node had been changed")
	case outcome == event.HookUpgraded && !isChanged(c.prev):
		// A repair ends as verified even if it found nothing left to do.
		return when(!c.prev.Repair, what+" though the node had not been changed")
	case outcome == event.HookUpgraded && c.rollout != nil:
		problem := healthCheck{c.cluster, c.rollout, c.node, c.prev}.problem()
		return when(problem != "", what+" though "+problem)
	}
	return when(!failed, what+" though the rollout was gone")
}
