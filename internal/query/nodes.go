package query

import (
	"slices"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/state"
)

// Nodes returns a page of a rollout's nodes.
func Nodes(s *state.State, rollout string, page Page) (*client.List[client.Node], error) {
	if err := known(s, rollout); err != nil {
		return nil, err
	}
	var all []*event.Progress
	if Standing(s, rollout) != nil {
		all = slices.Collect(s.Progress.In(rollout))
	}
	shown, next, err := cut(page, all, func(p *event.Progress) string { return p.Node })
	if err != nil {
		return nil, err
	}
	list := &client.List[client.Node]{View: viewOf(s), Items: make([]client.Node, len(shown)), Continue: next}
	if len(shown) > 0 {
		explainer := planner.Explain(s, rollout)
		for i, p := range shown {
			list.Items[i] = describeNode(s, explainer, p)
		}
	}
	return list, nil
}

func describeNode(s *state.State, explainer *planner.Explainer, p *event.Progress) client.Node {
	why := explained(s, p.Rollout, explainer.Node(p))
	why.node, why.phase = p.Node, p.Phase
	return client.Node{
		Name: p.Node, Zone: zoneOf(s.Node(p.Node), s.Rollout(p.Rollout)), Phase: string(p.Phase), Reason: string(why.Code), Message: why.message(),
		Since: timeOf(p.Since), Blocked: p.Blocked(),
	}
}
