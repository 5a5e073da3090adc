package audit

import (
	"cmp"
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
)

// drainOrderTracker checks drain.rules and drain.delay.
type drainOrderTracker struct {
	*recorder
	eventsOnly
	// cordons has, for each node, when it was first seen cordoned under its latest claim.
	cordons map[string]claimCordon
	// beforesDone has, by runningTime, when a claim was last seen to show that another before has succeeded.
	beforesDone map[rolloutNode]event.Time
}

type claimCordon struct {
	claim event.ID
	// at is a reading of runningTime, or 0 if the cordon is from before the journal.
	at event.Time
}

func newDrainOrderTracker(rec *recorder) *drainOrderTracker {
	return &drainOrderTracker{recorder: rec, cordons: map[string]claimCordon{}, beforesDone: map[rolloutNode]event.Time{}}
}

func (t *drainOrderTracker) follow(body event.Body) {
	switch b := body.(type) {
	case *event.Node:
		t.followHooks(b)
		switch claim := b.Marks.Claim; {
		case claim == nil:
			// The entry stays, because a claim that admission has dropped is put back.
		case t.restoring:
			t.cordons[b.Name] = claimCordon{claim: claim.ID}
		case b.Marks.Cordoned && t.cordons[b.Name].claim != claim.ID:
			t.cordons[b.Name] = claimCordon{claim.ID, t.runningTime()}
		}
	case *event.JournalGap, *event.EtcdRestored:
		clear(t.beforesDone)
	case *event.Command:
		if e, ok := t.evictionOf(b); ok {
			e.check(DrainOrder, cmp.Or(e.orderProblem(), t.delayProblem(e.node, e.holder, "pod "+e.pod.String()+" was evicted")))
		} else if n := t.findNode(b.Node); n != nil && b.Patch != nil {
			t.checkFirstChange(n, b)
		}
	}
}

func (t *drainOrderTracker) followHooks(now *event.Node) {
	n := t.findNode(now.Ref)
	if n == nil {
		return
	}
	for _, was := range n.Marks.Claim.AllHolders() {
		switch key, h := (rolloutNode{was.Rollout, now.Name}), now.Marks.Claim.Holder(was.UID); {
		case h == nil || len(h.Hooks) == 0:
			delete(t.beforesDone, key)
		case countBeforesDone(h) > countBeforesDone(&was):
			t.beforesDone[key] = t.runningTime()
		}
	}
}

func countBeforesDone(h *event.Holder) (done int) {
	for _, begun := range h.Hooks {
		done += oneIf(begun.Before.Done)
	}
	return done
}

// checkFirstChange checks the delay on a node that had nothing to evict.
func (t *drainOrderTracker) checkFirstChange(n *node, c *event.Command) {
	for _, after := range c.Patch.To.Claim.AllHolders() {
		if before := n.Marks.Claim.Holder(after.UID); before != nil && before.State == event.StateClaimed && after.State == event.StateChanged {
			if problem := t.delayProblem(n, before, "the node was changed"); problem != "" {
				t.aboutCommand(before.Rollout, c).check(DrainOrder, problem)
			}
		}
	}
}

func (t *drainOrderTracker) delayProblem(n *node, h *event.Holder, action string) string {
	r, cordon := t.rolloutOf(h), t.cordons[n.Name]
	if r == nil || t.rulesOf(h) < event.WorkloadRules || h.Mode != event.Drain || isChanged(h) || cordon.at == 0 {
		return ""
	}
	if waited, delay := between(cordon.at, t.runningTime()), r.Spec.Drain.Delay; waited < delay {
		return fmt.Sprintf("%s %s after the cordon, and drain.delay is %s", action, waited, delay)
	}
	if at, known := t.beforesDone[rolloutNode{h.Rollout, n.Name}]; known && between(at, t.runningTime()) < r.Spec.Drain.Delay {
		return fmt.Sprintf("%s %s after its last before had succeeded, and drain.delay is %s", action, between(at, t.runningTime()), r.Spec.Drain.Delay)
	}
	return ""
}

// orderProblem says why it was not the pod's turn. The drain's rules do not apply to a validation pod or to rollbook's own.
func (e eviction) orderProblem() string {
	if !e.drain.mustLeave(e.pod) {
		return ""
	}
	if e.drain.awaits(e.pod) {
		return "pod " + e.pod.String() + " was evicted in spite of an Await rule"
	}
	order := e.drain.ruleFor(e.pod).Order
	for _, other := range e.node.pods {
		if earlier := e.drain.ruleFor(other).Order; earlier < order && e.drain.mustLeave(other) {
			return fmt.Sprintf("pod %s of order %d was evicted before pod %s of order %d was gone", e.pod.Ref, order, other.Ref, earlier)
		}
	}
	return ""
}
