package admit

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/state"
)

// Checker is what the checks read. One is used for all the nodes that a rollout starts together.
type Checker struct {
	// State is for what is true of the whole cluster. A check must not look the node up in it.
	State   *state.State
	Rollout *run.Tracker
	// Counts include the nodes that have just started.
	Counts run.Counts
	// Halt and PendingControlPlane are from before those starts, so that starting a repair does not end a halt.
	Halt, PendingControlPlane event.Reason
	// Layout returns the waves and domains, which are counted only if a check asks.
	Layout func() *run.Layout
}

// NewChecker returns a checker for the rollout as it stands.
func NewChecker(s *state.State, r *run.Tracker) *Checker {
	return &Checker{
		State: s, Rollout: r, Counts: r.Counts(s), Halt: r.Halt(r.Counts(s)), PendingControlPlane: r.PendingControlPlane(s),
		Layout: func() *run.Layout { return r.Layout(s) },
	}
}

// Check returns the first check that the key fails. It does not look at the gates.
func (c *Checker) Check(k Key) event.Reason {
	for _, check := range checks {
		if why := check(c, k); why != event.NoReason {
			return why
		}
	}
	return event.NoReason
}

// CheckWithGates is Check, and then the gates. They come last so that they are asked only when nothing else is in the way.
func (c *Checker) CheckWithGates(k Key) event.Reason {
	if why := c.Check(k); why != event.NoReason || k.Repair {
		return why
	}
	return ClosedGate(c.State, c.Rollout.Rollout)
}

// IsFull reports whether no node at all can start until another has finished.
func (c *Checker) IsFull() bool {
	return checkMaxParallel(c, Key{}) != event.NoReason && !c.Rollout.Policy.AwaitsDrain()
}

// Distance is how far a node is from starting.
type Distance int

// The distances, nearest first.
const (
	MayStart Distance = iota
	AtLimit
	InLaterDomain
	InLaterWave
)

// DistanceOf returns the distance of a node that has failed this check.
func DistanceOf(why event.Reason) Distance {
	switch why.Code {
	case "":
		return MayStart
	case event.AnotherDomain:
		return InLaterDomain
	case event.LaterWave:
		return InLaterWave
	default:
		return AtLimit
	}
}
