package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestADeletedRolloutFinishesItsChangedNodeAndLeavesNoMark(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	c.blockDrain("node-02")
	c.blockDrain("node-03")
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("maxParallel: 2, maxUnavailable: 2")
	r.waitNode("node-01", "Verifying", "")
	r.waitNode("node-02", "Draining", "")

	r.remove()
	assert.False(t, c.waitStateLabel("node-02", "").Spec.Unschedulable)
	assert.Contains(t, r.waitPhase("Progressing", "RolloutDeleted").Message, "node-01")
	assert.True(t, c.node("node-01").Spec.Unschedulable)

	c.makeDriverReady("node-01", stuckImage)
	r.waitRemoved()
	report := c.witnessReport()
	assert.Empty(t, report.Marks, "the marks go before the finalizer")
	assert.Equal(t, countsOf("node-01"), report.Deleted)
}

func TestARolloutDeletedWhileRollbookIsDownWaitsForItsCleanUp(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.blockDrain("node-01")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Draining", "")

	c.rollbook.Kill()
	r.remove()
	_, err := r.object(c.ctx)
	assert.NoError(t, err, "the finalizer keeps the rollout")
	c.rollbook.start()

	r.waitRemoved()
	assert.Empty(t, c.witnessReport().Marks)
}

func TestAFailedNodeStaysCordonedAfterItsRolloutIsDeletedAndANewRolloutRepairsIt(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage("driver:crash")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitPhase("Halted", "MaxFailed")

	r.remove()
	r.waitRemoved()
	assert.True(t, c.waitStateLabel("node-01", "failed").Spec.Unschedulable)
	assert.False(t, isTaintedOutdated(c.node("node-02")))
	event := c.waitEvent("Node", "node-01", "Abandoned")
	assert.Equal(t, corev1.EventTypeWarning, event.Type)
	assert.Contains(t, event.Message, "CrashLoop")
	why := c.why("node-01")
	assert.Contains(t, why, "Rollout driver was deleted")
	assert.Contains(t, why, "kubectl uncordon node-01")
	assert.NotContains(t, why, "No rollout selects it")

	next := c.applyRollout("next", driverSpec(""))
	next.waitNode("node-01", "Failed", "")
	next.waitPhase("Halted", "MaxFailed")
	c.setDriverImage("driver:v2")
	next.waitUpgraded("node-01", "node-01", "node-02")
}
