package audit_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

var fleetRef = ref("", "fleet")

func fleetOf(limit int) *event.NodeBudget {
	return &event.NodeBudget{Ref: fleetRef, MaxUnavailable: &event.Amount{Value: limit}}
}

func eachZone(limit event.Amount) *event.NodeBudget {
	return &event.NodeBudget{Ref: fleetRef, Topology: []event.DomainLimit{{Key: "zone", MaxUnavailable: limit}}}
}

func inZone(zone string) event.Selector {
	return event.Selector{Requirements: []event.Requirement{{Key: "zone", Operator: event.In, Values: []string{zone}}}}
}

func anySpec(*event.Spec) {}

func onlyZoneA(spec *event.Spec) { spec.NodeSelector = inZone("a") }

func cordon(n *event.Node) { n.Marks.Cordoned = true }

func uncordon(n *event.Node) { n.Marks.Cordoned = false }

func powerOff(n *event.Node) { n.Ready = false }

// addRollout creates a version rollout beside the scenario's own, and returns the holder with which it would start a node.
func (s *scenario) addRollout(name string) event.Holder {
	s.emit(&event.Rollout{Ref: ref("", name), Spec: event.Spec{
		Version: &event.VersionSpec{Version: "v2"}, Mode: event.Drain, MaxParallel: event.Amount{Value: 4}, MaxUnavailable: event.Amount{Value: 4},
	}})
	return event.Holder{Rollout: name, UID: event.UID(name), State: event.StateClaimed, Mode: event.Drain, Rules: s.claimRules}
}

// sendClaim sends a patch that claims the node for these holders, and does not let it land.
func (s *scenario) sendClaim(name string, holders ...event.Holder) *event.Command {
	to := claim(name, event.Holder{})
	to.Claim.Holders = holders
	c := &event.Command{Action: event.PatchNode, Rollout: holders[0].Rollout, Node: s.nodes[name].Ref, Patch: &event.Patch{From: s.nodes[name].Marks, To: to}}
	s.emit(c)
	return c
}

