package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// clearanceLife is how long a round in which all gates passed serves the nodes that were waiting for it.
const clearanceLife = time.Second

// gateRounds is the topic of the gates having passed.
var gateRounds = topic{kind: event.Rollouts}

// closedWindow takes windows that have not been read yet to be closed.
func (sc *scope) closedWindow(s *state.State) event.Reason {
	if len(sc.Spec.Windows) == 0 {
		return none
	}
	opening := cmp.Or(s.WindowState(sc.Ref), &event.WindowState{})
	if opening.Open {
		return none
	}
	return event.Reason{Code: event.OutsideWindow, Until: opening.Until}
}

// gateCheck returns the order that asks the gates as they now are, in this term.
func (sc *scope) gateCheck(s *state.State) (state.IssuedCommand, bool) {
	o, asked := s.CommandFor("", event.Purpose{Action: event.CheckGates, Object: sc.UID})
	return o, asked && !o.Command.Inherited &&
		slices.EqualFunc(o.Command.Gates, sc.Spec.Gates, func(a, b event.Gate) bool { return a.Hash == b.Hash })
}

// clearedFor returns how much longer the gates count as passed.
func (sc *scope) clearedFor(s *state.State) time.Duration {
	if o, asked := sc.gateCheck(s); asked && !o.Open() {
		return max(0, clearanceLife-s.Time.UTC().Sub(o.Result.At.UTC()))
	}
	return 0
}

// closedGate is the last check before a start, so that the gates are asked only
// when nothing else is in the way, and afresh for each node.
func (sc *scope) closedGate(s *state.State) event.Reason {
	if len(sc.Spec.Gates) == 0 || sc.clearedFor(s) > 0 {
		return none
	}
	for _, gate := range sc.Spec.Gates {
		if answer := s.GateAnswer(sc.Ref, gate); answer != nil && !answer.Passes {
			return event.Reason{Code: event.GateClosed, Via: gate.Name, Detail: answer.Answer}
		}
	}
	return because(event.CheckingGates)
}

// askGates keeps the gates asked while a node waits for them, and withdraws the question when none does.
func (d *pass) askGates(sc *scope) {
	order, exists := d.s.CommandFor("", event.Purpose{Action: event.CheckGates, Object: sc.UID})
	_, current := sc.gateCheck(d.s)
	switch left := sc.clearedFor(d.s); {
	case len(sc.Spec.Gates) == 0 || !sc.count(d.s).clearance.Code.AwaitsGates() && !sc.hasStarter(d.s):
		if exists {
			d.emit(&event.Withdrawn{CommandRef: order.Command.Ref()})
		}
	case left > 0:
		d.wakeAt("", d.s.Steady.Add(left))
	case !current || !order.Open():
		d.issue(&event.Command{Action: event.CheckGates, Rollout: sc.Name, Object: sc.Ref, Gates: sc.Spec.Gates}, d.cause)
	}
}

// hasStarter reports whether some node has only the gates before it.
func (sc *scope) hasStarter(s *state.State) bool {
	if !sc.admitting() {
		return false
	}
	n := sc.headcount(s)
	distance := sc.distances(s, n)
	return !sc.saturated(n) && slices.ContainsFunc(sc.candidates, func(c *candidate) bool { return !c.repair && distance(c) == 0 })
}

// checksAgain reports whether windows and gates are checked a second time, when waitFor ends.
func (sc *scope) checksAgain() bool {
	return sc.Spec.WaitFor != nil && len(sc.Spec.Windows)+len(sc.Spec.Gates) > 0
}

// clearance returns why a held node whose wait has ended may not be drained yet.
func (v *visit) clearance() event.Reason {
	if !v.sc.checksAgain() || v.row.Work.GatesPassed || v.holder.Repair || v.holder.State == event.StateChanged {
		return none
	}
	v.follow(gateRounds)
	why := cmp.Or(v.sc.closedWindow(v.s), v.sc.closedGate(v.s))
	v.row.Work.GatesPassed = why == none
	return why
}
