package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/model"
)

func TestTwoRolloutsCordonEachOfNineNodesOnce(t *testing.T) {
	for seed := range uint64(12) {
		parallel := 1 + int(seed%2)
		result := runOnce(t, seed, sim.Options{}, func(s fixture) {
			for i := range 6 {
				s.Cluster.AddNode(fmt.Sprint("n", i), "pool", false)
			}
			s.Cluster.AddWorkload(model.Workload{App: "web", Controller: model.ReplicaSet, Replicas: 5})
			sets := []*model.DaemonSet{s.Cluster.DaemonSets[0], s.Cluster.AddDaemonSet("storage", "csi", "csi", model.Template{Image: "v1"}, true)}
			s.RunUntilIdle()
			for _, ds := range sets {
				s.Cluster.SetTemplate(ds, model.Template{Image: "v3"})
			}
			s.RunUntilIdle()
			for _, ds := range sets {
				spec := sim.Spec(ds.Namespace, ds.Name)
				spec.MaxParallel.Value = parallel
				s.Cluster.AddRollout(ds.Name, spec)
			}
			s.RunUntilIdle()
			for _, n := range s.Cluster.Nodes {
				assert.Equal(t, 1, n.Cordons, "cordons of %s in seed %d", n.Name, seed)
			}
		})
		require.Nil(t, result.Violation, "seed %d", seed)
	}
}

func withCanary(spec *event.Spec) {
	spec.Waves = []event.Wave{{Name: "canary", Size: event.Amount{Value: 1}, Manual: true}}
}

func TestAPromoteGivenWhileRollbookIsDownCountsForItsTargetOnly(t *testing.T) {
	runScript(t, func(s fixture) {
		r := s.addRollout(withCanary)
		s.RunUntilIdle()
		s.Kill()
		s.RequestControl(r, event.Promote, s.Target(r), "canary")
		s.Cluster.SetTemplate(s.Cluster.DaemonSets[0], model.Template{Image: "v3"})
		s.Start()
		s.RunUntilIdle()
		require.Equal(t, event.AwaitingApproval, s.rolloutReason())

		s.Kill()
		s.RequestControl(r, event.Promote, s.Target(r), "canary")
		s.Start()
	})
}

func TestALostJournalStartsNoSecondCanary(t *testing.T) {
	for _, phase := range []event.NodePhase{event.Draining, event.Verifying, event.Current} {
		runScript(t, func(s fixture) {
			r := s.addRollout(withCanary)
			s.waitForPhase(phase)
			s.Kill()
			s.LoseJournal()
			s.Start()
			s.RunUntilIdle()
			require.Len(t, s.upgradedPods(), 1)
			s.RequestControl(r, event.Promote, s.Target(r), "canary")
		})
	}
}

func TestTheTargetThatControlsNameIsKnownBeforeTheJobsAre(t *testing.T) {
	runScript(t, func(s fixture) {
		s.addRollout(func(spec *event.Spec) { spec.ValidationJob = "check" })
		s.RunUntilIdle()
		s.Kill()
		s.Cluster.SetTemplate(s.Cluster.DaemonSets[0], model.Template{Image: "v3"})
		s.RunUntilIdle()
		s.Start()
		require.True(t, s.Until(func() bool { return s.View().LastRun("driver").Number == 2 }))
		assert.Equal(t, s.View().LastRun("driver").Target, s.View().RolloutStatus("driver").Target)
	})
}

func TestARolloutThatTakesADeletedOnesNameKnowsItsWindow(t *testing.T) {
	tomorrow := func(spec *event.Spec) {
		spec.Windows = []event.Window{{Days: 1 << time.Saturday, End: 60, TimeZone: "UTC"}}
	}
	runScript(t, func(s fixture) {
		r := s.addRollout(tomorrow)
		s.Wait(time.Minute)
		s.Kill()
		s.Cluster.DeleteRollout(r, true)
		r = s.addRollout(tomorrow)
		s.Start()
		s.Wait(time.Minute)
		assert.NotZero(t, s.View().RolloutStatus("driver").Reason.Until)
		s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Windows = nil })
	})
}

func TestAnAbortThatIsSeenBeforeItsTemplateStillApplies(t *testing.T) {
	runScript(t, func(s fixture) {
		r := s.addRollout(defaultSpec)
		s.RunUntilIdle()
		s.RequestControl(r, event.Abort, "v3+", "")
		s.Cluster.SetTemplate(s.Cluster.DaemonSets[0], model.Template{Image: "v3"})
		s.RunUntilIdle()
		require.Equal(t, event.RolloutAborted, s.rolloutReason())
		s.Resume(r)
	})
}

func TestASoakEndsWithItsWave(t *testing.T) {
	runScript(t, func(s fixture) {
		r := s.addRollout(withCanary)
		s.RunUntilIdle()
		s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Waves = nil })
		s.RunUntilIdle()
		assert.Zero(t, s.View().RolloutStatus("driver").Waves)
	})
}
