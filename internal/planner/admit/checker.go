package admit

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/planner/workload"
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
	// Budgets is how the NodeBudgets stand for this rollout.
	Budgets BudgetUse
	// load is counted only if a node gets as far as checkWorkloads.
	load *workload.Load
}

// NewChecker returns a checker for the rollout as it stands.
func NewChecker(s *state.State, r *run.Tracker) *Checker {
	counts := r.Counts(s)
	return &Checker{
		State: s, Rollout: r, Counts: counts, Halt: r.Halt(counts), PendingControlPlane: r.PendingControlPlane(s),
		Layout: func() *run.Layout { return r.Layout(s) },
	}
}

// Refresh follows the starts and the reservations of other rollouts.
func (c *Checker) Refresh() {
	c.Counts, c.Budgets, c.load = c.Rollout.Counts(c.State), BudgetUse{}, nil
}

// NodeStarted follows a start.
func (c *Checker) NodeStarted(name string) {
	c.Counts, c.Budgets = c.Rollout.Counts(c.State), BudgetUse{}
	if c.load != nil {
		c.load.Add(c.view(name))
	}
}

func (c *Checker) view(name string) *node.View {
	return node.FromRow(c.State, c.Rollout.Rollout, c.State.Progress.Get(c.Rollout.Name, name))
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

// CheckQueued returns what a queued node waits for. The gates come last, so that they are asked only when nothing else is in the way.
func (c *Checker) CheckQueued(row *event.Progress, n *event.Node) event.Reason {
	var why event.Reason
	if set := gang.SetOf(c.State, row); len(set.Rows) > 1 {
		why = c.checkGang(set).Wait
	} else if why = c.Check(KeyOf(c.State, c.Rollout.Rollout, n, row, false)); why == event.NoReason {
		why, _ = c.checkWorkloads(row.Node, false)
	}
	return cmp.Or(why, ClosedGate(c.State, c.Rollout.Rollout))
}

// IsFull reports whether no node at all can start until another has finished.
func (c *Checker) IsFull() bool {
	return checkMaxParallel(c, Key{}) != event.NoReason && !c.Rollout.Policy.AwaitsDrain()
}

// freeSlots returns how many nodes could start now, by maxParallel and by the present wave's size.
func (c *Checker) freeSlots() int {
	free := c.Rollout.Spec.MaxParallel.Of(c.Counts.Selected) - c.Counts.Slots
	if c.Rollout.Wave() != nil {
		free = c.Layout().Wave.Places(free)
	}
	return max(free, 1)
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
