package query_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func withHolds(t *testing.T) *querytest.Fixture {
	f := querytest.New(t)
	f.Holds()
	return f
}

func budgetAfter(t *testing.T, f *querytest.Fixture, name string, facts ...event.Body) client.NodeBudget {
	if len(facts) > 0 {
		f.Append(facts...)
	}
	b, err := query.NodeBudget(f.View(), name)
	require.NoError(t, err)
	return b
}

func explained(t *testing.T, f *querytest.Fixture, node string) *client.NodeDetail {
	detail, err := query.Node(f.View(), node, func(_, _ string) []query.Change { return nil })
	require.NoError(t, err)
	return detail
}

func TestABudgetNamesWhatUsesItAndWhoWaits(t *testing.T) {
	assert.Equal(t, client.NodeBudget{
		Name: "fleet", Reason: "UsedUp", Nodes: 4, Unavailable: 3, MaxUnavailable: new(3), Waiting: []string{"hw"},
		Message: "3 of 4 nodes are unavailable: h1 (Held), h2 (Held) and h3 (Cordoned). maxUnavailable (3) is used up. " +
			"spec.topology allows no more in topology.kubernetes.io/zone=a. Rollout hw waits for this budget.",
		UnavailableNodes: []client.UnavailableNode{
			{Name: "h1", Cause: "Held", Rollouts: []string{"hw"}}, {Name: "h2", Cause: "Held", Rollouts: []string{"hw"}}, {Name: "h3", Cause: "Cordoned"},
		},
		FullDomains: []client.Domain{{Key: querytest.ZoneLabel, Value: "a", Nodes: 2, Unavailable: 2, MaxUnavailable: 2}},
	}, budgetAfter(t, withHolds(t), "fleet"))
}

func TestTheReasonsOfABudget(t *testing.T) {
	edited := func(edit func(*event.NodeBudget)) []event.Body {
		b := querytest.Budget("b", 5)
		edit(b)
		return []event.Body{b}
	}
	perZone := func(limit int) []event.Body {
		return edited(func(b *event.NodeBudget) {
			b.MaxUnavailable, b.Topology = nil, []event.DomainLimit{{Key: querytest.ZoneLabel, MaxUnavailable: event.Amount{Value: limit}}}
		})
	}
	for name, c := range map[string]struct {
		facts         []event.Body
		want, message string
	}{
		"room":             {[]event.Body{querytest.Budget("b", 5)}, "HasRoom 2", "maxUnavailable (5) allows 2 more."},
		"past its limit":   {[]event.Body{querytest.Budget("b", 1)}, "UsedUp 0", "maxUnavailable (1) is used up."},
		"zero":             {[]event.Body{querytest.Budget("b", 0)}, "UsedUp 0", "maxUnavailable is 0"},
		"one zone is full": {perZone(2), "HasRoom 1", "no more in topology.kubernetes.io/zone=a."},
		"all zones are":    {perZone(1), "UsedUp 1", "zone=a and topology.kubernetes.io/zone=b."},
		"frozen":           {querytest.Freeze(querytest.Budget("b", 5), "year\nend\x1b"), "Frozen 0", `A change freeze lasts until 2026-02-01 22:00:00 UTC: year end\x1b.`},
		"a freeze to come": {[]event.Body{querytest.Budget("b", 5), &event.FreezeState{Budget: querytest.Budget("b", 5).Ref, Until: 1_800_000_000_000}}, "HasRoom 2", "freeze begins at 2027-01-15"},
		"no node": {edited(func(b *event.NodeBudget) {
			b.NodeSelector.Requirements = []event.Requirement{{Key: "pool", Operator: event.In, Values: []string{"gpus"}}}
		}), "NoNodes 0", "selects no node, so it limits nothing: none is labelled pool=gpus."},
		"invalid": {edited(func(b *event.NodeBudget) { b.MaxUnavailable, b.Invalid = nil, "spec.freezes[0].until: too early" }), "Invalid 0", "spec.freezes[0].until: too early."},
	} {
		b := budgetAfter(t, withHolds(t), "b", c.facts...)
		assert.Equal(t, c.want, fmt.Sprint(b.Reason, " ", b.Allowed), name)
		assert.Contains(t, b.Message, c.message, name)
		assert.Empty(t, b.Waiting, name)
	}
}

func TestABudgetsAnswerDoesNotGrowWithTheCluster(t *testing.T) {
	budget := querytest.Budget("b", 5)
	budget.Topology = []event.DomainLimit{{Key: querytest.ZoneLabel, MaxUnavailable: event.Amount{Value: 1}}}
	facts := []event.Body{budget}
	for i := range 250 {
		n := querytest.ZonedNode(fmt.Sprintf("n%03d", i), fmt.Sprintf("z%03d", i))
		n.Ready = false
		facts = append(facts, n)
	}
	b := budgetAfter(t, querytest.New(t), "b", facts...)
	assert.Len(t, b.UnavailableNodes, 100)
	assert.Len(t, b.FullDomains, 100)
	assert.Equal(t, 150, b.UnlistedDomains)
	assert.Contains(t, b.Message, "n004 (NotReady) and 245 more.")
	assert.Contains(t, b.Message, "zone=z004 and 245 more.")
}

