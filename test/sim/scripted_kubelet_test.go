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

func (s fixture) editNodes(edit func(*model.Node)) {
	for _, n := range s.Cluster.Nodes {
		s.Cluster.EditNode(n, func() { edit(n) })
	}
}

// addVersionRollout has an agent upgrade the nodes to v1.34.0. The rollout has the name that waitForPhase looks for.
func (s fixture) addVersionRollout(verify event.Verify) {
	s.Cluster.Steps.Verify = verify
	s.addRollout(func(spec *event.Spec) {
		spec.Groups, spec.Version = nil, &event.VersionSpec{Version: "v1.34.0", Verify: verify, MaxAttempts: 1}
	})
}

// restartInPod starts rollbook again, in a pod.
func (s fixture) restartInPod(journal model.Volume) {
	s.Kill()
	s.RunInCluster(journal)
	s.Start()
	s.RunUntilIdle()
}

// makeFirstReleaseClaim makes the node's claim one that the first release left to this one.
func (s fixture) makeFirstReleaseClaim(n *model.Node) {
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
	runScript(t, func(s fixture) {
		s.Cluster.AddWorkload(model.Workload{App: "db", Controller: model.StatefulSet, Replicas: 12, Volume: model.Attached})
		s.RunUntilIdle()
		s.editNodes(func(n *model.Node) { n.UnmountHangs = true })
		s.addRollout(defaultSpec)
		var claimed *model.Node
		require.True(t, s.Until(func() bool {
			claimed = s.waitForPhase(event.Draining)
			return len(claimed.VolumesInUse) > 0
		}))
		s.makeFirstReleaseClaim(claimed)
		require.True(t, s.Until(func() bool { return claimed.Marks.Claim == nil }))
		assert.Equal(t, event.Verified, s.View().Progress.Get("driver", claimed.Name).Reason.Code)
		assert.NotEmpty(t, claimed.VolumesInUse)
		s.editNodes(func(n *model.Node) { n.UnmountHangs = false })
	})
}

func TestAStepOfTheFirstReleaseIsFinishedWithoutABaseline(t *testing.T) {
	runScript(t, func(s fixture) {
		s.editNodes(func(n *model.Node) { n.GPUs = 8 })
		s.RunUntilIdle()
		s.addVersionRollout(event.ByReboot)
		claimed := s.waitForPhase(event.Upgrading)
		require.True(t, s.Until(func() bool { return claimed.Marks.Agent.To != "" }))
		s.makeFirstReleaseClaim(claimed)
		claimed.GPUs = 0
		s.RunUntilIdle()
		assert.Empty(t, claimed.Devices)
		assert.Nil(t, claimed.Marks.Claim)
	})
}

func TestRollbookMovesItselfUnlessItsVolumeIsLocal(t *testing.T) {
	for journal, moves := range map[model.Volume]bool{model.Attached: true, model.Local: false} {
		runScript(t, func(s fixture) {
			s.restartInPod(journal)
			first := s.OwnPod()
			s.addRollout(defaultSpec)
			s.RunUntilIdle()
			assert.Equal(t, moves, !slices.Contains(s.Cluster.Pods, first))
		})
	}
}

func TestEveryNodeRebootsWithRollbooksOwn(t *testing.T) {
	for _, graceful := range []bool{false, true} {
		for _, journal := range []model.Volume{model.Attached, model.Local} {
			runScript(t, func(s fixture) {
				s.Cluster.Graceful = graceful
				s.editNodes(func(n *model.Node) { n.ControlPlane = true })
				s.restartInPod(journal)
				var boots []string
				for _, n := range s.Cluster.Nodes {
					boots = append(boots, n.BootID)
				}
				s.addVersionRollout(event.ByReboot)
				s.RunUntilIdle()
				for i, n := range s.Cluster.Nodes {
					assert.NotEqual(t, boots[i], n.BootID, n.Name)
				}
			})
		}
	}
}

func TestACanaryThatShutsDownKeepsItsRolloutHalted(t *testing.T) {
	runScript(t, func(s fixture) {
		s.Cluster.Graceful = true
		s.addRollout(func(spec *event.Spec) {
			spec.Waves = []event.Wave{{Name: "canary", Size: event.Amount{Value: 1}, Soak: time.Minute}}
		})
		canary := s.waitForPhase(event.Releasing)
		s.Wait(10 * time.Second)
		s.Cluster.Reboot(canary, time.Hour)
		s.Wait(30 * time.Minute)
		assert.Equal(s.t, event.SoakFailed, s.rolloutReason())
		assert.Empty(s.t, s.upgradedPods())
	})
}
