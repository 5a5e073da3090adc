package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// The Lease shows the restore in only about half of the seeds.
func TestARestoreThatUndoesAnUpgradeIsOneGap(t *testing.T) {
	runScript(t, func(s fixture) {
		restoreAfterTheRun(s)
		s.RunUntilIdle()

		report, err := s.AuditAfter(2 * time.Minute)
		require.NoError(t, err)
		require.Len(t, slices.DeleteFunc(report.Gaps, func(g audit.Gap) bool { return g.Kind != audit.EtcdRestored }), 1)
	})
}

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
