package wait

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// DaemonSet follows a DaemonSet that has no NodeRollout and shows each Report, until one has an Outcome.
func DaemonSet(ctx context.Context, cfg *rest.Config, namespace, name string, goal Goal, show func(Report)) error {
	o := observer{goal: goal, rollout: name, seen: sets.New[string]()}
	var lookErr error
	err := observe(ctx, cfg, namespace, name, func(view *state.State) bool {
		var report Report
		if report, lookErr = o.look(view); lookErr == nil {
			show(report)
		}
		return lookErr != nil || report.Outcome != ""
	})
	return cmp.Or(lookErr, err)
}

// observer evaluates the states of a planner that follows one DaemonSet in memory.
type observer struct {
	goal    Goal
	rollout string
	// seen are the nodes that have been part of the rollout.
	seen sets.Set[string]
}

func (o *observer) look(view *state.State) (Report, error) {
	rollout, err := query.Rollout(view, o.rollout)
	if err != nil {
		return Report{}, err
	}
	stale := wording.If(!view.Synced(), "the view of the cluster is lost for now")
	s := o.goal.evaluate(rollout, stale)
	for set := range view.DaemonSets.All() {
		if set.Name == o.rollout && set.OnDelete {
			s.reliance = perhaps
		}
	}
	for p := range view.Progress.In(o.rollout) {
		o.seen.Insert(p.Node)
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
			return Report{}, err
		}
		s.Deferred = deferredOf(nodes.Items)
	}
	return s, nil
}