func TestNodeBudgetLimits(t *testing.T) {
	const full = "with 1 unavailable, and NodeBudget fleet allows 1"
	one := event.Amount{Value: 1}
	// beside starts a1 under a budget of one node, after something has happened to b1.
	beside := func(edit func(*event.Node)) func(*scenario) {
		return func(s *scenario) { s.emit(fleetOf(1)); s.editNode("b1", edit); s.claimNode("a1") }
	}
	under := func(b *event.NodeBudget, names ...string) func(*scenario) {
		return func(s *scenario) {
			s.emit(b)
			for _, name := range names {
				s.claimNode(name)
			}
		}
	}
	afterFirst := func(meanwhile func(*scenario)) func(*scenario) {
		return func(s *scenario) { s.emit(fleetOf(1)); s.claimNode("b1"); meanwhile(s); s.claimNode("a1") }
	}
	half := &event.NodeBudget{Ref: fleetRef, MaxUnavailable: &event.Amount{Value: 50, Percent: true}}
	testCasesUnder(t, event.BudgetRules, audit.Budget, true, []workloadCase{
		{"within the limit", "", anySpec, under(fleetOf(2), "a1", "a2")},
		{"one too many", full, anySpec, under(fleetOf(1), "a1", "a2")},
		{"zero", "with 0 unavailable, and NodeBudget fleet allows 0", anySpec, under(fleetOf(0), "a1")},
		{"a percentage of the budget's nodes", "", onlyZoneA, under(half, "a1", "a2")},
		{"past a percentage", "with 2 unavailable, and NodeBudget fleet allows 2", anySpec, under(half, "a1", "a2", "b1")},
		{"one in each domain", "", anySpec, under(eachZone(one), "a1", "b1")},
		{"two in a domain", "1 unavailable in zone=a, where NodeBudget fleet allows 1", anySpec, under(eachZone(one), "a1", "b1", "a2")},
		{"a percentage of a domain", "in zone=b, where NodeBudget fleet allows 1", anySpec, under(eachZone(event.Amount{Value: 50, Percent: true}), "b1", "b2")},
		{"zero in a domain", "allows 0", anySpec, under(eachZone(event.Amount{}), "a1")},
		{"the budget selects other nodes", "", anySpec, under(&event.NodeBudget{Ref: fleetRef, NodeSelector: inZone("b"), MaxUnavailable: &one}, "b1", "a1", "a2")},
		{"the stricter of two", "NodeBudget strict allows 1", anySpec, func(s *scenario) {
			s.emit(&event.NodeBudget{Ref: ref("", "strict"), MaxUnavailable: &one})
			under(fleetOf(3), "a1", "a2")(s)
		}},
		{"a node outside the rollout is cordoned", full, onlyZoneA, beside(cordon)},
		{"it is down", full, onlyZoneA, beside(powerOff)},
		{"its claim is unreadable", full, onlyZoneA, beside(func(n *event.Node) { n.Marks.Unreadable = true })},
		{"a node only lacks a pod", "", anySpec, func(s *scenario) { s.emit(new(cni), ended(cniPod)); under(fleetOf(1), "b1")(s) }},
		{"the node is out already", "", anySpec, func(s *scenario) { s.editNode("a1", powerOff); beside(cordon)(s) }},
		{"the first is back", "", anySpec, afterFirst(func(s *scenario) { s.release("b1") })},
		{"the first is deleted", "", anySpec, afterFirst(func(s *scenario) { s.emit(&event.Gone{Kind: event.Nodes, Ref: s.nodes["b1"].Ref}) })},
		{"the budget is raised", "", anySpec, afterFirst(func(s *scenario) { s.emit(fleetOf(2)) })},
		{"the budget is deleted", "", anySpec, afterFirst(func(s *scenario) { s.emit(&event.Gone{Kind: event.NodeBudgets, Ref: fleetRef}) })},
		{"in a snapshot", full, anySpec, afterFirst(func(s *scenario) { s.beginAtSnapshot(fleetOf(1)) })},
		{"a claimed node loses its label", "in zone=a", anySpec, func(s *scenario) {
			s.emit(eachZone(one))
			s.writeClaim("a1", event.Holder{State: event.StateClaimed, Domains: []string{"zone=a"}})
			s.editNode("a1", func(n *event.Node) { n.Labels = nil })
			s.claimNode("a2")
		}},
		{"two rollouts in one batch", full, anySpec, func(s *scenario) {
			nic := s.addRollout("nic")
			s.emit(fleetOf(1))
			s.sendClaim("b1", nic)
			s.claimNode("a1")
		}},
		{"another's claim has yet to land", full, anySpec, func(s *scenario) { s.sendClaim("b1", s.addRollout("nic")); under(fleetOf(1), "a1")(s) }},
		{"it never will", "", anySpec, func(s *scenario) {
			s.emit(fleetOf(1))
			c := s.sendClaim("b1", s.addRollout("nic"))
			s.emit(&event.Result{CommandRef: c.Ref(), Outcome: event.PremiseFalse})
			s.claimNode("a1")
		}},
		{"two rollouts share a node", "", anySpec, func(s *scenario) { s.emit(fleetOf(1)); s.sendClaim("a1", s.addRollout("nic"), s.addRollout("gpu")) }},
	})
}

