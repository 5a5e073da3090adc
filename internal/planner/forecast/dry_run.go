package forecast

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/explain"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/planner/workload"
	"github.com/rollbook/rollbook/internal/state"
)

// dryRun plays a rollout's admissions through on copies of its rows. The controller's own checks judge each start. But
// it keeps the counts and the layout up to date itself, because counting them again for each start would take the square of the fleet.
type dryRun struct {
	*inspector
	// checker's rollout is a copy that has none of the waits which delay every node alike: a pause, an abort, windows and freezes.
	checker admit.Checker
	layout  *run.Layout
	// rows has a cohort of one for each node.
	rows []*state.Cohort
	// queue has the nodes to start, best first, and lanes has those that are left.
	queue   []*queued
	lanes   [][]*queued
	started []*queued
	batches int
}

// queued is a node that is to be started.
type queued struct {
	admit.Candidate
	view      *node.View
	hindrance admit.Hindrance
	row       *state.Cohort
	// order is its index in the queue.
	order  int
	result *Node
	// set is nil if the node starts alone.
	set *queuedSet
}

func newDryRun(in *inspector) *dryRun {
	free := *in.rollout.Rollout
	free.Rollout = new(*free.Rollout)
	free.Spec.Paused, free.Spec.Windows, free.ControlState = false, nil, event.ControlState{}
	dry := &dryRun{inspector: in}
	dry.checker = admit.Checker{
		State: in.s, Rollout: &run.Tracker{Rollout: &free}, PendingControlPlane: in.rollout.PendingControlPlane(in.s),
		Layout: func() *run.Layout { return dry.layout }, Budgets: admit.ForecastBudgetUse(),
	}
	return dry
}

// add takes a node in, with q if it is to be started. A node that some rollout is working on counts as finished.
func (dry *dryRun) add(d *node.Desired, q *queued) {
	row, n := d.Row, d.View.Node
	cohort := state.CohortOf(&dry.rollout.Spec, &row, n)
	switch {
	case q != nil:
		q.row = cohort
		dry.queue = append(dry.queue, q)
	case row.Phase == event.Failed || n.Marks.Claim.Hold().Active():
	case row.Claimed:
		setFinished(&row, n)
	case n.Ready && n.Marks.Claim != nil && n.Marks.Claim.State() != event.StateFailed:
		row.Unavailable = node.CordonedByOther(n)
	}
	dry.checker.Counts.Add(&row, 1)
	dry.rows = append(dry.rows, cohort)
}

func setFinished(row *event.Progress, n *event.Node) {
	row.Phase, row.Reason, row.Slot, row.Failed, row.Claimed = event.Current, event.NoReason, false, false, false
	row.Unavailable, row.BrokenBefore = node.CordonedByOther(n) || n.Marks.KeepCordoned, false
}

// run returns the nodes that start, in order, and adds a finding for what keeps the others from starting.
func (dry *dryRun) run() (started []*Node) {
	slices.SortFunc(dry.queue, func(a, b *queued) int {
		return cmp.Or(cmp.Compare(a.hindrance, b.hindrance), admit.Compare(&a.Candidate, &b.Candidate))
	})
	for i, q := range dry.queue {
		q.order = i
	}
	dry.findSets()
	for dry.recount(); len(dry.lanes) > 0; dry.recount() {
		if !dry.runBatches() && !dry.passWave() {
			dry.findLimits()
			break
		}
	}
	for _, q := range dry.started {
		started = append(started, q.result)
	}
	return started
}

// recount works the layout and the lanes out from the rows.
func (dry *dryRun) recount() {
	dry.layout, dry.lanes = dry.checker.Rollout.CountLayout(dry.rows), nil
	index := map[admit.Lane]int{}
	for _, q := range dry.queue {
		if q.result.Batch > 0 {
			continue
		}
		if q.set != nil {
			if q == q.set.last() {
				dry.lanes = append(dry.lanes, []*queued{q})
			}
			continue
		}
		lane := q.Key.Lane()
		if _, known := index[lane]; !known {
			index[lane], dry.lanes = len(dry.lanes), append(dry.lanes, nil)
		}
		dry.lanes[index[lane]] = append(dry.lanes[index[lane]], q)
	}
	dry.updateWaits()
}

