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
		result := play(t, seed, sim.Options{}, func(s stage) {
			for i := range 6 {
				s.Cluster.AddNode(fmt.Sprint("n", i), "pool", false)
			}
			s.Cluster.AddWorkload(model.Workload{App: "web", Controller: model.ReplicaSet, Replicas: 5})
			sets := []*model.DaemonSet{s.Cluster.DaemonSets[0], s.Cluster.AddDaemonSet("storage", "csi", "csi", model.Template{Image: "v1"}, true)}
			s.Rest()
			for _, ds := range sets {
				s.Cluster.SetTemplate(ds, model.Template{Image: "v3"})
			}
			s.Rest()
			for _, ds := range sets {
				spec := sim.Spec(ds.Namespace, ds.Name)
				spec.MaxParallel.Value = parallel
				s.Cluster.AddRollout(ds.Name, spec)
			}
			s.Rest()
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
	script(t, func(s stage) {
		r := s.roll(withCanary)
		s.Rest()
		s.Kill()
		s.Ask(r, event.Promote, s.Target(r), "canary")
		s.Cluster.SetTemplate(s.Cluster.DaemonSets[0], model.Template{Image: "v3"})
		s.Start()
		s.Rest()
		require.Equal(t, event.AwaitingApproval, s.standing())

		s.Kill()
		s.Ask(r, event.Promote, s.Target(r), "canary")
		s.Start()
	})
}

func TestALostJournalStartsNoSecondCanary(t *testing.T) {
	for _, phase := range []event.NodePhase{event.Draining, event.Verifying, event.Current} {
		script(t, func(s stage) {
			r := s.roll(withCanary)
			s.reach(phase)
			s.Kill()
			s.LoseJournal()
			s.Start()
			s.Rest()
			require.Len(t, s.drivers(), 1)
			s.Ask(r, event.Promote, s.Target(r), "canary")
		})
	}
}

func TestTheTargetThatControlsNameIsKnownBeforeTheJobsAre(t *testing.T) {
	script(t, func(s stage) {
		s.roll(func(spec *event.Spec) { spec.ValidationJob = "check" })
		s.Rest()
		s.Kill()
		s.Cluster.SetTemplate(s.Cluster.DaemonSets[0], model.Template{Image: "v3"})
		s.Rest()
		s.Start()
		require.True(t, s.Until(func() bool { return s.View().LastRun("driver").Number == 2 }))
		assert.Equal(t, s.View().LastRun("driver").Target, s.View().RolloutStatus("driver").Target)
	})
}

func TestARolloutThatTakesADeletedOnesNameKnowsItsWindow(t *testing.T) {
	tomorrow := func(spec *event.Spec) {
		spec.Windows = []event.Window{{Days: 1 << time.Saturday, End: 60, TimeZone: "UTC"}}
	}
	script(t, func(s stage) {
		r := s.roll(tomorrow)
		s.Wait(time.Minute)
		s.Kill()
		s.Cluster.DeleteRollout(r, true)
		r = s.roll(tomorrow)
		s.Start()
		s.Wait(time.Minute)
		assert.NotZero(t, s.View().RolloutStatus("driver").Reason.Until)
		s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Windows = nil })
	})
}

func TestAnAbortThatIsSeenBeforeItsTemplateHolds(t *testing.T) {
	script(t, func(s stage) {
		r := s.roll(asIs)
		s.Rest()
		s.Ask(r, event.Abort, "v3+", "")
		s.Cluster.SetTemplate(s.Cluster.DaemonSets[0], model.Template{Image: "v3"})
		s.Rest()
		require.Equal(t, event.RolloutAborted, s.standing())
		s.Resume(r)
	})
}

func TestASoakEndsWithItsWave(t *testing.T) {
	script(t, func(s stage) {
		r := s.roll(withCanary)
		s.Rest()
		s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Waves = nil })
		s.Rest()
		assert.Zero(t, s.View().RolloutStatus("driver").Waves)
	})
}
