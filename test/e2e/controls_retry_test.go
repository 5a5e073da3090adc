package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// Nodes that fail during a soak have no claim, so retry can find them only in the status.
func TestRetryFindsMoreFailedNodesThanTheStatusDescribes(t *testing.T) {
	c := newCluster(t)
	c.addDriver(13)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("mode: Replace, maxParallel: 12, maxUnavailable: 100%, waves: [{name: most, size: 12, soak: 1h}]")
	r.waitPhase("Waiting", "Soaking")
	r.control("pause")
	failed := nodeNames(12)
	for _, node := range failed {
		c.must(c.SetPodState(c.ctx, gpu, c.driverPod(node).Name, lab.PodState{Restarts: 5, Waiting: "CrashLoopBackOff"}))
	}
	for _, node := range failed {
		r.waitNode(node, "Failed", "")
	}
	r.waitStatus("Paused")

	assert.Contains(t, r.controlFails("retry", "node-13"), "has not failed")
	r.control("retry", "node-11")
	assert.NotContains(t, c.node("node-12").Annotations, v1alpha1.UpgradeRequested)
	r.control("retry")
	for _, node := range failed {
		assert.Equal(t, driver, c.node(node).Annotations[v1alpha1.UpgradeRequested], node)
	}
}
