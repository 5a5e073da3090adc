package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMinReadyMayBeLongerThanReadyTimeout(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	c.rollbook.start()
	r := c.applyVersionRollout(toNewVersion+stepAgent, "minReady: 6s, readyTimeout: 5s")
	c.completeSteps(agentRunner{c}, "app-01")
	r.waitNode("app-01", "Verifying", "MinReady")
	r.waitCleanedUp()
	require.NotContains(t, c.mustRun("events", "--server", c.rollbook.server).Stdout, "ReadyTimeout")
}
