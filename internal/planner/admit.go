package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

func (v *visit) offer(p plan, repair bool) {
	c := candidate{node: v.node, rank: rankBusy, cost: len(v.leaving()), repair: repair, slotless: v.sc.slotless(v.node)}
	c.leads, c.onTarget = v.sc.leads(v.node), v.row.OnTarget
	self := v.s.OwnPod()
	switch {
	case repair:
		c.rank = rankRepair
	case p.urgent != none:
		c.rank = rankUrgent
	case v.claimedByOther():
		c.rank = rankShared
	case self != nil && self.Node == v.node.Name:
		c.rank = rankSelf
	case c.cost == 0 || v.unavailable():
		c.rank = rankFree
	}
	v.candidate = &c
}

func (sc *scope) slotless(n *event.Node) bool { return sc.policy.awaitsDrain() && foreignCordon(n) }

// admitAll goes round the rollouts until none starts a node: one's start changes
// what the others wait for, and may let them join its claim.
func (d *pass) admitAll() (started bool) {
	for i, calm := 0, 0; calm < len(d.scopes); i++ {
		if d.admit(d.scopes[i%len(d.scopes)]) {
			calm, started = 0, true
		}
		calm++
	}
	return started
}

// admit starts nodes while the budgets have room, and reports whether it started
// any. Each is counted before the next is judged.
func (d *pass) admit(sc *scope) (started bool) {
	if !sc.admitting() {
		return false
	}
	n := sc.headcount(d.s)
	for !sc.saturated(n) {
		chosen := d.choose(sc, n)
		if chosen == nil {
			break
		}
		c := *chosen
		d.start(sc, c)
		started = true
		if !c.slotless {
			n.slots++
		}
		if !c.unavailable {
			n.unavailable++
		}
	}
	return started
}

func (sc *scope) admitting() bool {
	return len(sc.candidates) > 0 && sc.mayMark() && sc.unknown == none && !sc.unvetted
}

// lookahead bounds the search for a node that no disruption budget holds.
const lookahead = 64

// choose returns the node to start, or nil. It passes over a node that
// a disruption budget would hold, unless there is no other.
func (d *pass) choose(sc *scope, n *census) (fallback *candidate) {
	gated, distance := sc.closedGate(d.s) != none, sc.distances(d.s, n)
	firmness, passed, soon := heldForGood+1, 0, false
	for _, c := range sc.candidates {
		if gated && !c.repair || distance(c) > 0 {
			continue
		}
		if d.aboutToJoin(*c) {
			return nil
		}
		// A node with a patch open can start in a moment, so the last resorts wait for it.
		if d.patching(c.node) || d.bereaved(c.node) {
			soon = true
			continue
		}
		if c.rank == rankSelf && (soon || fallback != nil) {
			break
		}
		h := d.holdOn(sc, *c)
		if h == unheld {
			return c
		}
		if h < firmness {
			fallback, firmness = c, h
		}
		if h == heldForNow {
			if passed++; passed == lookahead {
				return fallback
			}
		}
	}
	if soon {
		return nil
	}
	return fallback
}

// bereaved reports whether a rollout that is gone still holds the node. What it left
// is about to be abandoned, and may be this rollout's to adopt instead of starting beside it.
func (d *pass) bereaved(n *event.Node) bool {
	return n.Marks.Claim != nil && slices.ContainsFunc(n.Marks.Claim.Holders, func(h event.Holder) bool {
		return !slices.ContainsFunc(d.scopes, func(sc *scope) bool { return sc.UID == h.UID })
	})
}

func (d *pass) holdOn(sc *scope, c candidate) (firmest hold) {
	if c.rank <= rankShared || c.cost == 0 || d.s.Budgets.Len() == 0 {
		return unheld
	}
	for _, pod := range d.reader(sc, d.s.Progress.Get(sc.Name, c.node.Name)).leaving() {
		if !pod.Terminating {
			firmest = max(firmest, holdOf(budgetsOf(d.s, pod)))
		}
	}
	return firmest
}

// start decides to claim the node. The patch follows when the pass commits.
func (d *pass) start(sc *scope, c candidate) {
	name := c.node.Name
	d.visitNode(name, d.cause)
	st := d.visited[name]
	v := st.visits[slices.Index(d.scopes, sc)]
	holder := event.Holder{Rollout: sc.Name, UID: sc.UID, Target: sc.digest, Rules: event.CurrentRules}
	if v.holder != nil {
		holder = *v.holder
	}
	holder.State, holder.Failure = event.StateClaimed, ""
	if len(holder.Replacing) > 0 || holder.Step != nil {
		holder.State = event.StateChanged
	}
	holder.Mode, holder.Repair, holder.Slotless = sc.Spec.Mode, c.repair, c.slotless
	v.holder, v.cordons, v.admitted, v.candidate = &holder, sc.policy.empties, true, nil
	v.row.Work = event.Work{Claim: d.claimID(c.node, st), WaitAt: v.row.Work.WaitAt, GatesPassed: sc.checksAgain()}
	if sc.Spec.Ordered() && !c.leads && v.row.Turn.Digest != sc.digest {
		v.row.Turn = event.Turn{Digest: sc.digest}
		if !c.repair {
			v.row.Turn.Sequence, v.row.Turn.Wave = d.s.Sequence+1, sc.stage.Passed+1
		}
	}
	v.row.OnTarget = false
	v.row.Claimed, v.row.Slot, v.row.Unavailable, v.row.Failed = true, !c.slotless, true, c.repair
	v.set(event.Cordoning, because(event.Claiming))
	d.file(v, st.cause)
	d.visitNode(name, st.cause)
}

// claimID returns the claim that the node has or is about to get.
func (d *pass) claimID(node *event.Node, st *stop) event.ID {
	if node.Marks.Claim != nil {
		return node.Marks.Claim.ID
	}
	for _, v := range st.visits {
		if v.row.Work.Claim != "" {
			return v.row.Work.Claim
		}
	}
	// The time keeps a new journal from repeating an ID of the one that was lost.
	return event.NewID("", d.s.Sequence, "claim at "+d.s.Time.UTC().String(), node.UID)
}
