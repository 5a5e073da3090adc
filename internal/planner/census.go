package planner

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// census adds up a rollout's rows. A new field needs a line in refile.
type census struct {
	selected, slots, unavailable, failed int
	// open nodes are neither Current nor Deferred. Of those, moving ones are on
	// their way, blocked ones need a person, and the rest wait their turn.
	open, moving, repairing, blocked int
	// soakFailed nodes halt the rollout whatever maxFailed is.
	soakFailed int
	// uncleared nodes are held, and wait for a window or the gates. clearance is the reason of the first.
	uncleared int
	clearance event.Reason
	// patience is a node's wait for someone else that will end by itself.
	patience event.Reason
	// stall is the first reason of a node's that stops the whole rollout.
	stall event.Reason
	// vanguard is the control-plane node that workers wait for.
	vanguard event.Reason
	// orphans has a bit for each group that has one.
	orphans uint
}

// climate is what a visit takes from the rollout as a whole. When it changes, every node is visited again.
type climate struct {
	stall, halt event.Reason
	// soaking is set while a wave is done and watched, and steering while outdated nodes are tainted.
	soaking, steering bool
	// watching is set while the health of the target's pods counts.
	watching bool
	// sharing is set while no halt keeps verified nodes from waiting for another rollout. Unlike halt,
	// it starts a full pass as the rows have it, or each such pass would begin their wait again.
	sharing bool
}

func (sc *scope) count(s *state.State) *census {
	if sc.census == nil {
		plain := s.RoutineCounts(sc.Name)
		sc.census = &census{selected: plain.Current + plain.Queued, open: plain.Queued}
		for row := range s.Notable(sc.Name) {
			sc.census.add(row)
		}
	}
	return sc.census
}

// refile keeps the census in step with a row that replaces was, which may be nil. Counting
// afresh after every row would make a run's work grow with the square of the fleet.
func (sc *scope) refile(was, row *event.Progress) {
	var out, in census
	if in.add(row); was != nil {
		out.add(was)
	}
	// These are not sums, so they stand only if this row's share in them does.
	if sc.census == nil || in.clearance != out.clearance || in.patience != out.patience || in.stall != out.stall || in.orphans != out.orphans {
		sc.recount()
		return
	}
	n := *sc.census
	n.selected += in.selected - out.selected
	n.slots += in.slots - out.slots
	n.unavailable += in.unavailable - out.unavailable
	n.failed += in.failed - out.failed
	n.open += in.open - out.open
	n.moving += in.moving - out.moving
	n.repairing += in.repairing - out.repairing
	n.blocked += in.blocked - out.blocked
	n.soakFailed += in.soakFailed - out.soakFailed
	n.uncleared += in.uncleared - out.uncleared
	sc.census, sc.layout = &n, nil
}

// headcount returns a census of its own for admission to count in, with the vanguard.
// That depends on nodes that have no row, so it is never kept.
func (sc *scope) headcount(s *state.State) *census {
	n := *sc.count(s)
	n.vanguard = sc.vanguard(s)
	return &n
}

func (n *census) add(row *event.Progress) {
	n.selected++
	n.slots += one(row.Slot)
	n.unavailable += one(row.Unavailable)
	n.failed += one(row.Failed)
	for _, m := range row.Members {
		if m.Orphan {
			n.orphans |= 1 << m.Group
		}
	}
	code := row.Reason.Code
	if row.Phase == event.Deferred && code.StallsRollout() {
		n.stall = cmp.Or(n.stall, row.Reason)
	}
	if row.Phase == event.Current || row.Phase == event.Deferred {
		return
	}
	n.open++
	n.soakFailed += one(code == event.SoakFailed && row.Phase == event.Failed)
	if code.AwaitsWindowOrGates() {
		n.uncleared++
		n.clearance = cmp.Or(n.clearance, row.Reason)
	}
	switch {
	case row.Phase == event.Failed:
	case row.Phase != event.Pending || code.IsProgress():
		n.moving++
		n.repairing += one(row.Failed)
	case code.AwaitsPods():
		n.patience = cmp.Or(n.patience, because(code))
	case needsPerson(row):
		n.blocked++
	}
}

func needsPerson(row *event.Progress) bool {
	return row.Phase == event.Pending && row.Reason.Code.NeedsPerson()
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

// halt returns why no node but a repair may start.
func (sc *scope) halt(n *census) event.Reason {
	switch {
	case n.soakFailed > 0:
		return because(event.SoakFailed)
	case n.failed > sc.Spec.MaxFailed:
		return event.Reason{Code: event.MaxFailed, Count: sc.Spec.MaxFailed}
	}
	return none
}

func (sc *scope) gauge(s *state.State) climate {
	n := sc.count(s)
	c := climate{
		stall:    cmp.Or(sc.fault, n.stall),
		halt:     sc.halt(n),
		soaking:  sc.soaking(s),
		watching: openRun(s, sc.Name) != nil || sc.retargeted(s),
	}
	c.sharing = c.halt == none
	// While nothing is evicted, or only canaries are done, the nodes that are done may be the worse place for a pod.
	c.steering = c.halt == none && !c.soaking && !sc.Spec.Paused && !sc.aborted() && sc.closedWindow(s) == none &&
		(len(sc.Spec.Waves) == 0 || sc.stage.Passed > 0)
	if c.stall != none || sc.unknown != none {
		return c
	}
	matched := n.orphans
	for _, set := range sc.sets {
		matched |= 1 << set.group
	}
	for group := range sc.Spec.Groups {
		if matched&(1<<group) == 0 {
			c.stall = event.Reason{Code: event.NoDaemonSet, Count: group}
			break
		}
	}
	return c
}