// updateWaits ends a halt once the repairs are done, and lets the workers start once the control plane is.
func (dry *dryRun) updateWaits() {
	dry.checker.Halt = dry.checker.Rollout.Halt(dry.checker.Counts)
	if dry.checker.PendingControlPlane.Code == event.ControlPlaneFirst && !slices.ContainsFunc(dry.rows, func(c *state.Cohort) bool {
		return c.Node.ControlPlane && c.Row.Phase != event.Current && c.Row.Phase != event.Deferred
	}) {
		dry.checker.PendingControlPlane = event.NoReason
	}
}

// runBatches starts and finishes batches of nodes until none can start, and reports whether any did.
func (dry *dryRun) runBatches() (progressed bool) {
	for {
		first := len(dry.started)
		dry.startBatch()
		if len(dry.started) == first {
			return progressed
		}
		for _, q := range dry.started[first:] {
			dry.finish(q)
		}
		dry.updateWaits()
		dry.batches, progressed = dry.batches+1, true
	}
}

// startBatch starts all the nodes that can be in progress together.
func (dry *dryRun) startBatch() {
	// The quorum check reads the real state, which does not have this batch's starts.
	controlPlaneOut, load := false, workload.NewForecast(dry.s)
	var held [][]*queued
	for len(held) < maxHeld {
		q := dry.takeNext(controlPlaneOut)
		if q == nil {
			break
		}
		if dry.isHeld(q, load) {
			held = append(held, []*queued{q})
			continue
		}
		for _, member := range dry.startingWith(q) {
			dry.start(member)
			load.Add(member.view)
			controlPlaneOut = controlPlaneOut || member.Key.NeedsQuorum
		}
	}
	dry.lanes = append(dry.lanes, held...)
}

// takeNext takes the best node that passes the checks out of its lane, or returns nil.
func (dry *dryRun) takeNext(controlPlaneOut bool) *queued {
	if dry.checker.IsFull() {
		return nil
	}
	dry.setDomainTurns()
	best, reserved := -1, false
	for i, lane := range dry.lanes {
		q := lane[0]
		if best >= 0 && q.order > dry.lanes[best][0].order || controlPlaneOut && q.Key.NeedsQuorum {
			continue
		}
		verdict := dry.check(q)
		if dry.findBudgetWait(verdict.Wait); verdict.Wait == event.NoReason || verdict.Reserves {
			best, reserved = i, verdict.Reserves
		}
	}
	if best < 0 || reserved {
		return nil
	}
	q := dry.lanes[best][0]
	if dry.lanes[best] = dry.lanes[best][1:]; len(dry.lanes[best]) == 0 {
		dry.lanes = slices.Delete(dry.lanes, best, best+1)
	}
	return q
}

// setDomainTurns finds the domains that have to be finished first. One node of each lane is enough for that.
func (dry *dryRun) setDomainTurns() {
	l := dry.layout
	if !slices.ContainsFunc(l.Topologies, func(t run.Topology) bool { return t.OneAtATime }) {
		return
	}
	waiting := l.Next[:0]
	for _, lane := range dry.lanes {
		for _, q := range lane[0].members() {
			if q.Key.TakesTurn() && l.Wave.Takes(q.Key.Position) {
				waiting = append(waiting, q.row)
			}
		}
	}
	l.SetNext(waiting)
}

func (dry *dryRun) start(q *queued) {
	key, row, wave := q.Key, q.row.Row, &dry.layout.Wave
	q.result.Batch, dry.started = dry.batches+1, append(dry.started, q)
	dry.checker.Counts.Add(row, -1)
	key.SetStarted(row)
	dry.checker.Counts.Add(row, 1)
	if !key.OutOfService {
		dry.checker.Budgets.Add(key, 1)
	}
	tookTurn := key.RecordTurn(row, dry.checker.Rollout.Rollout, dry.s.Sequence+uint64(len(dry.started)))
	if tookTurn && wave.Wave != nil && (key.Follows || wave.Takes(key.Position)) {
		q.result.Wave = wave.Name
		if wave.Placed++; !key.Repair && key.Waves[dry.checker.Rollout.Waves.Passed] {
			wave.Waiting--
		}
	}
	for i := range dry.layout.Topologies {
		t := &dry.layout.Topologies[i]
		domain := t.DomainOf(key.Position)
		if !key.Unavailable {
			domain.Unavailable++
		}
		if domain.Slots++; key.TurnDomains != "" {
			continue
		}
		if !key.GoesFirst {
			domain.Moved, domain.LastStart = true, max(domain.LastStart, row.Turn.Sequence)
		}
		if t.OneAtATime && t.Busy == nil && !key.GoesFirst && !key.DrainedByOthers {
			t.Busy = []*run.Domain{domain}
		}
	}
}