func TestAGangThatNeedsRoomWaitsForTheBudget(t *testing.T) {
	limit := event.BudgetLimit(event.BudgetScope{Budget: "fleet", Key: querytest.ZoneLabel}, 2)
	f := withHolds(t)
	f.Append(querytest.Budget("fle", 9), querytest.HoldStatus(event.RolloutWaiting, event.GangOverLimit(event.GangNeedsRoom, "g", 2, limit)))
	assert.Equal(t, []string{"hw"}, budgetAfter(t, f, "fleet").Waiting)
	assert.Empty(t, budgetAfter(t, f, "fle").Waiting)
}

func TestBudgetsThatCannotBeReadAreWarnedOf(t *testing.T) {
	f := querytest.New(t)
	assert.True(t, query.BudgetView(f.View()).Synced, "a journal from before there were budgets")
	f.Append(&event.Started{Rules: event.CurrentRules}, &event.Lease{Held: true})
	for _, kind := range event.Kinds[:event.RequiredKinds] {
		f.Append(&event.View{Kind: kind, Synced: true})
	}
	warning := func(view event.View) string {
		view.Kind = event.NodeBudgets
		f.Append(&view)
		return query.BudgetView(f.View()).Warning
	}
	assert.Regexp(t, "^NodeBudgets are not obeyed: .* --resource=nodebudgets.rollbook.dev ", warning(event.View{Forbidden: true}))
	assert.Regexp(t, "^No node starts.*: timeout.$", warning(event.View{Detail: "timeout"}))
	_, err := query.NodeBudget(f.View(), "fleet")
	require.ErrorContains(t, err, `there is no NodeBudget "fleet". No node starts`)
	assert.Empty(t, warning(event.View{Synced: true, NotServed: true}))
}

func TestWhyNamesTheBudgetAndTheNodesThatUseIt(t *testing.T) {
	f := withHolds(t)
	in := explained(t, f, "h4").Rollouts[0]
	assert.Equal(t, "NodeBudgetLimit", in.Reason)
	require.Len(t, in.Blockers, 4)
	assert.Equal(t, client.Blocker{Kind: "NodeBudget", Name: "fleet", Detail: "maxUnavailable 3"}, in.Blockers[0])
	assert.Equal(t, client.Blocker{Kind: "Node", Name: "h1", Detail: "Held (OnHold): the node is drained and held: fan"}, in.Blockers[1])
	assert.Equal(t, client.Blocker{Kind: "Node", Name: "h3", Detail: "Cordoned"}, in.Blockers[3])

	aborted := querytest.HoldStatus(event.Aborted, event.RolloutAborted.Reason())
	aborted.Controls.Abort = querytest.HoldTarget.Name
	f.Append(aborted, querytest.Progress("hw", "h4", event.Pending, event.RolloutAborted.Reason()))
	in = explained(t, f, "h4").Rollouts[0]
	assert.Equal(t, "The rollout was aborted, so the node is not drained for its hold.", in.Cause)
	assert.Equal(t, []client.Blocker{{Kind: "NodeRollout", Name: "hw"}}, in.Blockers)
}

func TestWhyNamesEveryoneWhoHoldsANode(t *testing.T) {
	f, failed := withHolds(t), querytest.Request("firmware", "h1")
	failed.Failed, failed.Failure, failed.OtherRequestors = true, "flash failed", []string{"bmc"}
	f.Append(failed, querytest.Request("late", "h1"), querytest.HeldNode("h1", "a", event.Hold{Annotation: true, Requests: []event.UID{failed.UID}}))
	assert.Equal(t, []client.Blocker{
		{Kind: "Node", Name: "h1", Detail: "annotation rollbook.dev/hold: fan"},
		{Kind: "NodeMaintenance", Namespace: "ops", Name: "firmware", Detail: "for nic.example.com and bmc; failed: flash failed"},
	}, explained(t, f, "h1").Rollouts[0].Blockers)
}

func TestWhyNotesTheHoldsThatNoRolloutServes(t *testing.T) {
	f, invalid := withHolds(t), querytest.Request("typo", "h4")
	invalid.Invalid = "spec.drainSpec.podSelector: cannot be parsed"
	f.Append(invalid, querytest.Request("later", "h4"))
	notValid := "NodeMaintenance ops/typo is not valid, so it is not served: spec.drainSpec.podSelector: cannot be parsed."
	assert.Equal(t, []string{notValid}, explained(t, f, "h4").Notes)
	assert.Equal(t, []string{"The node counts as unavailable in NodeBudget fleet."}, explained(t, f, "h1").Notes)

	left := querytest.HeldNode("h1", "a", event.Hold{Annotation: true})
	left.Marks.Claim.Abandoned, left.Marks.Claim.Holders = left.Marks.Claim.Holders, nil
	f.Append(left, &event.Gone{Kind: event.Rollouts, Ref: querytest.Rollout("hw").Ref}, &event.RolloutLeft{Rollout: "hw"})
	assert.Equal(t, []string{
		"The node has the annotation rollbook.dev/hold (disk), and is not drained for it: no NodeRollout with spec.maintenance selects it.",
		notValid,
		"Nothing serves NodeMaintenance ops/later: no NodeRollout with spec.maintenance.nodeMaintenance selects the node.",
	}, explained(t, f, "h4").Notes)
	notes := explained(t, f, "h1").Notes
	require.Len(t, notes, 2)
	assert.Contains(t, notes[0], "Rollout hw was deleted while node h1 was held")
}
