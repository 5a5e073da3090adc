package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// blocker returns the first limit that starting the candidate would break, the
// gates aside. The longer waits come first, since Explain asks the same.
func (sc *scope) blocker(s *state.State, n *census, c candidate) event.Reason {
	spec := &sc.Spec
	switch halt := sc.halt(n); {
	case sc.aborted():
		return because(event.RolloutAborted)
	case spec.Paused:
		return because(event.RolloutPaused)
	case halt != none && !c.repair:
		return halt
	case n.vanguard != none && !c.node.ControlPlane:
		return n.vanguard
	}
	if why := sc.waveBlocker(s, c); why != none {
		return why
	}
	if why := sc.closedWindow(s); why != none && !c.repair {
		return why
	}
	if why := sc.otherDomain(s, c); why != none {
		return why
	}
	if sc.full(n) && !c.slotless {
		return event.Reason{Code: event.MaxParallel, Count: spec.MaxParallel.Of(n.selected)}
	}
	if limit := spec.MaxUnavailable.Of(n.selected); n.unavailable >= limit && !c.unavailable {
		return event.Reason{Code: event.MaxUnavailable, Count: limit}
	}
	if why := sc.domainLimit(s, c); why != none {
		return why
	}
	if sc.needsQuorum(c) {
		return quorum(s, c.node, c.repair)
	}
	return none
}

// needsQuorum reports whether starting the candidate would take a control-plane node out of service.
func (sc *scope) needsQuorum(c candidate) bool {
	return c.node.ControlPlane && (sc.policy.empties && !c.slotless || sc.Spec.Version != nil)
}

func (sc *scope) full(n *census) bool { return n.slots >= sc.Spec.MaxParallel.Of(n.selected) }

// saturated reports whether no node can start until one has finished.
func (sc *scope) saturated(n *census) bool { return sc.full(n) && !sc.policy.awaitsDrain() }

// blockerOrGate is blocker with the gates.
func (sc *scope) blockerOrGate(s *state.State, n *census, c candidate) event.Reason {
	if why := sc.blocker(s, n, c); why != none || c.repair {
		return why
	}
	return sc.closedGate(s)
}

// wait returns the check that holds back the best of the candidates that get furthest.
func (sc *scope) wait(s *state.State) event.Reason {
	if !sc.admitting() {
		return none
	}
	n, best := sc.headcount(s), sc.candidates[0]
	if sc.Spec.Ordered() || len(sc.Spec.Gates) > 0 {
		distance := sc.distances(s, n)
		nearest := distance(best)
		for _, c := range sc.candidates[1:] {
			// With no slot free, none gets further than waiting for one.
			if nearest <= one(sc.saturated(n)) {
				break
			}
			if distance(c) < nearest {
				best, nearest = c, distance(c)
			}
		}
	}
	return sc.blockerOrGate(s, n, *best)
}

// distances returns how far from starting each of the queue's candidates is now. It asks blocker once for each lane.
func (sc *scope) distances(s *state.State, n *census) func(*candidate) int {
	const unknown = -1
	byLane := slices.Repeat([]int{unknown}, len(sc.lanes))
	return func(c *candidate) int {
		if byLane[c.lane] == unknown {
			byLane[c.lane] = distanceOf(sc.blocker(s, n, *c))
		}
		return byLane[c.lane]
	}
}

// distanceOf is 0 only for no reason.
func distanceOf(why event.Reason) int {
	return one(why != none) + one(why.Code.AwaitsTurn()) + one(why.Code == event.LaterWave)
}
