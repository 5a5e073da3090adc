package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/model"
)

func TestAClaimThatLandsAfterACrashStrandsNothing(t *testing.T) {
	runScript(t, func(s fixture) {
		r := s.addRollout(defaultSpec)
		s.waitForPhase(event.Cordoning)
		s.Faults[sim.LateRequest] = 1
		s.Wait(100 * time.Millisecond)
		s.Kill()
		clear(s.Faults)
		s.Cluster.DeleteRollout(r, false)
		s.Start()
		s.RunUntilIdle()
		for _, n := range s.Cluster.Nodes {
			assert.False(t, n.Marks.Cordoned, n.Name)
		}
	})
}

func TestALostOrOlderJournalUpgradesNoNodeTwice(t *testing.T) {
	for _, replace := range []func(*sim.World){(*sim.World).LoseJournal, (*sim.World).RestoreJournal} {
		runScript(t, func(s fixture) {
			s.addRollout(defaultSpec)
			s.waitForPhase(event.Cordoning)
			s.BackUp()
			s.waitForPhase(event.Releasing)
			s.waitForPhase(event.Verifying)
			before := s.upgradedPods()
			s.Kill()
			replace(s.World)
			s.Start()
			s.RunUntilIdle()
			assert.Subset(t, s.upgradedPods(), before)
		})
	}
}

func TestNeitherAnOutageNorAJumpOfTheClockFailsANode(t *testing.T) {
	runScript(t, func(s fixture) {
		s.addRollout(func(spec *event.Spec) { spec.ReadyTimeout = time.Minute })
		s.waitForPhase(event.Verifying)
		s.JumpClock(24 * time.Hour)
		s.Outage(time.Hour)
		failed := s.Until(func() bool { return s.View().RolloutStatus("driver").Phase == event.Halted })
		assert.False(t, failed)
	})
}

func TestAClaimInFlightCountsAfterItsRolloutIsGone(t *testing.T) {
	runScript(t, func(s fixture) {
		for _, n := range s.Cluster.Nodes {
			s.Cluster.EditNode(n, func() { n.ControlPlane = true })
		}
		s.RunUntilIdle()
		r := s.addRollout(defaultSpec)
		s.waitForPhase(event.Cordoning)
		s.Faults[sim.LateRequest] = 1
		s.Wait(100 * time.Millisecond)
		clear(s.Faults)
		s.Cluster.DeleteRollout(r, true)
		s.addRollout(defaultSpec)
	})
}

func TestAnOlderJournalsOpenPatchHidesNoSlot(t *testing.T) {
	runScript(t, func(s fixture) {
		cordon := func(on bool) { s.Cluster.EditNode(s.a, func() { s.a.Marks.Cordoned = on }) }
		cordon(true)
		s.Cluster.EditNode(s.Cluster.Node("b"), func() { s.Cluster.Node("b").Marks.Skip = true })
		s.Cluster.EditNode(s.Cluster.Node("c"), func() { s.Cluster.Node("c").Marks.Skip = true })
		s.RunUntilIdle()
		s.addRollout(func(spec *event.Spec) { spec.Mode, spec.MaxUnavailable = event.WhenDrained, event.Amount{Value: 3} })
		// In the backup, node a is being claimed without a slot. It is uncordoned before that patch arrives, so it is claimed again, with a slot.
		s.waitForPhase(event.Cordoning)
		s.BackUp()
		cordon(false)
		s.waitForPhase(event.Draining)
		s.Kill()
		s.RestoreJournal()
		s.Cluster.EditNode(s.Cluster.Node("b"), func() { s.Cluster.Node("b").Marks.Skip = false })
		s.Start()
	})
}

func TestADrainThatWasRefusedIsTriedAgain(t *testing.T) {
	runScript(t, func(s fixture) {
		s.Cluster.AddWorkload(model.Workload{App: "web", Controller: model.ReplicaSet, Replicas: 6})
		s.RunUntilIdle()
		s.addRollout(func(spec *event.Spec) { spec.Drain.Timeout = 30 * time.Second })
		require.True(t, s.Until(func() bool {
			for o := range s.View().Commands() {
				if o.Command.Action == event.Evict {
					return true
				}
			}
			return false
		}))
		s.Faults[sim.Forbidden] = 1
		s.waitForPhase(event.Releasing)
		clear(s.Faults)
	})
}

func TestAClaimFoundUnderAnOlderJournalsRefusedPatchWaitsForThatPatch(t *testing.T) {
	runScript(t, func(s fixture) {
		s.addRollout(defaultSpec)
		s.waitForPhase(event.Cordoning)
		s.Faults[sim.Forbidden] = 1
		s.Wait(time.Second)
		s.BackUp()
		clear(s.Faults)
		s.waitForPhase(event.Releasing)
		s.waitForPhase(event.Draining)
		s.Kill()
		s.RestoreJournal()
		s.Start()
	})
}

func TestAnOlderJournalTakesOverAPrepareJobThatHasBeenResumed(t *testing.T) {
	runScript(t, func(s fixture) {
		prepareJob(s)
		require.True(t, s.Until(func() bool {
			row := s.View().Progress.Get("driver", "a")
			return row != nil && row.Preparation != nil
		}))
		s.BackUp()
		require.True(t, s.Until(func() bool { return len(s.Cluster.Jobs) > 0 && !s.Cluster.Jobs[0].Unstarted }))
		s.Kill()
		s.RestoreJournal()
		s.Start()
		s.Wait(10 * time.Minute)
		require.Equal(t, event.UpToDate, s.rolloutReason())
	})
}

func TestAPatchDuringAPauseKeepsTheEvictionOfAValidator(t *testing.T) {
	runScript(t, func(s fixture) {
		s.Cluster.AddDaemonSet("checks", "validator", "validator", model.Template{Image: "v1"}, true)
		s.RunUntilIdle()
		s.Cluster.Admission.Refuses = event.Evict
		r := s.addRollout(func(spec *event.Spec) {
			spec.Validation = &event.PodSet{Namespace: "checks", Selector: model.Select("app", "validator")}
		})
		n := s.waitForPhase(event.Verifying)
		s.Wait(30 * time.Second)
		s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Paused = true })
		s.Wait(time.Second)
		s.Cluster.EditNode(n, func() { n.Marks.State = "" })
		s.Wait(time.Second)
		s.Cluster.Admission.Refuses = ""
		s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Paused = false })
	})
}
