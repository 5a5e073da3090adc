package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

func TestKeepCordonedLeavesTheCordonAndRemovesTheClaim(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Verifying", "")

	c.annotate("node-01", v1alpha1.KeepCordoned, "true")
	c.makeDriverReady("node-01", stuckImage)

	r.waitUpgraded("node-01")
	node := c.node("node-01")
	assert.True(t, node.Spec.Unschedulable)
	assert.Equal(t, map[string]string{v1alpha1.KeepCordoned: "true"}, node.Annotations, "only the person's own mark is left")
}

func TestAnUncordonedNodeIsCordonedAgainTwiceAndThenReleased(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	release := c.blockDrain("node-01")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	for cordons := 1; cordons <= 3; cordons++ {
		c.eventually(func(context.Context) error {
			if !c.node("node-01").Spec.Unschedulable {
				return fmt.Errorf("cordon %d is not on yet", cordons)
			}
			return nil
		})
		r.waitNode("node-01", "Draining", "")
		c.must(c.Uncordon(c.ctx, "node-01"))
	}
	r.waitNode("node-01", "Pending", "CordonContested")
	r.waitPhase("Stalled", "NodesBlocked")
	c.waitEvent("Node", "node-01", "CordonContested")
	release()
	c.barrier()
	assert.Equal(t, "CordonContested", r.node("node-01").Reason)
	assert.False(t, c.waitStateLabel("node-01", "").Spec.Unschedulable)
	assert.Equal(t, 3, c.witnessReport().Cordons["node-01"])
	assert.Empty(t, c.witnessReport().Deleted)

	c.applyDriverRollout("maxParallel: 2")
	r.waitUpgraded("node-01")
}

func TestAFailedNodeThatSomeoneUncordonsStillCountsAndIsDrainedAgainForItsRepair(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage("driver:crash")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Failed", "CrashLoop")
	c.waitStateLabel("node-01", "failed")

	c.must(c.Uncordon(c.ctx, "node-01"))
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("node-01")})
	c.barrier()
	assert.Equal(t, "Failed", r.node("node-01").Phase)
	r.waitPhase("Halted", "MaxFailed")
	assert.False(t, c.node("node-01").Spec.Unschedulable)

	c.setDriverImage("driver:v1")
	r.waitUpgraded("node-01", "node-01")
	report := c.witnessReport()
	assert.Equal(t, 2, report.Cordons["node-01"])
	assert.Positive(t, report.Evicted["node-01"])
}

func TestAFalseAutoscalerAnnotationIsOverriddenDuringTheClaimAndRestored(t *testing.T) {
	const key = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	c := newCluster(t)
	c.addDriver(1)
	c.annotate("node-01", key, "false")
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Verifying", "")
	assert.Equal(t, "true", c.node("node-01").Annotations[key])

	c.makeDriverReady("node-01", stuckImage)
	r.waitComplete()
	assert.Equal(t, "false", c.node("node-01").Annotations[key])
	assert.NotContains(t, c.node("node-01").Annotations, "karpenter.sh/do-not-disrupt")
}
