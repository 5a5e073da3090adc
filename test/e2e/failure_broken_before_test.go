package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
)

func (c *cluster) crashDriver(node string) {
	c.t.Helper()
	c.must(c.SetPodState(c.ctx, gpu, c.driverPod(node).Name, lab.PodState{Restarts: 40, Waiting: "CrashLoopBackOff"}))
}

func TestANodeWhoseDriverHasAlwaysCrashedIsNotTheCanary(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	c.crashDriver("node-01")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 2, waves: [{name: canary, size: 1, approval: Manual}]")
	r.waitStatusReason("Waiting", "AwaitingApproval")
	require.Equal(t, []string{"node-02"}, c.witnessReport().Started)
	assert.Contains(t, c.why("node-01"), "was not healthy before")

	r.control("promote")
	r.waitUpgraded(nodeNames(3)...)
	assert.Equal(t, []string{"node-02", "node-03", "node-01"}, c.witnessReport().Started)
}

// newClusterWithCrashingUpgrade returns a rollout of two nodes, whose new driver crashes on the first.
func newClusterWithCrashingUpgrade(t *testing.T, spec string) (*cluster, rollout) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout(spec)
	c.waitDriverPod("node-01", stuckImage)
	c.crashDriver("node-01")
	return c, r
}

func TestASkippedNodeDoesNotCountTowardsMaxFailed(t *testing.T) {
	c, r := newClusterWithCrashingUpgrade(t, "maxUnavailable: 2, waves: [{name: canary, size: 1}]")
	r.waitPhase("Halted", "MaxFailed")

	c.setNodeLabel("node-01", "rollbook.dev/skip", "true")
	c.barrier()
	require.NotEqual(t, "Pending", r.node("node-02").Phase)
	c.makeDriverReady("node-02", stuckImage)
	r.waitPhase("Stalled", "NodesFailed")
	assert.True(t, c.node("node-01").Spec.Unschedulable)
}
