package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// patienceTracker checks Patience. Why an attempt was given up is a decision of rollbook's. Whether that cause has changed is judged from the facts.
type patienceTracker struct {
	*recorder
	causes map[rolloutNode]*cause
	// closedAtStart has, for each node whose start is in the journal, the PodDisruptionBudgets that were closed then.
	closedAtStart map[rolloutNode][]event.UID
	// requeued are the nodes that this batch has put back in the queue. Their cause may be back by the time that they start.
	requeued []rolloutNode
	// commands are the batch's commands that begin a preparation. The status that shows a new target can come after them.
	commands []*event.Command
}

func newPatienceTracker(rec *recorder) *patienceTracker {
	return &patienceTracker{recorder: rec, causes: map[rolloutNode]*cause{}, closedAtStart: map[rolloutNode][]event.UID{}}
}

func (t *patienceTracker) follow(body event.Body) {
	switch b := body.(type) {
	case *event.Progress:
		t.followProgress(b)
	case *event.NodeLeft:
		t.forget(rolloutNode{b.Rollout, b.Node})
	case *event.JournalGap, *event.EtcdRestored:
		clear(t.causes)
	case *event.Command:
		if beginsPreparation(b) {
			t.commands = append(t.commands, b)
		}
	case *event.Node, *event.Pod, *event.Gone, *event.Result:
		for _, c := range t.causes {
			c.follow(body)
		}
	}
}

func (t *patienceTracker) forget(key rolloutNode) {
	delete(t.causes, key)
	delete(t.closedAtStart, key)
}

func (t *patienceTracker) followProgress(now *event.Progress) {
	key, r, n := rolloutNode{now.Rollout, now.Node}, t.rollout(now.Rollout), t.findNode(event.Ref{Name: now.Node, UID: now.NodeUID})
	was := r.progress[now.Node]
	if now.Phase == event.Current || now.Phase == event.Failed || t.rules < event.WorkloadRules {
		t.forget(key)
		return
	}
	if was == nil || n == nil || r.Rollout == nil || t.restoring {
		return
	}
	if why := gaveUpFor(was.Progress, now); why != event.NoReason {
		c := newCause(t.drainOf(r, t.rules), n, why, cmp.Or(now.FailedDrain.Digest, r.status.Digest))
		closed, started := t.closedAtStart[key]
		byOperator := started && c.isClosedByOperator() && !slices.Contains(closed, c.pdb.UID)
		c.closedByCordon = byOperator || c.awaitsUnscheduledPod()
		t.causes[key] = c
	} else if was.FailedDrain.Reason != event.NoReason && now.FailedDrain.Reason == event.NoReason {
		t.requeued = append(t.requeued, key)
	}
}

// gaveUpFor returns the reason for which a decision gives an attempt up, if it does. A drain that has timed out
// counts even if the decision fails to set the node aside.
func gaveUpFor(was, now *event.Progress) event.Reason {
	failed := now.FailedDrain
	if isNew := failed.Reason != was.FailedDrain.Reason || failed.At != was.FailedDrain.At; isNew && failed.Reason != event.NoReason {
		return failed.Reason
	}
	// With hooks, the attempt ends when the first after is due, and the release comes later.
	ended := cmp.Or(now.Work.Hooks.EndedFor, event.When(now.Phase == event.Releasing, now.Reason))
	return event.When(was.Phase != event.Releasing && !was.RunsAfterHooks() && ended.Code == event.DrainTimeout, ended)
}

func (t *patienceTracker) settle() {
	for _, key := range t.requeued {
		if c := t.causes[key]; c != nil {
			c.changed = c.hasChanged()
		}
	}
	for _, command := range t.commands {
		if key := (rolloutNode{command.Rollout, command.Node.Name}); t.causes[key] != nil && t.causes[key].why.Code.FailedToPrepare() {
			t.checkRetry(t.aboutCommand(command.Rollout, command), key)
		}
	}
	t.requeued, t.commands = t.requeued[:0], t.commands[:0]
}

func (t *patienceTracker) checkStart(s start) {
	if t.causes[s.key()] != nil && !s.repair {
		t.checkRetry(s.subject, s.key())
	}
	var closed []event.UID
	for _, p := range s.node.pods {
		if t.pdbs.refuses(p.Pod) {
			for _, pdb := range t.pdbs.selecting(p.Pod) {
				closed = append(closed, pdb.UID)
			}
		}
	}
	t.closedAtStart[s.key()] = closed
}

func (t *patienceTracker) checkRetry(s subject, key rolloutNode) {
	c := t.causes[key]
	delete(t.causes, key)
	s.check(Patience, when(!c.hasChanged(), fmt.Sprintf("the node was tried again %s after %s, though nothing had changed", between(c.since, t.runningTime()), c)))
}
