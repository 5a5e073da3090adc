package planner

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// rehearsal plays a rollout's admissions through on copies of its rows. Each start
// is judged by blocker, as a real one is. But it keeps the census and the layout up to date
// itself: counted afresh for each start, they would take the square of the fleet.
type rehearsal struct {
	*outlook
	// free is the rollout without the waits that hold every node alike.
	free *scope
	n    census
	// places has a cohort for each row.
	places []*state.Cohort
	// entrants are in the order of preference, and lanes hold those that are left.
	entrants []*entrant
	lanes    [][]*entrant
	started  []*entrant
	batch    int
}

// entrant is a node that is to be started.
type entrant struct {
	candidate
	firmness hold
	place    *state.Cohort
	// order is its place among the entrants. batch and wave are set by its start.
	order, batch int
	wave         string
}

func newRehearsal(o *outlook) *rehearsal {
	free, rollout := *o.sc, *o.sc.Rollout
	rollout.Spec.Paused, rollout.Spec.Windows, rollout.Controls = false, nil, event.ControlRequests{}
	free.Rollout, free.heard = &rollout, event.ControlState{}
	return &rehearsal{outlook: o, free: &free}
}

// add takes a node in. One that some rollout is working on counts as finished.
func (r *rehearsal) add(v *visit, e *entrant) {
	row := v.row
	place := state.CohortOf(&r.sc.Spec, &row, v.node)
	switch {
	case e != nil:
		e.place = place
		r.entrants = append(r.entrants, e)
	case row.Phase == event.Failed:
	case row.Claimed:
		finish(&row, v.node)
	case v.node.Ready && v.node.Marks.Claim != nil && v.node.Marks.Claim.State() != event.StateFailed:
		row.Unavailable = foreignCordon(v.node)
	}
	r.n.add(&row)
	r.places = append(r.places, place)
}

func finish(row *event.Progress, node *event.Node) {
	row.Phase, row.Reason, row.Slot, row.Failed, row.Claimed = event.Current, none, false, false, false
	row.Unavailable = foreignCordon(node) || node.Marks.KeepCordoned
}

// run returns the entrants that start, in order, and finds what holds the others.
func (r *rehearsal) run() []*entrant {
	slices.SortFunc(r.entrants, func(a, b *entrant) int {
		return cmp.Or(cmp.Compare(a.firmness, b.firmness), byPreference(&a.candidate, &b.candidate))
	})
	for i, e := range r.entrants {
		e.order = i
	}
	r.n.vanguard = r.sc.vanguard(r.s)
	for r.lay(); len(r.lanes) > 0; r.lay() {
		if !r.play() && !r.passWave() {
			r.findLimit()
			break
		}
	}
	return r.started
}

// lay works the layout and the lanes out from the rows.
func (r *rehearsal) lay() {
	sc := r.free
	sc.layout = sc.survey(r.places)
	r.lanes = nil
	index := map[lane]int{}
	for _, e := range r.entrants {
		if e.batch > 0 {
			continue
		}
		key := sc.laneOf(e.candidate)
		if _, known := index[key]; !known {
			index[key], r.lanes = len(r.lanes), append(r.lanes, nil)
		}
		r.lanes[index[key]] = append(r.lanes[index[key]], e)
	}
	r.followVanguard()
}

func (r *rehearsal) followVanguard() {
	if r.n.vanguard.Code == event.ControlPlaneFirst && !slices.ContainsFunc(r.places, func(p *state.Cohort) bool {
		return p.Node.ControlPlane && p.Row.Phase != event.Current && p.Row.Phase != event.Deferred
	}) {
		r.n.vanguard = none
	}
}

// play runs batches until no node can start, and reports whether any did.
func (r *rehearsal) play() (progressed bool) {
	for {
		from, quorate := len(r.started), true
		for at := r.choose(quorate); at >= 0; at = r.choose(quorate) {
			e := r.lanes[at][0]
			if r.lanes[at] = r.lanes[at][1:]; len(r.lanes[at]) == 0 {
				r.lanes = slices.Delete(r.lanes, at, at+1)
			}
			r.start(e)
			quorate = quorate && !r.sc.needsQuorum(e.candidate)
		}
		if len(r.started) == from {
			return progressed
		}
		for _, e := range r.started[from:] {
			r.finish(e)
		}
		r.followVanguard()
		r.batch, progressed = r.batch+1, true
	}
}

