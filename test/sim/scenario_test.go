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
	script(t, func(s stage) {
		r := s.roll(asIs)
		s.reach(event.Cordoning)
		s.Faults[sim.LateRequest] = 1
		s.Wait(100 * time.Millisecond)
		s.Kill()
		clear(s.Faults)
		s.Cluster.DeleteRollout(r, false)
		s.Start()
		s.Rest()
		for _, n := range s.Cluster.Nodes {
			assert.False(t, n.Marks.Cordoned, n.Name)
		}
	})
}

func TestALostOrOlderJournalUpgradesNoNodeTwice(t *testing.T) {
	for _, replace := range []func(*sim.World){(*sim.World).LoseJournal, (*sim.World).RestoreJournal} {
		script(t, func(s stage) {
			s.roll(asIs)
			s.reach(event.Cordoning)
			s.BackUp()
			s.reach(event.Releasing)
			s.reach(event.Verifying)
			before := s.drivers()
			s.Kill()
			replace(s.World)
			s.Start()
			s.Rest()
			assert.Subset(t, s.drivers(), before)
		})
	}
}

func TestNeitherAnOutageNorAJumpOfTheClockFailsANode(t *testing.T) {
	script(t, func(s stage) {
		s.roll(func(spec *event.Spec) { spec.ReadyTimeout = time.Minute })
		s.reach(event.Verifying)
		s.JumpClock(24 * time.Hour)
		s.Outage(time.Hour)
		failed := s.Until(func() bool { return s.View().RolloutStatus("driver").Phase == event.Halted })
		assert.False(t, failed)
	})
}

func TestAClaimInFlightCountsAfterItsRolloutIsGone(t *testing.T) {
	script(t, func(s stage) {
		for _, n := range s.Cluster.Nodes {
			s.Cluster.EditNode(n, func() { n.ControlPlane = true })
		}
		s.Rest()
		r := s.roll(asIs)
		s.reach(event.Cordoning)
		s.Faults[sim.LateRequest] = 1
		s.Wait(100 * time.Millisecond)
		clear(s.Faults)
		s.Cluster.DeleteRollout(r, true)
		s.roll(asIs)
	})
}

func TestAnOlderJournalsOpenPatchHidesNoSlot(t *testing.T) {
	script(t, func(s stage) {
		cordon := func(on bool) { s.Cluster.EditNode(s.a, func() { s.a.Marks.Cordoned = on }) }
		cordon(true)
		s.Cluster.EditNode(s.Cluster.Node("b"), func() { s.Cluster.Node("b").Marks.Skip = true })
		s.Cluster.EditNode(s.Cluster.Node("c"), func() { s.Cluster.Node("c").Marks.Skip = true })
		s.Rest()
		s.roll(func(spec *event.Spec) { spec.Mode, spec.MaxUnavailable = event.WhenDrained, event.Amount{Value: 3} })
		// The backup has a claimed without a slot. Its cordon goes before that lands, so it is claimed again, with one.
		s.reach(event.Cordoning)
		s.BackUp()
		cordon(false)
		s.reach(event.Draining)
		s.Kill()
		s.RestoreJournal()
		s.Cluster.EditNode(s.Cluster.Node("b"), func() { s.Cluster.Node("b").Marks.Skip = false })
		s.Start()
	})
}

func TestADrainThatWasRefusedIsTriedAgain(t *testing.T) {
	script(t, func(s stage) {
		s.Cluster.AddWorkload(model.Workload{App: "web", Controller: model.ReplicaSet, Replicas: 6})
		s.Rest()
		s.roll(func(spec *event.Spec) { spec.Drain.Timeout = 30 * time.Second })
		require.True(t, s.Until(func() bool {
			for o := range s.View().Commands() {
				if o.Command.Action == event.Evict {
					return true
				}
			}
			return false
		}))
		s.Faults[sim.Forbidden] = 1
		s.reach(event.Releasing)
		clear(s.Faults)
	})
}

func TestAClaimFoundUnderAnOlderJournalsRefusedPatchStandsStill(t *testing.T) {
	script(t, func(s stage) {
		s.roll(asIs)
		s.reach(event.Cordoning)
		s.Faults[sim.Forbidden] = 1
		s.Wait(time.Second)
		s.BackUp()
		clear(s.Faults)
		s.reach(event.Releasing)
		s.reach(event.Draining)
		s.Kill()
		s.RestoreJournal()
		s.Start()
	})
}
