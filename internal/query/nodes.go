package query

import (
	"slices"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// Nodes returns a page of a rollout's nodes.
func Nodes(s *state.State, rollout string, page Page) (*client.List[client.Node], error) {
	if err := checkRolloutExists(s, rollout); err != nil {
		return nil, err
	}
	var all []*event.Progress
	var e explainer
	if RolloutStatus(s, rollout) != nil {
		all, e = slices.Collect(s.Progress.In(rollout)), newExplainer(s, rollout)
	}
	return ListPage(View(s), page, all, func(p *event.Progress) string { return p.Node }, e.describeNode)
}

func (e explainer) describeNode(p *event.Progress) client.Node {
	s, why := e.state, e.ofNode(p)
	cause, remedy := e.listedText(p, why)
	return client.Node{
		Name: p.Node, Zone: Zone(s.Node(p.Node), s.Rollout(p.Rollout)), Phase: string(p.Phase), Reason: string(why[0].Code),
		Message: cause + wording.Prefixed(" ", remedy), Cause: cause, Remedy: remedy, Since: Timestamp(p.Since), Blocked: isBlocked(p),
	}
}

// longQueue is the most queued nodes for which a list repeats the root cause. For thousands, that would add megabytes.
const longQueue = 100

// listedText returns a node's text in a list. A node in a long queue has only its own wait there.
func (e explainer) listedText(p *event.Progress, why wording.Chain) (cause, remedy string) {
	if p.Reason.Code != event.Queued || len(why) == 1 || e.state.RoutineCounts(e.name).Queued <= longQueue {
		return why.Cause(), why.Remedy()
	}
	own := why[0]
	if e.queueCauses[own.Reason] == "" {
		e.queueCauses[own.Reason] = own.Sentence()
	}
	return e.queueCauses[own.Reason], wording.SeeRootCause(p.Node)
}

// isBlocked includes a held node whatever its reason, since only someone else can end its wait.
func isBlocked(p *event.Progress) bool { return p.Blocked() || p.Phase == event.Held }

// Zone returns the node's zone label. Without one it returns the node's value
// for the first topology key of r, which may be nil.
func Zone(node *event.Node, r *event.Rollout) string {
	if node == nil {
		return ""
	}
	zone, labelled := node.Labels.Lookup("topology.kubernetes.io/zone")
	if !labelled && r != nil && len(r.Spec.Topology) > 0 {
		zone = node.Domain(r.Spec.Topology[0].Key)
	}
	return zone
}
