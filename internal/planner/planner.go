package planner

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Planner remembers which nodes need another visit. All that it holds is derived
// from the state, so a new Planner decides the same, only with more work.
type Planner struct {
	// allDirty is set when a fact may have changed any rollout or any node.
	allDirty bool
	// unresolved is set when a fact may have changed a rollout's spec, target, faults or controls.
	unresolved bool
	// dirty holds the nodes to visit, each with the sequence of the fact that is the cause.
	dirty map[string]uint64
	// cause is the sequence of the latest fact.
	cause   uint64
	wakes   wakes
	watches node.Watches
	// watchLimit is how many topics may be watched before all are renewed, or 0 just after that.
	watchLimit int
	// rollouts are by name. They were resolved when the state had this hostedVersion.
	rollouts      []*Rollout
	hostedVersion string
	visitCount    uint64

	disruptions disruptions
	pdbs        pdbs
}

// noNode stands for the rollouts as a whole, wherever a node's name is expected.
const noNode = ""

// New returns a planner whose first Decide looks at everything.
func New() *Planner {
	return &Planner{allDirty: true, dirty: map[string]uint64{}, watches: node.Watches{}, disruptions: disruptions{changed: map[event.Workload]bool{}}}
}

// Visits returns how often the planner has visited a node.
func (p *Planner) Visits() uint64 { return p.visitCount }
