package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
)

func neighbour(t *testing.T, name sim.Feature) sim.Neighbour {
	t.Helper()
	at := slices.IndexFunc(sim.Neighbours, func(n sim.Neighbour) bool { return n.Name == name })
	require.GreaterOrEqual(t, at, 0, "no neighbour is called %q", name)
	return sim.Neighbours[at]
}

// runBeside runs a rollout that the neighbour interferes with for some minutes. Its nodes are slow, so that there is time to fight over them.
func (s fixture) runBeside(n sim.Neighbour) {
	s.SetNeighbour(n)
	s.addRollout(func(spec *event.Spec) {
		spec.MinReady, spec.MaxUnavailable = 10*time.Minute, event.Amount{Value: 100, Percent: true}
	})
	s.Wait(30 * time.Second)
	s.Cluster.EditRollout(s.Cluster.Rollout("driver"), func(spec *event.Spec) { spec.MaxParallel = event.Amount{Value: 2} })
	s.WatchWhileBlocked()
	s.SetNeighbour(sim.Neighbour{})
	s.Cluster.EditRollout(s.Cluster.Rollout("driver"), func(*event.Spec) {})
	s.RunUntilIdle()
	if s.rolloutReason() == event.ClaimLost {
		s.Recover()
	}
}

func TestRollbookKeepsQuietBesideEachNeighbourAndFinishesOnceItHasGone(t *testing.T) {
	for _, n := range sim.Neighbours {
		t.Run(string(n.Name), func(t *testing.T) {
			t.Parallel()
			for seed := uint64(1); seed <= 3; seed++ {
				require.Nil(t, runOnce(t, seed, sim.Options{Thorough: true, Audit: true}, func(s fixture) { s.runBeside(n) }).Violation, "seed %d", seed)
			}
		})
	}
}

func TestNoNeighbourLeavesANodeBehindWhenAnswersAreLost(t *testing.T) {
	for _, n := range sim.Neighbours {
		t.Run(string(n.Name), func(t *testing.T) {
			t.Parallel()
			for seed := uint64(1); seed <= 15; seed++ {
				require.Nil(t, runOnce(t, seed, sim.Options{Audit: true}, func(s fixture) {
					s.Faults[sim.LostReply], s.Faults[sim.LateRequest], s.Faults[sim.Forbidden], s.Faults[sim.CrashAfterSend] = 0.2, 0.2, 0.1, 0.05
					s.addRollout(defaultSpec)
					s.Wait(time.Duration(seed) * time.Second)
					s.SetNeighbour(n)
					s.Wait(2 * time.Minute)
					s.Recover()
				}).Violation, "seed %d", seed)
			}
		})
	}
}

// Each fault is planted by giving the engine a false result. undo puts the true one back into the journal, for the audit.
func TestPlantedFaultsOfInterferenceAreCaught(t *testing.T) {
	const hidden = "hidden"
	for name, fault := range map[string]struct {
		neighbour   sim.Feature
		promise     check.Promise
		plant, undo func(*event.Result)
	}{
		"a rewritten patch forgotten": {neighbour: "admission drops the claim", promise: check.OwnCordon, plant: func(r *event.Result) {
			if r.Altered != nil {
				r.Outcome, r.Altered = event.PremiseFalse, nil
			}
		}},
		"no stall after a rewritten patch": {"admission drops the claim", check.NoWriteLoop, func(r *event.Result) {
			if r.Altered != nil {
				r.Outcome, r.Altered, r.Detail = event.Unknown, nil, hidden
			}
		}, func(r *event.Result) {
			r.Outcome, r.Altered = event.Altered, &event.Alteration{Marks: []event.Mark{event.MarkClaim}}
		}},
		"an undone patch sent for ever": {"a controller removes the taints", check.NoWriteLoop, func(r *event.Result) {
			if r.Action == event.PatchNode && r.Outcome == event.Done {
				r.Outcome, r.Detail = event.PremiseFalse, hidden
			}
		}, func(r *event.Result) { r.Outcome = event.Done }},
	} {
		t.Run(name, func(t *testing.T) {
			var world *sim.World
			violation := runOnce(t, 1, sim.Options{Hooks: withChangedInput(fault.plant)}, func(s fixture) {
				world = s.World
				s.runBeside(neighbour(t, fault.neighbour))
			}).Violation
			require.NotNil(t, violation)
			assert.Equal(t, fault.promise, violation.Promise, violation.Detail)
			if fault.undo == nil {
				return
			}
			report, err := world.Audit(func(e *event.Event) {
				if r, ok := e.Body.(*event.Result); ok && r.Detail == hidden {
					fault.undo(r)
				}
			})
			require.NoError(t, err)
			assert.True(t, slices.ContainsFunc(report.Findings, func(f audit.Finding) bool { return f.Promise == audit.NoWriteLoop }), "%+v", report.Findings)
		})
	}
}
