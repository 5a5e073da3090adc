package audit

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
)

// beforeTracker checks the first half of Undone: a before is in the claim when it is tried, and all have succeeded when the node is drained or upgraded.
//
// Each entry of the claim is checked when it is written, and relied on from then on. So the journal may begin at any point.
type beforeTracker struct {
	*recorder
	eventsOnly
}

func (t beforeTracker) follow(body event.Body) {
	c, isCommand := body.(*event.Command)
	if !isCommand || t.rules < event.HookRules {
		return
	}
	for _, change := range t.holderChanges(c) {
		if change.next != nil && change.rollout != nil {
			change.checkBegunInOrder()
			change.checkBeforesDone()
			if isInstruction(change.newStep()) {
				change.checkAllBefores(change.rollout, change.prev, "the node's agent was instructed")
			}
		}
	}
	n := t.findNode(c.Node)
	if n == nil || c.Patch != nil {
		return
	}
	s, h := t.aboutCommand(c.Rollout, c), n.Marks.Claim.Holder(c.Holder)
	if runsHook(c, event.Before) {
		s.check(Undone, beforeProblem(h, c))
	} else if h != nil && t.rolloutOf(h) != nil {
		if action := t.disruption(t.rolloutOf(h), h, c); action != "" {
			s.checkAllBefores(t.rolloutOf(h), h, action)
		}
	}
}

// disruption describes a command that evicts or upgrades. It is empty for any other.
func (t beforeTracker) disruption(r *rollout, h *event.Holder, c *event.Command) string {
	switch p := t.pods[c.Object.UID]; c.Action {
	case event.Evict:
		// A validation pod is evicted to make it run again, which also happens on a failed node whose hooks are over.
		return when(p == nil || !r.Spec.Validation.Contains(p.Pod), "pod "+c.Object.String()+" was evicted")
	case event.DeletePod:
		return "pod " + c.Object.String() + " was deleted"
	case event.ResumeJob:
		return when(h.Step != nil && h.Step.Task.Job == c.Object.UID, "the step's Job was resumed")
	}
	return ""
}

// beforeProblem says why a before should not have been tried. h may be nil.
func beforeProblem(h *event.Holder, c *event.Command) string {
	what, at := "the before of hook "+c.Hook.Name+" was tried ", hookIndex(h, c.Hook.Name)
	switch {
	case at < 0 || !isFor(c, h.Hooks[at].Before):
		return what + "before the claim recorded it"
	case h.Outcome != "":
		return what + "after the work on the node had ended"
	}
	for _, earlier := range h.Hooks[:at] {
		if !earlier.Before.Done {
			return what + "before that of hook " + earlier.Name + " had succeeded"
		}
	}
	return ""
}

// checkBegunInOrder checks that each hook which the patch adds to the claim is the next in the spec.
func (c holderChange) checkBegunInOrder() {
	skipped := ""
	for _, hook := range c.rollout.Spec.Hooks {
		if hookIndex(c.next, hook.Name) < 0 {
			skipped = cmp.Or(skipped, hook.Name)
		} else if hookIndex(c.prev, hook.Name) < 0 {
			c.check(Undone, when(skipped != "", "hook "+hook.Name+" was begun ahead of hook "+skipped))
		}
	}
}

// checkBeforesDone checks each before that the patch records as done. One that the spec does not have needs no proof.
func (c holderChange) checkBeforesDone() {
	for _, begun := range c.next.Hooks {
		at := hookIndex(c.prev, begun.Name)
		if begun.Before.Done && (at < 0 || !c.prev.Hooks[at].Before.Done) && c.rollout.Spec.Hook(begun.Name).Before.Exists() {
			c.check(Undone, when(!hookSucceeded(c.cluster, c.node, begun.Before), "the before of hook "+begun.Name+" was taken to have succeeded, and had not"))
		}
	}
}

func (s subject) checkAllBefores(r *rollout, h *event.Holder, action string) {
	if len(r.Spec.Hooks) == 0 {
		return
	}
	s.check(Undone, cmp.Or(when(h.Outcome != "", action+" after the work on the node had ended"), awaitedBefore(r, h, action)))
}

func awaitedBefore(r *rollout, h *event.Holder, action string) string {
	for _, hook := range r.Spec.Hooks {
		switch at := hookIndex(h, hook.Name); {
		case at < 0:
			return action + " though hook " + hook.Name + " had not begun"
		case !h.Hooks[at].Before.Done:
			return action + " though the before of hook " + hook.Name + " had not succeeded"
		}
	}
	return ""
}
