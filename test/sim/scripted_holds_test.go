package sim_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

func TestAHoldOnAnObservedRolloutsFailedNodeEndsItsHaltAtOnce(t *testing.T) {
	runScript(t, func(s fixture) {
		driver := s.Cluster.DaemonSets[0]
		s.addMaintenance(defaultSpec)
		watch := s.addRollout(func(spec *event.Spec) { spec.Mode = event.Observe })
		s.Cluster.SetTemplate(driver, model.Template{Image: model.Crashing})
		s.RunUntilIdle()
		at := slices.IndexFunc(s.Cluster.Pods, func(pod *model.Pod) bool { return pod.App == "driver" && pod.Node == "a" })
		require.NoError(t, s.Cluster.DeletePod(s.Cluster.Pods[at].Ref))
		s.waitForPhase(event.Failed)
		require.Equal(t, event.MaxFailed, s.rolloutReason())

		s.setHold(s.a, "fan")
		require.True(t, s.Until(func() bool { return s.View().Progress.Get("driver", "a").Phase == event.Deferred }))
		require.NotEqual(t, event.Halted, s.View().RolloutStatus("driver").Phase)
		s.Cluster.DeleteRollout(watch, false)
		s.Recover()
	})
}
