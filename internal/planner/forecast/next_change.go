package forecast

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/planner/assess"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// nextChange returns what would block a new target, for a rollout whose nodes are all Current or Deferred.
// It leaves out gangs, and what depends on the target itself, such as version skew.
func nextChange(s *state.State, a planner.Assessment) []Finding {
	in := newInspector(s, a.Rollout)
	dry := newDryRun(in)
	dry.checker.Rollout.Waves = event.WaveProgress{}
	for _, d := range a.Nodes {
		var q *queued
		if isCurrent(d) {
			d = asOutdated(d)
			q = in.inspect(d, &Node{Node: d.View.Node})
		}
		dry.add(d, q)
	}
	dry.run()
	return slices.DeleteFunc(in.sorted(), func(f Finding) bool { return f.Effect != Blocks })
}

// asOutdated returns a copy of a Current node, as it would be assessed for a new target.
func asOutdated(current *node.Desired) *node.Desired {
	d := *current
	d.Row.Turn = event.Turn{}
	if why := assess.Deferral(d.View); why != event.NoReason {
		d.Row.Phase, d.Row.Reason = event.Deferred, why
	} else {
		d.Row.Phase, d.Row.Reason, d.Offer = event.Pending, event.Queued.Reason(), &node.Offer{}
	}
	return &d
}
