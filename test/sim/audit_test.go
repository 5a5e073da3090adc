package sim_test

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim"
)

var auditSeeds = flag.Uint64("audit-seeds", 100, "how many seeds' journals to audit for false alarms")

func TestAuditRaisesNoFalseAlarmAndChecksEveryPromise(t *testing.T) {
	checked, alarms := map[audit.Promise]int{}, 0
	for seed := uint64(1); seed <= *auditSeeds && alarms < 12; seed++ {
		result, whole, retained, err := sim.RunAudited(seed, sim.Options{}, nil)
		require.NoError(t, err)
		if findings := slices.Concat(whole.Findings, retained.Findings); result.Violation == nil && len(findings) > 0 {
			alarms++
			t.Errorf("seed %d: %d in the whole journal, %d in its last segment: %+v", seed, len(whole.Findings), len(retained.Findings), findings[0])
		}
		for _, c := range whole.Checks {
			checked[c.Promise] += c.Checked
		}
	}
	t.Log(checked)
	for _, promise := range []audit.Promise{
		audit.WriteAhead, audit.Once, audit.Budget, audit.Quorum, audit.DrainedFirst, audit.Successor, audit.HealthyFirst,
		audit.OwnCordon, audit.Explained, audit.Replay, audit.Progress, audit.NoWriteLoop, audit.Controls, audit.Windows, audit.Gates, audit.Waves,
		audit.Prepared, audit.Together, audit.Patience, audit.DrainOrder, audit.Undone,
	} {
		assert.Positive(t, checked[promise], "%s was never checked", promise)
	}
}

// visibleInJournal lists the planted faults that a journal can show. A fault marked overlooked imitates a planner that
// overlooks a fact. It is planted by giving the engine a false input, which is journalled too, so its journal is audited with
// the true inputs put back.
var visibleInJournal = []struct {
	name       string
	promise    audit.Promise
	overlooked bool
}{
	{"a dropped unknown outcome", audit.Once, false},
	{"a foreign cordon lifted", audit.OwnCordon, false},
	{"a field not journalled", audit.Replay, false},
	{"a snapshot without the open commands", audit.Replay, false},
	{"a Job not created suspended", audit.DrainedFirst, false},
	{"a slot freed between pods", audit.Budget, true},
	{"maxUnavailable ignored", audit.Budget, true},
	{"maxFailed ignored", audit.Budget, true},
	{"control plane taken for workers", audit.Quorum, true},
	{"terminating taken for gone", audit.DrainedFirst, true},
	{"taints ignored", audit.Successor, true},
	{"release before verified", audit.HealthyFirst, true},
	{"minReady ignored", audit.HealthyFirst, true},
	{"a failed Job taken for done", audit.HealthyFirst, true},
	{"pause ignored", audit.Controls, true},
}

func TestAuditNamesThePlantedFaultsThatAJournalCanShow(t *testing.T) {
	hooksOf := map[string]sim.Hooks{}
	for _, p := range planted {
		hooksOf[p.name] = p.hooks
	}
	for _, fault := range visibleInJournal {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			require.Contains(t, hooksOf, fault.name)
			for seed := uint64(1); seed <= ciSeeds; seed++ {
				hooks := hooksOf[fault.name]
				var rewrite func(*event.Event)
				if fault.overlooked {
					hooks, rewrite = withTrueFacts(hooks)
				}
				result, report, _, err := sim.RunAudited(seed, sim.Options{Hooks: hooks}, rewrite)
				require.NoError(t, err)
				at := slices.IndexFunc(report.Findings, func(f audit.Finding) bool { return f.Promise == fault.promise })
				if at < 0 || result.Violation == nil {
					continue
				}
				t.Logf("seed %d: %+v", seed, report.Findings[at])
				assert.False(t, report.Passed)
				assert.Positive(t, report.Findings[at].Sequence)
				_, withoutFault, _, err := sim.RunAudited(seed, sim.Options{}, nil)
				require.NoError(t, err)
				assert.Empty(t, withoutFault.Findings, "the seed fails without the fault too")
				return
			}
			t.Fatalf("no seed's journal named %s", fault.promise)
		})
	}
}

func TestAuditNamesThePlantedFaultsOfPacingThatAJournalCanShow(t *testing.T) {
	shown := map[string]audit.Promise{
		"a domain's limit ignored": audit.Budget, "two domains at a time": audit.Budget, "a domain left half done": audit.Budget,
		"a wave's size ignored": audit.Waves, "a wave's selector ignored": audit.Waves, "a wave cut short": audit.Waves, "half a soak": audit.Waves,
		"approval ignored": audit.Waves, "a promote taken for any target": audit.Waves,
		"one gate taken for all": audit.Gates, "no second look after waitFor": audit.Gates,
	}
	for _, p := range plantedInPacing {
		if promise, shows := shown[p.name]; shows {
			delete(shown, p.name)
			t.Run(p.name, func(t *testing.T) { requireFinding(t, p.hooks, p.scenario, promise) })
		}
	}
	assert.Empty(t, shown, "these are not planted")
}