func (dry *dryRun) finish(q *queued) {
	counts, row := &dry.checker.Counts, q.row.Row
	counts.Add(row, -1)
	setFinished(row, q.Node)
	counts.Add(row, 1)
	counts.Slots = 0
	// A node that another rollout has in progress was counted as back from the start.
	if !row.Unavailable && (!q.Key.OutOfService || !q.view.State.IsInProgress(q.Node.Name)) {
		dry.checker.Budgets.Add(q.Key, -1)
	}
	for i := range dry.layout.Topologies {
		t := &dry.layout.Topologies[i]
		t.DomainOf(q.Key.Position).Slots = 0
		if t.Busy = nil; !row.Unavailable {
			t.DomainOf(q.Key.Position).Unavailable--
		}
	}
}

// passWave ends the present wave if it has no place left, and adds a finding for what the next would wait for.
func (dry *dryRun) passWave() (passed bool) {
	wave, r := &dry.layout.Wave, dry.checker.Rollout
	if wave.Wave == nil || !wave.IsFull() || dry.checker.PendingControlPlane != event.NoReason || dry.checker.Halt != event.NoReason {
		return false
	}
	if code := wave.Unproven(); code.NeedsPerson() {
		dry.find(Blocks, event.Reason{Code: code, Via: wave.Name}, "").Nodes = wave.Unfinished
	}
	if wave.Soak > 0 {
		dry.find(Waits, event.Reason{Code: event.Soaking, Via: wave.Name}, "")
	}
	if wave.Manual && dry.rollout.ApprovedWaves() <= r.Waves.Passed {
		dry.find(Waits, event.Reason{Code: event.AwaitingApproval, Via: wave.Name}, "")
	}
	r.Waves = event.WaveProgress{Passed: r.Waves.Passed + 1}
	return true
}

// findLimits adds a finding for each limit that stops the nodes nearest to starting, with the nodes that use it up.
func (dry *dryRun) findLimits() {
	var limits []event.Reason
	nearest := admit.InLaterWave
	for _, lane := range dry.lanes {
		if why := dry.check(lane[0]).Wait; !slices.Contains(limits, why) {
			limits, nearest = append(limits, why), min(nearest, admit.DistanceOf(why))
		}
	}
	for _, why := range limits {
		if admit.DistanceOf(why) > nearest {
			continue
		}
		f := dry.find(Blocks, why, "")
		if why.Code == event.GangTooLarge || why.Code == event.GangNeedsRoom {
			f.Nodes = gang.Nodes(dry.s, dry.rollout.Name, event.Gang(why.Via))
		}
		if why.Code == event.NodeBudgetLimit {
			f.Nodes = explain.BudgetNodes(dry.s, why, false)
		}
		for _, c := range dry.rows {
			if explain.IsBehind(c.Row, why.Code) && (why.Code != event.TopologyLimit || why.CoversNode(c.Node)) {
				f.Nodes = append(f.Nodes, c.Row.Node)
			}
		}
	}
}

// awaitOtherRollout assumes that the rollout which upgrades the control plane gets through, and reports the wait for it.
// The workers then wait only for the control-plane nodes that this rollout selects.
func (dry *dryRun) awaitOtherRollout() {
	pending := &dry.checker.PendingControlPlane
	if pending.Code != event.AwaitingControlPlane {
		return
	}
	if slices.ContainsFunc(dry.queue, func(q *queued) bool { return !q.Node.ControlPlane }) {
		dry.find(Waits, *pending, "")
	}
	pending.Code = event.ControlPlaneFirst
}
