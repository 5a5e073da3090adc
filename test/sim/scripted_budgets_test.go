package sim_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/model"
)

// A seed has too few nodes for a long wait. Each last rollout here would lose every race for the room to those that can start at once.
func TestARolloutGetsItsTurnAtABudget(t *testing.T) {
	inPairs := func(spec *event.Spec) { spec.Topology = []event.Topology{{Key: "pair", Together: true}} }
	slowGate := func(spec *event.Spec) {
		withGate(spec)
		spec.Gates[0].For = 20 * time.Second
	}
	oneOf := func(pools ...string) event.NodeBudget {
		return event.NodeBudget{NodeSelector: *model.Select("pool", pools...), MaxUnavailable: &event.Amount{Value: 1}}
	}
	oneInEachZone := fleetOf(2)
	oneInEachZone[0].Topology = []event.DomainLimit{{Key: "zone", MaxUnavailable: event.Amount{Value: 1}}}
	for name, scenario := range map[string]func(fixture){
		"plain":               rivals(fleetOf(1), defaultSpec, defaultSpec),
		"gated":               rivals(fleetOf(1), defaultSpec, withGate),
		"gangs":               rivals(fleetOf(2), defaultSpec, inPairs),
		"gated, in zones":     rivals(oneInEachZone, defaultSpec, withGate, slowGate),
		"gated gangs":         rivals(fleetOf(3), defaultSpec, inPairs, func(spec *event.Spec) { inPairs(spec); withGate(spec) }),
		"overlapping budgets": rivals([]event.NodeBudget{oneOf("p0", "p2"), oneOf("p1", "p2")}, defaultSpec, defaultSpec, defaultSpec),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runTimings(t, 2, scenario)
		})
	}
}

func fleetOf(room int) []event.NodeBudget {
	return []event.NodeBudget{{MaxUnavailable: &event.Amount{Value: room}}}
}

// rivals gives each rollout a pool of its own, and requires that none starts its last node before all have started one.
// The first has the head start, and the name that sorts first.
func rivals(budgets []event.NodeBudget, changes ...func(*event.Spec)) func(fixture) {
	const poolSize = 8
	return func(s fixture) {
		for i := range poolSize * len(changes) {
			n := s.Cluster.AddNode(fmt.Sprint("n", i), fmt.Sprint("p", i/poolSize), false)
			s.Cluster.EditNode(n, func() {
				n.SetLabel("pair", fmt.Sprint(i/2))
				n.SetLabel("zone", fmt.Sprint(i%2))
			})
		}
		s.RunUntilIdle()
		s.Cluster.SetTemplate(s.Cluster.DaemonSets[0], model.Template{Image: "v3"})
		for i, b := range budgets {
			s.Cluster.ApplyNodeBudget(fmt.Sprint("budget", i), b)
		}
		s.RunUntilIdle()
		for i, change := range changes {
			spec := sim.Spec("gpu", "driver")
			withoutLimits(&spec)
			spec.NodeSelector = *model.Select("pool", fmt.Sprint("p", i))
			change(&spec)
			s.Cluster.AddRollout(fmt.Sprint("r", i), spec)
			s.Wait(time.Second)
		}
		started := make([]int, len(changes))
		s.Until(func() bool {
			clear(started)
			for i, n := range s.Cluster.Nodes[len(s.Cluster.Nodes)-poolSize*len(changes):] {
				started[i/poolSize] += min(n.Cordons, 1)
			}
			return slices.Min(started) > 0
		})
		require.Less(s.t, slices.Max(started), poolSize, "the nodes that each rollout has started: %v", started)
	}
}
