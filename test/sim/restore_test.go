package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
)

func TestAnAgentStatusFromABackupHoldsItsNodeUntilAPersonCorrectsIt(t *testing.T) {
	runScript(t, func(s fixture) {
		s.addVersionRollout(event.ByStep)
		node := s.waitForPhase(event.Upgrading)
		require.True(t, s.Until(func() bool { return node.Marks.Agent.Status == event.AgentInProgress }))
		backup := s.BackUpEtcd()
		s.RunUntilIdle()

		s.RestoreEtcd(backup, 0)
		s.RunUntilIdle()

		require.Equal(t, event.ReadyTimeout, s.View().Progress.Get("driver", node.Name).Reason.Code)
		require.True(t, node.Marks.Cordoned)
		s.Recover()
	})
}