func TestAuditNamesThePlantedFaultsOfWorkloadsThatAJournalCanShow(t *testing.T) {
	shown := map[string]audit.Promise{
		"a failing pull taken for done": audit.Prepared, "a running prepare Job taken for done": audit.Prepared,
		"together ignored":           audit.Together,
		"the workload limit ignored": audit.Budget, "a pending replica taken for back": audit.Budget,
		"a budget that the release opens taken for a change": audit.Patience,
		"a critical pod evicted with the others":             audit.DrainOrder, "drain.delay ignored": audit.DrainOrder, "an awaited pod evicted": audit.DrainOrder,
	}
	for _, p := range plantedInWorkloads {
		if promise, shows := shown[p.name]; shows {
			delete(shown, p.name)
			t.Run(p.name, func(t *testing.T) { requireFinding(t, p.hooks, p.scenario, promise) })
		}
	}
	assert.Empty(t, shown, "these are not planted")
}

func TestAuditNamesThePlantedFaultsOfHooksThatAJournalCanShow(t *testing.T) {
	shown := map[string]audit.Promise{
		"hooks ignored": audit.Undone, "a running before Job taken for done": audit.Undone, "befores out of order": audit.Undone,
		"Upgraded before the node is healthy": audit.Undone, "an after beside its before": audit.Undone, "whileClaimed ignored": audit.Undone,
		"a gate's for ignored": audit.Gates,
	}
	for _, p := range plantedInHooks {
		if promise, shows := shown[p.name]; shows {
			delete(shown, p.name)
			t.Run(p.name, func(t *testing.T) { requireFinding(t, p.hooks, p.scenario, promise) })
		}
	}
	assert.Empty(t, shown, "these are not planted")
}

func TestAuditNamesThePlantedFaultsOfBudgetsAndHoldsThatAJournalCanShow(t *testing.T) {
	shown := map[string]audit.Promise{
		"a budget's limit ignored": audit.Budget, "a budget's domains ignored": audit.Budget, "a node outside the rollout not counted": audit.Budget,
		"an unreadable budget ignored": audit.Budget, "a clash with whileClaimed ignored": audit.Budget,
		"a hand-over with a pod left": audit.DrainedFirst, "a request's drain ignored": audit.DrainedFirst, "a request's cordon ignored": audit.DrainedFirst,
		"a hand-over with rollbook on the node": audit.DrainedFirst, "a release before the pods are back": audit.HealthyFirst,
		"a bad request served": audit.DrainedFirst, "a shared request ended by its first requestor": audit.Held,
	}
	for _, p := range slices.Concat(plantedInBudgets, plantedInHolds) {
		if promise, shows := shown[p.name]; shows {
			delete(shown, p.name)
			t.Run(p.name, func(t *testing.T) { requireFinding(t, p.hooks, p.scenario, promise) })
		}
	}
	assert.Empty(t, shown, "these are not planted")
}

// requireFinding runs a script with a planted fault, and audits its journal with the true facts.
func requireFinding(t *testing.T, planted sim.Hooks, scenario func(fixture), promise audit.Promise) {
	t.Helper()
	var world *sim.World
	hooks, rewrite := withTrueFacts(planted)
	runOnce(t, 1, sim.Options{Hooks: hooks}, func(s fixture) { world = s.World; scenario(s) })
	report, err := world.Audit(rewrite)
	require.NoError(t, err)
	require.NotEmpty(t, report.Findings)
	t.Logf("%+v", report.Findings[0])
	assert.Equal(t, promise, report.Findings[0].Promise)
	assert.Positive(t, report.Findings[0].Sequence)
}

// withTrueFacts notes what each journalled object really was, and returns the function that puts that back.
func withTrueFacts(hooks sim.Hooks) (sim.Hooks, func(*event.Event)) {
	type place struct {
		sequence uint64
		time     event.Time
	}
	latest, truth, plant := map[event.UID]event.Object{}, map[place]event.Object{}, hooks.Inputs
	hooks.Inputs = func(before *state.State, inputs []event.Input) []event.Input {
		for _, in := range inputs {
			if o, ok := in.Body.(event.Object); ok {
				latest[o.Identity().UID] = o
			}
		}
		return plant(before, inputs)
	}
	hooks.Output = func(out engine.Output) engine.Output {
		for _, e := range out.Batch {
			if o, ok := e.Body.(event.Object); ok {
				truth[place{e.Sequence, e.Time}] = latest[o.Identity().UID]
			}
		}
		return out
	}
	return hooks, func(e *event.Event) {
		switch o := truth[place{e.Sequence, e.Time}].(type) {
		case nil:
		case *event.Node:
			// The engine drops a copy that is older than the last, so the latest input may not be the one recorded.
			e.Body.(*event.Node).ControlPlane = o.ControlPlane
		default:
			e.Body = o
		}
	}
}
