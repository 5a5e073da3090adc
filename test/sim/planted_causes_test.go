package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/projector"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
)

func TestPlantedFaultsOfRootCausesAreCaught(t *testing.T) {
	for name, p := range map[string]struct {
		wantDetail string
		scenario   func(fixture)
		hooks      sim.Hooks
	}{
		"the scheduler's reason overlooked": {"which is not so", fullCluster, withChangedInput(func(p *event.Pod) { p.Problem = "" })},
		"a budget's missing replica overlooked": {"the budget waits for a pod", fullCluster, withChangedInput(func(p *event.Pod) {
			p.Finished = p.Finished || p.Node == ""
			p.Problem = ""
		})},
		"a chain that ends at a limit": {"only a queue", cordonUsesTheLimit, sim.Hooks{Output: hideCordonsBehindTheLimit}},
	} {
		t.Run(name, func(t *testing.T) {
			require.Nil(t, runOnce(t, 1, sim.Options{}, p.scenario).Violation, "the script fails without the fault too")
			v := runOnce(t, 1, sim.Options{Hooks: p.hooks}, p.scenario).Violation
			require.NotNil(t, v)
			require.Equal(t, check.Explained, v.Promise, v)
			require.Contains(t, v.Detail, p.wantDetail)
		})
	}
}

func cordonUsesTheLimit(s fixture) {
	s.Cluster.EditNode(s.a, func() { s.a.Marks.Cordoned = true })
	s.addRollout(func(spec *event.Spec) { spec.MaxUnavailable = event.Amount{Value: 1} })
	s.RunUntilIdle()
	s.Cluster.EditNode(s.a, func() { s.a.Marks.Cordoned = false })
}

// hideCordonsBehindTheLimit leaves a reader no way to tell why a node is unavailable.
func hideCordonsBehindTheLimit(out engine.Output) engine.Output {
	if status := out.State.RolloutStatus("driver"); status == nil || status.Reason.Code != event.MaxUnavailable {
		return out
	}
	view := state.New()
	for e := range projector.Restate(out.State) {
		if n, ok := e.Body.(*event.Node); ok {
			changed := *n
			changed.Marks.Cordoned, e.Body = false, &changed
		}
		projector.Apply(view, e)
	}
	out.State = view.Freeze()
	return out
}