func TestNodeBudgetThatStopsStarts(t *testing.T) {
	const frozen = "started in a change freeze of NodeBudget fleet"
	freeze, invalid := &event.FreezeState{Budget: fleetRef, Frozen: true}, &event.NodeBudget{Ref: fleetRef, Invalid: "no"}
	starts := func(facts ...event.Body) func(*scenario) {
		return func(s *scenario) { s.emit(facts...); s.claimNode("a1") }
	}
	repairs := func(edit func(*event.Node), facts ...event.Body) func(*scenario) {
		return func(s *scenario) {
			s.editNode("a1", edit)
			s.decide("a1", event.Progress{Phase: event.Failed, Failed: true})
			s.emit(facts...)
			s.writeClaim("a1", event.Holder{State: event.StateClaimed, Repair: true})
		}
	}
	many := func(count int) (budgets []event.Body) {
		for i := range count {
			budgets = append(budgets, &event.NodeBudget{Ref: ref("", fmt.Sprint(i))})
		}
		return budgets
	}
	movesZone := &event.WhileClaimed{Labels: event.Labels{{Key: "zone", Value: "none"}}}
	testCasesUnder(t, event.BudgetRules, audit.Budget, true, []workloadCase{
		{"a freeze", frozen, anySpec, starts(fleetOf(4), freeze)},
		{"a node that is out already", frozen, anySpec, func(s *scenario) { s.editNode("a1", powerOff); starts(fleetOf(4), freeze)(s) }},
		{"an edit does not end it", frozen, anySpec, starts(fleetOf(4), freeze, fleetOf(3))},
		{"it has ended", "", anySpec, starts(fleetOf(4), freeze, &event.FreezeState{Budget: fleetRef})},
		{"the budget is made anew", "", anySpec, starts(fleetOf(4), freeze, &event.Gone{Kind: event.NodeBudgets, Ref: fleetRef}, fleetOf(4))},
		{"a freeze of other nodes", "", anySpec, starts(&event.NodeBudget{Ref: fleetRef, NodeSelector: inZone("b")}, freeze)},
		{"a node in progress finishes", "", anySpec, func(s *scenario) {
			starts(fleetOf(4))(s)
			s.emit(freeze)
			s.step(event.LiveRead{})
		}},
		{"a repair", "", anySpec, repairs(powerOff, fleetOf(0), freeze)},
		{"a repair of a node in service needs room", "NodeBudget fleet allows 0", anySpec, repairs(uncordon, fleetOf(0), freeze)},
		{"a start that only says it is a repair", frozen, anySpec, func(s *scenario) {
			s.emit(fleetOf(4), freeze)
			s.writeClaim("a1", event.Holder{State: event.StateClaimed, Repair: true})
		}},
		{"an invalid budget", "NodeBudget fleet was invalid", anySpec, starts(invalid)},
		{"a repair under an invalid budget", "", anySpec, repairs(powerOff, invalid)},
		{"a lost view", "no view of the NodeBudgets", anySpec, starts(&event.View{Kind: event.NodeBudgets})},
		{"no right to see them", "", anySpec, starts(&event.View{Kind: event.NodeBudgets, Forbidden: true})},
		{"as many as are allowed", "", anySpec, starts(many(event.MaxNodeBudgets)...)},
		{"one more", "with 65 NodeBudgets", anySpec, starts(many(event.MaxNodeBudgets + 1)...)},
		{"whileClaimed would move the node", "zone of whileClaimed, by which NodeBudget fleet", func(spec *event.Spec) { spec.WhileClaimed = movesZone }, func(s *scenario) {
			s.emit(eachZone(event.Amount{Value: 1}))
			to := claim("a1", event.Holder{State: event.StateClaimed, Rules: s.claimRules, WhileClaimed: movesZone})
			to.WhileClaimed = movesZone
			s.emit(&event.Command{Action: event.PatchNode, Rollout: "os", Node: s.nodes["a1"].Ref, Patch: &event.Patch{To: to}})
		}},
	})
	testCasesUnder(t, event.BudgetRules, audit.Controls, true, []workloadCase{
		{"a prepare.job", "", withPrepareJob, func(s *scenario) { s.emit(fleetOf(0)); s.passPrepareJob() }},
		{"a prepare.job in a freeze", "resumed in a change freeze of NodeBudget fleet", withPrepareJob, func(s *scenario) { s.emit(fleetOf(4), freeze); s.passPrepareJob() }},
	})
}

func TestUpgradeNamesItsNodeBudgets(t *testing.T) {
	s := scenarioWithRules(event.BudgetRules, event.BudgetRules)
	s.emit(fleetOf(1), &event.NodeBudget{Ref: ref("", "zone-b"), NodeSelector: inZone("b")})
	s.claimNode("a1")
	s.step(event.LiveRead{})
	upgrades := s.auditor.Report().Upgrades
	require.Len(t, upgrades, 1)
	assert.Equal(t, []string{"fleet"}, upgrades[0].Limits.NodeBudgets)
}

func TestSnapshotMustHaveTheNodeBudgetsAndRequests(t *testing.T) {
	freeze, asked := &event.FreezeState{Budget: fleetRef, Frozen: true}, request("nic", wholeNode)
	for detail, snapshot := range map[string][]event.Body{
		"":                               {fleetOf(1), freeze, asked},
		"has NodeBudget fleet":           {fleetOf(2), freeze, asked},
		"has the change freeze":          {fleetOf(1), &event.FreezeState{Budget: fleetRef}, asked},
		"has NodeMaintenance ops/nic":    {fleetOf(1), freeze, request("nic", event.DrainRequest{})},
		"freezes:0 requests:1}, and the": {fleetOf(1), asked},
	} {
		s := &scenario{auditor: audit.New(audit.Scope{})}
		s.record = s.auditor.Apply
		s.emit(fleetOf(1), freeze, asked)
		comparison := s.auditor.Compare()
		s.record = comparison.Add
		s.emit(snapshot...)
		comparison.End()
		if findings := s.auditor.Report().Findings; detail == "" {
			assert.Empty(t, findings)
		} else if assert.Len(t, findings, 1, detail) {
			assert.Contains(t, findings[0].Detail, detail)
		}
	}
}
