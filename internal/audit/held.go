package audit

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// heldTracker checks Held: a node stays out for those whom it was handed over to, and rollbook leaves it alone.
type heldTracker struct {
	*recorder
	// handed has, by node, those whom its claim has listed and who have wanted it ever since. An uncordon
	// or a failure takes them out of the claim until the next drain, but they may still be at work.
	handed map[string]event.Hold
}

func newHeldTracker(rec *recorder) *heldTracker {
	return &heldTracker{rec, map[string]event.Hold{}}
}

func (*heldTracker) settle() {}

func (t *heldTracker) follow(body event.Body) {
	switch b := body.(type) {
	case *event.Node:
		t.followNode(b)
	case *event.NodeMaintenance:
		if b.Ended() {
			t.forgetRequest(b.UID)
		}
	case *event.Gone:
		if t.forgetRequest(b.UID); b.Kind == event.Nodes {
			delete(t.handed, b.Name)
		}
	case *event.JournalGap, *event.EtcdRestored:
		clear(t.handed)
	case *event.Command:
		n := t.findNode(b.Node)
		switch {
		case n == nil || t.rules < event.BudgetRules:
		case b.Patch != nil:
			t.checkPatch(n, b)
		case n.isHeld():
			t.checkCommand(n, b)
		}
	}
}

func (t *heldTracker) followNode(now *event.Node) {
	claim, hold := now.Marks.Claim, event.Hold{}
	if claim.Hold() == nil {
		delete(t.handed, now.Name)
		return
	}
	if n := t.findNode(now.Ref); n != nil && n.Marks.Claim != nil && n.Marks.Claim.ID == claim.ID {
		hold = t.handed[now.Name]
	}
	listed := t.stillAsking(&node{Node: now}, mergeHolds(holdOf(claim), &hold))
	hold = event.Hold{Annotation: listed.annotation}
	for _, m := range listed.requests {
		hold.Requests = append(hold.Requests, m.UID)
	}
	t.handed[now.Name] = hold
}

func (t *heldTracker) forgetRequest(uid event.UID) {
	if m := t.requests[uid]; m != nil {
		if hold, found := t.handed[m.Node]; found {
			t.handed[m.Node] = holdWithout(hold, event.Hold{Requests: []event.UID{uid}})
		}
	}
}

func (n *node) isHeld() bool { return new(holdOf(n.Marks.Claim)).Active() }

// isHeldByOther reports whether the node is held under another rollout than this one.
func (n *node) isHeldByOther(rollout event.UID) bool {
	return slices.ContainsFunc(n.Marks.Claim.AllHolders(), func(h event.Holder) bool { return h.UID != rollout && h.Hold.Active() })
}

func (t *heldTracker) checkStart(s start) {
	if s.rules < event.BudgetRules {
		return
	}
	if s.node.isHeldByOther(s.rollout.UID) {
		s.violation(Held, "the node was started while it was held")
	} else if s.rollout.holdsNodes() && s.node.Marks.Claim.Holder(s.rollout.UID) == nil {
		s.check(Once, when(!s.rollout.waitingFor(s.node).exist(), "the node was started though nobody had asked to hold it"))
	}
}

func (t *heldTracker) checkPatch(n *node, c *event.Command) {
	to := c.Patch.To
	for _, h := range n.Marks.Claim.AllHolders() {
		next := holderOrAbandoned(to.Claim, h.UID)
		switch s := t.aboutCommand(h.Rollout, c); {
		case h.Hold != nil || next != nil && next.Hold != nil:
			s.check(Held, cmp.Or(t.returnedEarly(n, &h, to), t.holdEndedEarly(n, &h, to), otherRolloutAtWork(n, next, to)))
		case n.isHeld() && inProgress(&h) && next != nil && changesNode(&h, next):
			s.violation(Held, "the node was changed while it was held")
		}
	}
}

// changesNode reports whether a holder's new entry begins an upgrade, or one more step.
func changesNode(prev, next *event.Holder) bool {
	return !isChanged(prev) && isChanged(next) || holderChange{prev: prev, next: next}.newStep() != nil
}

