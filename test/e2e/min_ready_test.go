package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMinReadyMayBeLongerThanReadyTimeout(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	c.rollbook.start()
	began := time.Now()
	r := c.applyVersionRollout(toNewVersion+stepAgent, "minReady: 1h")
	c.completeSteps(agentRunner{c}, "app-01")
	r.waitNode("app-01", "Verifying", "MinReady")

	// However slow the machine is, the node was Ready within this timeout, which runs out while it waits for minReady.
	timeout := time.Since(began).Truncate(time.Second) + time.Second
	c.applyVersionRollout(toNewVersion+stepAgent, "minReady: 1h, readyTimeout: "+timeout.String())
	for time.Since(began) < 2*timeout {
		c.waitLeaseRenewal()
	}
	c.barrier()
	require.Equal(t, "MinReady", r.node("app-01").Reason)

	c.applyVersionRollout(toNewVersion+stepAgent, "")
	r.waitCleanedUp()
}
