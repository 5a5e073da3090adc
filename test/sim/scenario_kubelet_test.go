package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

func (s stage) editNodes(edit func(*model.Node)) {
	for _, n := range s.Cluster.Nodes {
		s.Cluster.EditNode(n, func() { edit(n) })
	}
}

// rollVersion has an agent take the nodes to v1.34.0. The rollout has the name that reach looks for.
func (s stage) rollVersion(verify event.Verify) {
	s.Cluster.Steps.Verify = verify
	s.roll(func(spec *event.Spec) {
		spec.Groups, spec.Version = nil, &event.VersionSpec{Version: "v1.34.0", Verify: verify, MaxAttempts: 1}
	})
}

// moveIn starts rollbook again, in a pod.
func (s stage) moveIn(journal model.Volume) {
	s.Kill()
	s.RunInCluster(journal)
	s.Start()
	s.Rest()
}

// inherit makes the node's claim one that the first release left to this one.
func (s stage) inherit(n *model.Node) {
	s.Kill()
	s.Wait(100 * time.Millisecond)
	s.Cluster.EditNode(n, func() {
		claim := *n.Marks.Claim
		claim.Holders = changed(claim.Holders, func(h *event.Holder) { h.Rules, h.Baseline = 0, nil })
		n.Marks.Claim = &claim
	})
	s.Start()
}

func TestAClaimOfTheFirstReleaseIsFinishedWithoutAWaitForVolumes(t *testing.T) {
	script(t, func(s stage) {
		s.Cluster.AddWorkload(model.Workload{App: "db", Controller: model.StatefulSet, Replicas: 12, Volume: model.Attached})
		s.Rest()
		s.editNodes(func(n *model.Node) { n.UnmountHangs = true })
		s.roll(asIs)
		var held *model.Node
		require.True(t, s.Until(func() bool {
			held = s.reach(event.Draining)
			return len(held.VolumesInUse) > 0
		}))
		s.inherit(held)
		require.True(t, s.Until(func() bool { return held.Marks.Claim == nil }))
		assert.Equal(t, event.Verified, s.View().Progress.Get("driver", held.Name).Reason.Code)
		assert.NotEmpty(t, held.VolumesInUse)
		s.editNodes(func(n *model.Node) { n.UnmountHangs = false })
	})
}

func TestAStepOfTheFirstReleaseIsFinishedWithoutABaseline(t *testing.T) {
	script(t, func(s stage) {
		s.editNodes(func(n *model.Node) { n.GPUs = 8 })
		s.Rest()
		s.rollVersion(event.ByReboot)
		held := s.reach(event.Upgrading)
		require.True(t, s.Until(func() bool { return held.Marks.Agent.To != "" }))
		s.inherit(held)
		held.GPUs = 0
		s.Rest()
		assert.Empty(t, held.Devices)
		assert.Nil(t, held.Marks.Claim)
	})
}

func TestRollbookMovesItselfUnlessItsVolumeIsLocal(t *testing.T) {
	for journal, moves := range map[model.Volume]bool{model.Attached: true, model.Local: false} {
		script(t, func(s stage) {
			s.moveIn(journal)
			first := s.OwnPod()
			s.roll(asIs)
			s.Rest()
			assert.Equal(t, moves, !slices.Contains(s.Cluster.Pods, first))
		})
	}
}

func TestEveryNodeRebootsWithRollbooksOwn(t *testing.T) {
	for _, graceful := range []bool{false, true} {
		for _, journal := range []model.Volume{model.Attached, model.Local} {
			script(t, func(s stage) {
				s.Cluster.Graceful = graceful
				s.editNodes(func(n *model.Node) { n.ControlPlane = true })
				s.moveIn(journal)
				var boots []string
				for _, n := range s.Cluster.Nodes {
					boots = append(boots, n.BootID)
				}
				s.rollVersion(event.ByReboot)
				s.Rest()
				for i, n := range s.Cluster.Nodes {
					assert.NotEqual(t, boots[i], n.BootID, n.Name)
				}
			})
		}
	}
}

func TestACanaryThatShutsDownKeepsItsRolloutHalted(t *testing.T) {
	script(t, func(s stage) {
		s.Cluster.Graceful = true
		s.roll(func(spec *event.Spec) {
			spec.Waves = []event.Wave{{Name: "canary", Size: event.Amount{Value: 1}, Soak: time.Minute}}
		})
		canary := s.reach(event.Releasing)
		s.Wait(10 * time.Second)
		s.Cluster.Reboot(canary, time.Hour)
		s.Wait(30 * time.Minute)
		assert.Equal(s.t, event.SoakFailed, s.standing())
		assert.Empty(s.t, s.drivers())
	})
}
