package query

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestABudgetThatIsUsedUpByAClaimOnItsWayNamesTheNode(t *testing.T) {
	w, budget, n := newWaits(t), querytest.Budget("fleet", 1), querytest.Node("a")
	claim := &event.Patch{To: event.Marks{Claim: &event.Claim{}}}
	w.Append(budget, n, &event.Command{ID: "patch", Action: event.PatchNode, Node: n.Ref, Object: n.Ref, Patch: claim})

	r := w.status("r", event.RolloutWaiting, event.AtBudgetLimit(budget.Ref, event.BudgetScope{Budget: "fleet"}, 1))
	assert.Regexp(t, `^Claiming node a\.`, r.Cause)
}

func TestAGangWithoutRoomLeadsToTheRolloutThatHasReservedIt(t *testing.T) {
	w, scope, gang := newWaits(t), event.BudgetScope{Budget: "fleet"}, event.GangOf("", "clique", "p")
	other := querytest.RolloutStatus("agent", event.Progressing, event.CheckingGates.Reason())
	other.BudgetTurn.Reserved = []event.Reservation{{Scope: scope, Nodes: 1}}
	w.Append(querytest.Budget("fleet", 2), querytest.Rollout("agent"), other)
	for _, name := range []string{"a", "b"} {
		member := querytest.Progress("r", name, event.Pending, event.Queued.Reason())
		member.Gangs = []event.Gang{gang}
		w.Append(querytest.Node(name), member)
	}

	r := w.status("r", event.RolloutWaiting, event.GangOverLimit(event.GangNeedsRoom, gang, 2, event.BudgetLimit(scope, 2)))
	assert.Contains(t, r.Cause, "The room in NodeBudget fleet is reserved for rollout agent")
	assert.Equal(t, event.CheckingGates, RootReason(w.View(), "r"))
}

func TestADomainsTurnLeadsToANodeThatHasStartedInAnother(t *testing.T) {
	w, rollout := newWaits(t), querytest.Rollout("r")
	rollout.Spec.Topology = []event.Topology{{Key: querytest.ZoneLabel, OneAtATime: true}}
	w.Append(rollout, querytest.ZonedNode("early", "y"), querytest.Progress("r", "early", event.Verifying, starting),
		querytest.ZonedNode("next", "x"), querytest.Progress("r", "next", event.Pending, event.Queued.Reason()))

	r := w.status("r", event.Progressing, event.Reason{Code: event.AnotherDomain, Via: querytest.ZoneLabel, Detail: "x"})
	assert.Equal(t, "Node early", linksOf(r)[1])
}
