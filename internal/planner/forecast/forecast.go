package forecast

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Forecast is what one rollout would do.
type Forecast struct {
	Rollout string
	Target  event.Target
	// Current counts the selected nodes that need nothing.
	Current int
	// Nodes are the others: those under way, then those that start, in order, and then the rest by name.
	Nodes    []Node
	Findings []Finding
	// NextChange is what would block a new target. It is looked for only if no node is outdated.
	NextChange []Finding
}

// Node is a node that is not Current.
type Node struct {
	Node  *event.Node
	Phase event.NodePhase
	// Reason is what would block or delay this node in particular.
	Reason event.Code
	// Batch counts from 1. It is 0 for a node that has started already, or would not start.
	Batch int
	// Wave is empty in the last wave.
	Wave string
	// Evictions counts the pods that a drain would evict, of those that are there now.
	Evictions int
}

// Rollouts forecasts each of the named rollouts. It records its decisions, so the state is of no use to a planner afterwards.
func Rollouts(s *state.State, record planner.Recorder, names []string) (forecasts []Forecast) {
	all := planner.Assess(s, record)
	for _, name := range names {
		if at := slices.IndexFunc(all, func(a planner.Assessment) bool { return a.Name == name }); at >= 0 {
			forecasts = append(forecasts, forecastOne(s, all[at]))
		}
	}
	return forecasts
}

func forecastOne(s *state.State, a planner.Assessment) Forecast {
	f := Forecast{Rollout: a.Name, Target: a.Target.Target}
	in := newInspector(s, a.Rollout)
	in.findStalls()
	dry := newDryRun(in)
	var open []*Node
	for _, d := range a.Nodes {
		if isCurrent(d) {
			f.Current++
			dry.add(d, nil)
			continue
		}
		n := &Node{Node: d.View.Node, Phase: d.Row.Phase}
		open = append(open, n)
		dry.add(d, in.inspect(d, n))
	}
	dry.awaitOtherRollout()
	started := dry.run()
	if len(started) > 0 {
		in.findWaits()
		dry.findFreezes()
	}
	var underWay, rest []*Node
	for _, n := range open {
		switch {
		case n.Batch > 0:
		case n.Phase == event.Pending || n.Phase == event.Deferred || n.Phase == event.Failed:
			rest = append(rest, n)
		default:
			underWay = append(underWay, n)
		}
	}
	for _, n := range slices.Concat(underWay, started, rest) {
		f.Nodes = append(f.Nodes, *n)
	}
	f.Findings = in.sorted()
	if f.Current > 0 && !slices.ContainsFunc(open, func(n *Node) bool { return n.Phase != event.Deferred }) {
		f.NextChange = nextChange(s, a)
	}
	return f
}

// isCurrent reports whether the rollout has nothing to do to the node. Its pods may not be Ready yet.
func isCurrent(d *node.Desired) bool {
	return !d.Row.Claimed && (d.Row.Phase == event.Current || d.Row.Phase == event.Verifying)
}
