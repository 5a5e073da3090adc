package sim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/model"
)

// stage is a world with the nodes a, b and c, whose driver is outdated, and a running rollbook.
type stage struct {
	*sim.World
	t *testing.T
	a *model.Node
}

// script plays a scenario under several timings. The checker judges it as it
// does any seed, and at the end the rollouts must be complete.
func script(t *testing.T, scenario func(stage)) {
	t.Helper()
	for seed := uint64(1); seed <= 20; seed++ {
		var trace strings.Builder
		if v := play(t, seed, sim.Options{Thorough: true}, scenario).Violation; v != nil || t.Failed() {
			play(t, seed, sim.Options{Trace: &trace, Thorough: true}, scenario)
			t.Fatalf("%sseed %d: %v", &trace, seed, v)
		}
	}
}

func play(t *testing.T, seed uint64, o sim.Options, scenario func(stage)) sim.Result {
	t.Helper()
	w := sim.New(seed, o)
	return w.Play(func() {
		for _, name := range []string{"a", "b", "c"} {
			w.Cluster.AddNode(name, "pool", false)
		}
		driver := w.Cluster.AddDaemonSet("gpu", "driver", "driver", model.Template{Image: "v1"}, true)
		w.Rest()
		w.Cluster.SetTemplate(driver, model.Template{Image: "v2"})
		w.Start()
		w.Rest()
		scenario(stage{w, t, w.Cluster.Node("a")})
	})
}

func (s stage) roll(change func(*event.Spec)) *model.Rollout {
	spec := sim.Spec("gpu", "driver")
	change(&spec)
	return s.Cluster.AddRollout("driver", spec)
}

func asIs(*event.Spec) {}

// reach lets time pass until a node is in the phase, and returns that node.
func (s stage) reach(phase event.NodePhase) (node *model.Node) {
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

func (s stage) drivers() (pods []event.UID) {
	for _, p := range s.Cluster.Pods {
		if p.App == "driver" && p.Template.Image == "v2" {
			pods = append(pods, p.UID)
		}
	}
	return pods
}

func (s stage) standing() event.Code { return s.View().RolloutStatus("driver").Reason.Code }
