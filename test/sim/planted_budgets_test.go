package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// scriptedFault is a planted fault, and a script that passes without it.
type scriptedFault struct {
	name       string
	promise    check.Promise
	wantDetail string
	scenario   func(fixture)
	hooks      sim.Hooks
}

func requireCaught(t *testing.T, faults []scriptedFault) {
	t.Helper()
	for _, p := range faults {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			require.Nil(t, runOnce(t, 1, sim.Options{Thorough: true, Audit: true}, p.scenario).Violation, "it fails without the fault too")
			v := runOnce(t, 1, sim.Options{Hooks: p.hooks}, p.scenario).Violation
			require.NotNil(t, v)
			require.Equal(t, p.promise, v.Promise, v)
			require.Contains(t, v.Detail, p.wantDetail)
		})
	}
}

var (
	withoutDomains = withChangedInput(func(b *event.NodeBudget) { b.Topology = nil })
	withoutFreezes = withChangedInput(func(b *event.NodeBudget) { b.Freezes = nil })
)

var plantedInBudgets = []scriptedFault{
	{"a budget's limit ignored", check.Budget, "the NodeBudget allows 1", budgetOfOne, withChangedInput(func(b *event.NodeBudget) { b.MaxUnavailable = nil })},
	{"a budget's domains ignored", check.Budget, "{fleet pool pool}", oneInEachPool, withoutDomains},
	{"a node outside the rollout not counted", check.Budget, "with [c] unavailable", otherNodeDown, withChangedInput(func(b *event.NodeBudget) {
		b.NodeSelector = *model.Select("pool", "pool")
	})},
	{"a start in a freeze", check.Budget, "starts a in a change freeze", frozen(func(spec *event.Spec) { spec.Mode = event.Replace }), withoutFreezes},
	{"a taint in a freeze", check.Budget, "tainted", frozen(withGate), withoutFreezes},
	{"a prepare Job in a freeze", check.Budget, "a prepare Job", frozen(func(spec *event.Spec) {
		spec.Mode, spec.Prepare = event.Replace, &event.Prepare{Job: "warm", Timeout: time.Hour}
	}), withoutFreezes},
	{"an unreadable budget ignored", check.Budget, "cannot be read", blockedBy(event.NodeBudget{Invalid: "unreadable"}),
		withChangedInput(func(b *event.NodeBudget) { b.Invalid = "" })},
	{"a clash with whileClaimed ignored", check.Budget, "with a label", blockedBy(event.NodeBudget{Topology: []event.DomainLimit{{Key: "busy", MaxUnavailable: event.Amount{Value: 3}}}}), withoutDomains},
	{"a lost view of budgets ignored", check.Budget, "without a view", budgetsUnwatched, withChangedInput(func(v *event.View) { v.Synced = true })},
	{"turns forgotten", check.FairTurn, "r0 has taken the room", rivals(fleetOf(1), defaultSpec, defaultSpec), withChangedTurn(func(turn *event.BudgetTurn) { *turn = event.BudgetTurn{} })},
	{"no room kept for gates", check.FairTurn, "r0 has taken the room", rivals(fleetOf(1), defaultSpec, withGate), withChangedTurn(func(turn *event.BudgetTurn) { turn.GatesAt = 1 })},
	{"a freeze that nobody declared", check.Explained, "ChangeFreeze, which is not so", budgetOfOne, withChangedInput(func(b *event.NodeBudget) { b.Freezes = forTenMinutes })},
	{"a change that the index misses", check.Replay, "a recount gives", budgetOfOne, sim.Hooks{Output: func(out engine.Output) engine.Output {
		if b := out.State.NodeBudget("fleet"); b != nil {
			b.Topology = []event.DomainLimit{{Key: "pool", MaxUnavailable: event.Amount{Value: 3}}}
		}
		return out
	}}},
	{"a freeze journalled wrongly", check.Replay, "differ in Freezes", frozen(defaultSpec), sim.Hooks{Output: func(out engine.Output) engine.Output {
		if freeze := out.State.FreezeStates.Get("", "fleet"); freeze != nil {
			freeze.Reason = "another"
		}
		return out
	}}},
}

func TestPlantedFaultsOfNodeBudgetsAreCaught(t *testing.T) { requireCaught(t, plantedInBudgets) }

func withoutLimits(spec *event.Spec) {
	spec.MaxParallel, spec.MaxUnavailable = event.Amount{Value: 100, Percent: true}, event.Amount{Value: 100, Percent: true}
}

func withGate(spec *event.Spec) {
	spec.Gates = []event.Gate{{Name: "alerts", Kind: event.HTTPGate, Hash: "1"}}
}

func (s fixture) applyBudget(b event.NodeBudget) {
	s.Cluster.ApplyNodeBudget("fleet", b)
	s.Wait(time.Second)
}

func budgetOfOne(s fixture) {
	s.applyBudget(event.NodeBudget{MaxUnavailable: &event.Amount{Value: 1}})
	s.addRollout(withoutLimits)
}

func oneInEachPool(s fixture) {
	s.applyBudget(event.NodeBudget{Topology: []event.DomainLimit{{Key: "pool", MaxUnavailable: event.Amount{Value: 1}}}})
	s.addRollout(withoutLimits)
}

func otherNodeDown(s fixture) {
	c := s.Cluster.Node("c")
	s.Cluster.EditNode(c, func() { c.SetPool("other"); c.Ready = false })
	s.applyBudget(event.NodeBudget{MaxUnavailable: &event.Amount{Value: 1}})
	s.addRollout(func(spec *event.Spec) { spec.NodeSelector = *model.Select("pool", "pool") })
	s.Wait(time.Minute)
	s.Cluster.EditNode(c, func() { c.Ready = true })
}

var forTenMinutes = []event.Freeze{{From: model.Epoch, Until: model.Epoch + 600_000, Reason: "sale"}}

func frozen(change func(*event.Spec)) func(fixture) {
	return func(s fixture) {
		s.applyBudget(event.NodeBudget{Freezes: forTenMinutes})
		s.addRollout(change)
	}
}

func blockedBy(b event.NodeBudget) func(fixture) {
	return func(s fixture) {
		s.applyBudget(b)
		s.addRollout(func(spec *event.Spec) {
			spec.WhileClaimed = &event.WhileClaimed{Labels: event.Labels{{Key: "busy", Value: "yes"}}}
		})
		s.Wait(time.Minute)
		s.Cluster.DeleteNodeBudget("fleet")
	}
}

func budgetsUnwatched(s fixture) {
	s.BreakWatch(event.NodeBudgets, time.Minute)
	s.Wait(time.Second)
	s.addRollout(defaultSpec)
}

// withChangedTurn records each rollout's status again with another turn, from which the planner then goes on.
func withChangedTurn(change func(*event.BudgetTurn)) sim.Hooks {
	return sim.Hooks{Inputs: func(before *state.State, inputs []event.Input) []event.Input {
		for status := range before.RolloutStatuses.All() {
			changed := new(*status)
			change(&changed.BudgetTurn)
			inputs = append(inputs, event.Input{Body: changed})
		}
		return inputs
	}}
}
