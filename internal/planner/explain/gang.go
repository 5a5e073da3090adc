package explain

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// roomOfGang returns what uses up the limit in which a gang has no room: a node outside the gang, or else another rollout's reservation.
func (e *Explainer) roomOfGang(c Chain) step {
	why := c.Root().Reason
	members := e.nodesBehind(why)
	limits := e.limitsNamed(why.Limit().Field, members)
	var nodes []string
	for _, limit := range limits {
		nodes = append(nodes, e.nodesBehind(limit)...)
	}
	if nodes = slices.DeleteFunc(nodes, func(name string) bool { return slices.Contains(members, name) }); len(nodes) > 0 {
		return e.choose(c, e.outOfService(nodes))
	}
	for _, limit := range limits {
		if limit.Code != event.NodeBudgetLimit {
			continue
		}
		if turn := e.checker.TurnAhead(limit.BudgetScope()); turn != event.NoReason {
			return e.queueStep(turn)
		}
	}
	return step{}
}

// limitsNamed returns the limits that a field sets for the nodes, each as the reason of a node that waits for it.
func (e *Explainer) limitsNamed(field string, nodes []string) (limits []event.Reason) {
	add := func(isTheLimit bool, limit event.Reason) {
		if isTheLimit && !slices.Contains(limits, limit) {
			limits = append(limits, limit)
		}
	}
	add(field == "maxParallel", event.MaxParallel.Reason())
	add(field == "maxUnavailable", event.MaxUnavailable.Reason())
	for _, name := range nodes {
		n := e.s.Node(name)
		if n == nil {
			continue
		}
		for _, t := range e.rollout.Spec.Topology {
			add(field == "maxUnavailable for "+t.Key, event.Reason{Code: event.TopologyLimit, Via: t.Key, Detail: n.Domain(t.Key)})
		}
		for _, scope := range e.s.BudgetScopes(n) {
			add(field == event.BudgetLimit(scope, 0).Field, event.AtBudgetLimit(event.Ref{Name: scope.Budget}, scope, 0))
		}
	}
	return limits
}
