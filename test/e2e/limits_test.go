package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

func TestCordonedAndNotReadyNodesCountTowardsMaxUnavailable(t *testing.T) {
	c := newCluster(t)
	c.addDriver(4)
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 2")
	r.waitNode("node-01", "Verifying", "")

	c.must(c.Cordon(c.ctx, "node-03"))
	c.must(c.SetNodeReady(c.ctx, "node-04", false))
	r.waitNode("node-03", "Deferred", "Cordoned")
	r.waitNode("node-04", "Deferred", "NodeNotReady")
	c.makeDriverReady("node-01", stuckImage)
	assert.Contains(t, r.waitPhase("Waiting", "MaxUnavailable").Message, "node-03 and node-04")
	assert.Equal(t, []string{"node-01"}, c.witnessReport().Started)

	c.must(c.Uncordon(c.ctx, "node-03"))
	r.waitNode("node-02", "Verifying", "")
}

func TestADeletedNodeFreesItsSlotAndANewNodeJoinsTheRollout(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.blockDrain("node-01")
	release := c.blockDrain("node-02")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 100%")
	r.waitNode("node-01", "Draining", "")

	c.must(c.AddNodes(c.ctx, lab.Node{Name: "node-03"}))
	c.must(c.DeleteNode(c.ctx, "node-01"))
	r.waitNode("node-02", "Draining", "")
	c.waitDriverPod("node-03", "driver:v2")
	r.waitNode("node-03", "Current", "")
	release()

	r.waitUpgraded("node-02")
	assert.Equal(t, 2, r.waitComplete().Nodes)
}

func TestARecreatedNodeWithTheSameNameIsNotClaimed(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.blockDrain("node-01")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Draining", "")

	c.rollbook.Kill()
	c.must(c.DeleteNode(c.ctx, "node-01"))
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "node-01", Cordoned: true}))
	c.waitDriverPod("node-01", "driver:v2")
	c.rollbook.start()

	r.waitUpgraded()
	assert.True(t, c.node("node-01").Spec.Unschedulable, "the new node's cordon is not rollbook's")
}

func TestASkippedNodeIsReleasedIfUnchangedAndFinishedIfChanged(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.blockDrain("node-02")
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("maxParallel: 2, maxUnavailable: 2")
	r.waitNode("node-01", "Verifying", "")
	r.waitNode("node-02", "Draining", "")

	c.annotate("node-01", v1alpha1.Skip, "True")
	c.setNodeLabel("node-02", v1alpha1.Skip, "")
	r.waitNode("node-02", "Deferred", "Skipped")
	assert.False(t, c.node("node-02").Spec.Unschedulable)
	assert.Equal(t, "Verifying", r.node("node-01").Phase)
	assert.True(t, c.node("node-01").Spec.Unschedulable)

	c.makeDriverReady("node-01", stuckImage)
	r.waitUpgraded("node-01")
}
