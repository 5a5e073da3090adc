package query

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

// abandon adds the failed entry of a deleted rollout to a node's claim.
func (w waits) abandon(node string, left event.Holder) {
	n, claim := *w.View().Node(node), event.Claim{Cordon: event.CordonOurs}
	if n.Marks.Claim != nil {
		claim = *n.Marks.Claim
	}
	left.UID, left.State = "deleted", event.StateFailed
	claim.Abandoned = []event.Holder{left}
	n.Marks = event.Marks{Cordoned: true, Claim: &claim}
	w.Append(&n)
}

func TestAWaitForTheStepOfADeletedRolloutSaysThatItWasDeleted(t *testing.T) {
	// A rollout that is created again has the name of the deleted one.
	for _, deleted := range []string{"os", "r"} {
		w := newWaits(t)
		w.node("r", "a", event.Waiting, event.Reason{Code: event.AnotherRollout, Via: deleted})
		w.abandon("a", event.Holder{Rollout: deleted, Failure: event.ReadyTimeout})

		r := w.status("r", event.Progressing, maxParallel)
		assert.Regexp(t, "^Rollout "+deleted+` was deleted while node a was failed \(ReadyTimeout\)`, r.Cause)
		assert.Regexp(t, "^This one goes on when that step ends", r.Remedy, "it is not safe to uncordon a node whose step still runs")
	}
}

func TestAWaitForTheHoldOfADeletedRolloutSaysHowToEndIt(t *testing.T) {
	w := newWaits(t)
	w.node("r", "server", event.Deferred, event.Reason{Code: event.InMaintenance, Via: "hardware"})
	w.abandon("server", event.Holder{Rollout: "hardware", Hold: &event.Hold{Annotation: true}})

	r := w.status("r", event.Stalled, event.Reason{Code: event.ControlPlaneBehind, Cause: event.InMaintenance, Object: querytest.Node("server").Ref})
	assert.Regexp(t, "^Rollout hardware was deleted while node server was held", r.Cause)
	assert.Regexp(t, "^A new NodeRollout with spec.maintenance takes the hold over", r.Remedy)
}

func TestABudgetThatIsUsedUpByAClaimOnItsWayNamesTheNode(t *testing.T) {
	w, budget, n := newWaits(t), querytest.Budget("fleet", 1), querytest.Node("a")
	claim := &event.Patch{To: event.Marks{Claim: &event.Claim{}}}
	w.Append(budget, n, &event.Command{ID: "patch", Action: event.PatchNode, Node: n.Ref, Object: n.Ref, Patch: claim})

	r := w.status("r", event.RolloutWaiting, event.AtBudgetLimit(budget.Ref, event.BudgetScope{Budget: "fleet"}, 1))
	assert.Regexp(t, `^Claiming node a\.`, r.Cause)
}

func TestAControlPlaneNodeThatWaitsForAJobWithoutAClaimNamesTheJob(t *testing.T) {
	w, server := newWaits(t), querytest.Node("server")
	job := event.Job{Ref: event.Ref{Namespace: "rollbook", Name: "step", UID: "step"}, Node: server.Ref}
	w.Append(server, &job)
	assert.Regexp(t, "^On server, Job rollbook/step has not finished", w.status("r", event.RolloutWaiting, event.Quorum.About(server.Ref)).Cause)

	deleting := job
	deleting.Deleting = true
	w.Append(&deleting)
	assert.Regexp(t, "^On server, waiting for Job rollbook/step and its pods to be gone", w.read(w.View(), "r").Cause)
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