// choose returns the lane whose first node starts next, or -1.
func (r *rehearsal) choose(quorate bool) int {
	if r.free.saturated(&r.n) {
		return -1
	}
	r.turnToDomains()
	best := -1
	for i, waiting := range r.lanes {
		e := waiting[0]
		if (best < 0 || e.order < r.lanes[best][0].order) && (quorate || !r.sc.needsQuorum(e.candidate)) && r.free.blocker(r.s, &r.n, e.candidate) == none {
			best = i
		}
	}
	return best
}

// turnToDomains finds the domains that must be finished first, as arrange does, with one node for each lane.
func (r *rehearsal) turnToDomains() {
	l := r.free.layout
	if !slices.ContainsFunc(l.spreads, func(sp spread) bool { return sp.OneAtATime }) {
		return
	}
	l.next = l.next[:0]
	for _, waiting := range r.lanes {
		if e := waiting[0]; !e.repair && !e.onTarget && !e.leads && l.takes(e.node) {
			l.next = append(l.next, e.place)
		}
	}
	l.narrow()
}

func (r *rehearsal) start(e *entrant) {
	sc, l := r.free, r.free.layout
	e.batch, r.started = r.batch+1, append(r.started, e)
	r.n.slots += one(!e.slotless)
	r.n.unavailable += one(!e.unavailable)
	if !e.leads && e.place.Row.Turn.Digest != sc.digest {
		e.place.Row.Turn = event.Turn{Digest: sc.digest}
		if !e.repair {
			e.place.Row.Turn.Sequence, e.place.Row.Turn.Wave = r.s.Sequence+uint64(len(r.started)), sc.stage.Passed+1
		}
		if l.Wave != nil && l.takes(e.node) {
			e.wave, l.placed, l.waiting = l.Name, l.placed+1, l.waiting-one(!e.repair)
		}
	}
	for i := range l.spreads {
		sp := &l.spreads[i]
		dom := sp.of(e.node)
		dom.unavailable += one(!e.unavailable)
		if !e.leads {
			dom.moved, dom.latest = true, max(dom.latest, e.place.Row.Turn.Sequence)
		}
		if sp.OneAtATime && sp.busy == nil && !e.leads && !e.slotless {
			sp.busy = []*domain{dom}
		}
	}
}

func (r *rehearsal) finish(e *entrant) {
	r.n.failed -= one(e.place.Row.Failed)
	r.n.soakFailed -= one(e.place.Row.Phase == event.Failed && e.place.Row.Reason.Code == event.SoakFailed)
	finish(e.place.Row, e.node)
	back := one(!e.place.Row.Unavailable)
	r.n.slots, r.n.unavailable = 0, r.n.unavailable-back
	for i := range r.free.layout.spreads {
		sp := &r.free.layout.spreads[i]
		sp.of(e.node).unavailable -= back
		sp.busy = nil
	}
}

// passWave ends the present wave if it has no place left, with what the next would wait for.
func (r *rehearsal) passWave() bool {
	t := &r.free.layout.tally
	if t.Wave == nil || !t.filled() || r.n.vanguard != none || r.free.halt(&r.n) != none {
		return false
	}
	if code := t.unproven(); code.NeedsPerson() {
		r.find(Blocks, event.Reason{Code: code, Via: t.Name}, "").Nodes = t.unfinished
	}
	if t.Soak > 0 {
		r.find(Waits, event.Reason{Code: event.Soaking, Via: t.Name}, "")
	}
	if t.Manual && r.sc.approved() <= r.free.stage.Passed {
		r.find(Waits, event.Reason{Code: event.AwaitingApproval, Via: t.Name}, "")
	}
	r.free.stage = event.WaveProgress{Passed: r.free.stage.Passed + 1}
	return true
}

// findLimit names the limits that hold the nodes which are left, and the nodes that use them up.
func (r *rehearsal) findLimit() {
	var limits []event.Reason
	for _, waiting := range r.lanes {
		if why := r.free.blocker(r.s, &r.n, waiting[0].candidate); !slices.Contains(limits, why) {
			limits = append(limits, why)
		}
	}
	nearest := slices.MinFunc(limits, func(a, b event.Reason) int { return cmp.Compare(distanceOf(a), distanceOf(b)) })
	for _, why := range limits {
		if distanceOf(why) > distanceOf(nearest) {
			continue
		}
		f := r.find(Blocks, why, "")
		for _, p := range r.places {
			if isBehind(p.Row, why.Code) && (why.Code != event.TopologyLimit || why.CoversNode(p.Node)) {
				f.Nodes = append(f.Nodes, p.Row.Node)
			}
		}
	}
}
