package sim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/model"
)

// fixture is a world with the nodes a, b and c, whose driver is outdated, and a running rollbook.
type fixture struct {
	*sim.World
	t *testing.T
	a *model.Node
}

// runScript runs a script under several timings. The checker applies as it does to any seed, and at the end the rollouts must
// be complete.
func runScript(t *testing.T, scenario func(fixture)) {
	t.Helper()
	runTimings(t, 20, scenario)
}

// runLongScript is runScript with fewer timings, for a script that writes many events.
func runLongScript(t *testing.T, scenario func(fixture)) {
	t.Helper()
	runTimings(t, 4, scenario)
}

func runTimings(t *testing.T, timings uint64, scenario func(fixture)) {
	t.Helper()
	for seed := uint64(1); seed <= timings; seed++ {
		var trace strings.Builder
		if v := runOnce(t, seed, sim.Options{Thorough: true}, scenario).Violation; v != nil || t.Failed() {
			runOnce(t, seed, sim.Options{Trace: &trace, Thorough: true}, scenario)
			t.Fatalf("%sseed %d: %v", &trace, seed, v)
		}
	}
}

func runOnce(t *testing.T, seed uint64, o sim.Options, scenario func(fixture)) sim.Result {
	t.Helper()
	w := sim.New(seed, o)
	return w.RunToEnd(func() {
		for _, name := range []string{"a", "b", "c"} {
			w.Cluster.AddNode(name, "pool", false)
		}
		driver := w.Cluster.AddDaemonSet("gpu", "driver", "driver", model.Template{Image: "v1"}, true)
		w.RunUntilIdle()
		w.Cluster.SetTemplate(driver, model.Template{Image: "v2"})
		w.Start()
		w.RunUntilIdle()
		scenario(fixture{w, t, w.Cluster.Node("a")})
	})
}

func (s fixture) addRollout(change func(*event.Spec)) *model.Rollout {
	spec := sim.Spec("gpu", "driver")
	change(&spec)
	return s.Cluster.AddRollout("driver", spec)
}

func defaultSpec(*event.Spec) {}

// waitForPhase lets time pass until a node is in the phase, and returns that node.
func (s fixture) waitForPhase(phase event.NodePhase) (node *model.Node) {
	s.t.Helper()
	require.True(s.t, s.Until(func() bool {
		for row := range s.View().Progress.In("driver") {
			if row.Phase == phase {
				node = s.Cluster.Node(row.Node)
			}
		}
		return node != nil
	}), "no node became %s", phase)
	return node
}

func (s fixture) upgradedPods() (pods []event.UID) {
	for _, p := range s.Cluster.Pods {
		if p.App == "driver" && p.Template.Image == "v2" {
			pods = append(pods, p.UID)
		}
	}
	return pods
}

func (s fixture) rolloutReason() event.Code { return s.View().RolloutStatus("driver").Reason.Code }