// returnedEarly returns a problem if the patch uncordons or releases a node that someone is not done with.
func (t *heldTracker) returnedEarly(n *node, h *event.Holder, to event.Marks) string {
	r, who := t.rolloutOf(h), t.atWork(n, h)
	switch {
	case who == "":
	case n.Marks.Cordoned && !to.Cordoned:
		return "the node was uncordoned while " + who + " held it"
	case !n.Marks.Cordoned && (r == nil || r.Deleting && (drains(h.Mode) || r.Invalid != "" || abandons(n.Marks.Claim, h.UID))):
		// Without a rollout, only the cordon keeps a claim on the node. Lifting it is how a person takes the node back.
		// The deletion waits for a node that was held without one, if the rollout can still be served.
	case to.Claim.Hold() == nil:
		return "the node was released while " + who + " held it"
	}
	return ""
}

// atWork names someone who was handed the node and is not done with it, or returns "".
func (t *heldTracker) atWork(n *node, h *event.Holder) string {
	// Of those whom the claim no longer lists, only they count who can be handed the node again.
	r, revoked := t.rolloutOf(h), t.stillAsking(n, t.handed[n.Name])
	revoked.annotation = revoked.annotation && !n.has(t.isSelf)
	revoked.requests = slices.DeleteFunc(revoked.requests, func(m *event.NodeMaintenance) bool { return !r.serves(m) })
	return cmp.Or(t.notDone(n, holdOf(n.Marks.Claim)), revoked.String())
}

// notDone names someone in the hold who is not known to be done with the node, or returns "".
func (t *heldTracker) notDone(n *node, hold event.Hold) string {
	unseen := !t.views[event.NodeMaintenances].Synced && slices.ContainsFunc(hold.Requests, func(uid event.UID) bool { return t.requests[uid] == nil })
	return cmp.Or(t.stillAsking(n, hold).String(), when(unseen, "a NodeMaintenance that rollbook could not see"))
}

// holdEndedEarly returns a problem if the patch takes someone out of the hold, or lets the after hooks run, before they are done.
func (t *heldTracker) holdEndedEarly(n *node, h *event.Holder, to event.Marks) string {
	next := holderOrAbandoned(to.Claim, h.UID)
	if next != nil && next.Hold.Active() && next.Outcome != "" && h.Outcome == "" {
		return "the hooks were given the outcome " + string(next.Outcome) + " while the node was held"
	}
	// A node that someone has uncordoned, or that has failed, is no longer drained for anyone.
	if !n.Marks.Cordoned && (drains(h.Mode) || next == nil) || next != nil && next.State == event.StateFailed {
		return ""
	}
	who := t.notDone(n, holdWithout(holdOf(n.Marks.Claim), holdOf(to.Claim)))
	return when(who != "", "the hold of "+who+" was ended while it was still there")
}

// otherRolloutAtWork returns a problem if the patch hands over a node that another rollout has yet to finish. h may be nil.
func otherRolloutAtWork(n *node, h *event.Holder, to event.Marks) string {
	if h == nil || h.Hold == nil || !new(holdWithout(*h.Hold, holdOf(n.Marks.Claim))).Active() {
		return ""
	}
	for _, other := range to.Claim.Holders {
		if other.UID != h.UID && inProgress(&other) {
			return "the node was handed over while rollout " + other.Rollout + " was at work on it"
		}
	}
	return ""
}

// checkCommand checks that a held node loses only the pods that someone who is waiting for it has named, and runs no Job but a hook's.
func (t *heldTracker) checkCommand(n *node, c *event.Command) {
	s, r, p := t.aboutCommand(c.Rollout, c), t.rollouts[c.Rollout], t.pods[c.Object.UID]
	if r == nil || r.Rollout == nil {
		return
	}
	switch h := n.Marks.Claim.Holder(r.UID); {
	case c.Action == event.Evict && h != nil && h.Hold.Active():
		named := p == nil || t.drainOf(r, t.rules).covers(p)
		s.check(Held, when(!named, "pod "+c.Object.String()+" was evicted from the held node, though nobody who waited for the node had named it"))
	case c.Action == event.Evict:
		s.violation(Held, "pod %s was evicted while the node was held", c.Object)
	case c.Action == event.DeletePod:
		s.violation(Held, "pod %s was deleted while the node was held", c.Object)
	case c.Action == event.ResumeJob && c.Hook.Name == "":
		s.violation(Held, "Job %s was resumed while the node was held", c.Object)
	}
}
