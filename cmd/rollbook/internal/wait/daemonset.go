package wait

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
)

// DaemonSet follows a DaemonSet that has no NodeRollout and shows each Sight, until one has an Outcome.
func DaemonSet(ctx context.Context, cfg *rest.Config, namespace, name string, goal Goal, show func(Sight)) error {
	o := newObserver(name, goal)
	var lookErr error
	err := observe(ctx, cfg, namespace, name, func(view *state.State) bool {
		var sight Sight
		if sight, lookErr = o.look(view); lookErr == nil {
			show(sight)
		}
		return lookErr != nil || sight.Outcome != ""
	})
	return cmp.Or(lookErr, err)
}

// observer judges the views of a planner that follows one DaemonSet in memory.
type observer struct {
	goal    Goal
	rollout string
	// seen are the nodes that have been part of the rollout.
	seen map[string]struct{}
}

// newObserver returns an observer for the views of the rollout with this name.
func newObserver(rollout string, goal Goal) *observer {
	return &observer{goal: goal, rollout: rollout, seen: map[string]struct{}{}}
}

// look judges the next view.
func (o *observer) look(view *state.State) (Sight, error) {
	rollout, err := query.Rollout(view, o.rollout)
	if err != nil {
		return Sight{}, err
	}
	var stale string
	if !view.Synced() {
		stale = "the view of the cluster is lost for now"
	}
	s := o.goal.judge(rollout, stale)
	for p := range view.Progress.In(o.rollout) {
		o.seen[p.Node] = struct{}{}
	}
	for name := range o.seen {
		if view.Node(name) == nil {
			s.Vanished = append(s.Vanished, name)
		}
	}
	slices.Sort(s.Vanished)
	if s.Outcome != "" && rollout.Unlisted > 0 {
		nodes, err := query.Nodes(view, o.rollout, query.Page{})
		if err != nil {
			return Sight{}, err
		}
		s.Deferred = deferredOf(nodes.Items)
	}
	return s, nil
}
