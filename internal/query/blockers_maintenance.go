package query

import (
	"fmt"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// budgetBlockers returns the NodeBudget that a reason is about, and the rollout that has reserved its room.
func budgetBlockers(s wording.Situation) []client.Blocker {
	budget := client.Blocker{Kind: "NodeBudget", Name: s.Object.Name, Detail: wording.Quote(s.Detail)}
	switch s.Code {
	case event.NodeBudgetLimit:
		budget.Detail = fmt.Sprintf("maxUnavailable %d", s.Count) + wording.If(s.Via != "", " for "+s.Domain())
	case event.ChangeFreeze:
		budget.Detail = "change freeze" + wording.Prefixed(": ", budget.Detail)
	case event.NodeBudgetTurn:
		return []client.Blocker{budget, {Kind: "NodeRollout", Name: s.Via, Detail: "its turn comes first"}}
	}
	return []client.Blocker{budget}
}

// unavailableBlocker says why a node uses a NodeBudget. It may be in another rollout, or in none.
func unavailableBlocker(s wording.Situation, n *event.Node) client.Blocker {
	out := describeUnavailable(s.State, n)
	b := client.Blocker{Kind: "Node", Name: n.Name, Detail: out.Cause + wording.Prefixed(" in rollout ", wording.Names(out.Rollouts))}
	if out.Cause == string(event.Held) {
		b.Detail += wording.Prefixed(": ", wording.Quote(n.Marks.Hold))
	}
	return b
}

// holdBlockers returns everyone who has to be done before a held node returns.
func holdBlockers(s wording.Situation) (all []client.Blocker) {
	n := s.State.Node(s.Node)
	if n == nil {
		return nil
	}
	hold := n.Marks.Claim.Hold()
	if s.Code == event.OnHold || hold.HasAnnotation() && n.Marks.Hold != "" {
		all = append(all, client.Blocker{Kind: "Node", Name: n.Name, Detail: "annotation " + v1alpha1.Hold + wording.Prefixed(": ", wording.Quote(n.Marks.Hold))})
	}
	for r := range s.State.RequestsFor(n.Name) {
		if r.Ended() || !hold.HasRequest(r.UID) {
			continue
		}
		requestors := r.OtherRequestors
		if !r.Deleting {
			requestors = append([]string{r.Requestor}, requestors...)
		}
		detail := "for " + wording.Quote(wording.Names(requestors)) + wording.If(r.Failed, "; failed"+wording.Prefixed(": ", wording.Quote(r.Failure)))
		all = append(all, client.Blocker{Kind: "NodeMaintenance", Namespace: r.Namespace, Name: r.Name, Detail: detail})
	}
	return all[:min(len(all), blockersListed)]
}
