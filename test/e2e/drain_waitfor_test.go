package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

func TestWaitForKeepsTheNodeCordonedAndEvictsNothingUntilItsPodsFinish(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	web := c.onlyPod("web")
	// Without waitFor, this pod would keep the node from starting: it has an emptyDir and no controller.
	training := c.addBarePod(lab.Workload{Name: "training", Node: "node-01", EmptyDir: true})
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("waitFor: {podSelector: {matchLabels: {app: training}}}")

	assert.Contains(t, r.waitNode("node-01", "Waiting", "WaitingForPods").Message, "apps/training")
	c.barrier()
	assert.True(t, c.node("node-01").Spec.Unschedulable)
	c.assertUntouched(web)

	c.must(c.SetPodState(c.ctx, apps, training.Name, lab.PodState{Succeeded: true}))
	r.waitUpgraded("node-01")
	assert.Equal(t, []string{web.Name}, c.evictedPods())
}

func TestWaitForWithoutACordonLeavesTheNodeInServiceAndUsesNoSlot(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	training := c.addBarePod(lab.Workload{Name: "training", Node: "node-01"})
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", Replicas: 2, NodeSelector: pinnedTo("node-02")})
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("waitFor: {podSelector: {matchLabels: {app: training}}, cordon: false}")

	r.waitNode("node-02", "Current", "")
	c.barrier()
	assert.Contains(t, r.waitNode("node-01", "Pending", "WaitingForPods").Message, "apps/training")
	assert.Equal(t, countsOf("node-02"), c.witnessReport().Cordons)

	c.must(c.SetPodState(c.ctx, apps, training.Name, lab.PodState{Succeeded: true}))
	r.waitUpgraded("node-01", "node-02")
	assert.NotContains(t, c.evictedPods(), training.Name)
}

func TestTheDrainBeginsAtTheTimeoutOfWaitForWithOrWithoutTheCordon(t *testing.T) {
	for _, cordon := range []string{"true", "false"} {
		t.Run("cordon "+cordon, func(t *testing.T) {
			c := newCluster(t)
			c.addDriver(1)
			c.addDeployment(lab.Workload{Namespace: apps, Name: "training"})
			training := c.onlyPod("training")
			c.setDriverImage("driver:v2")
			c.rollbook.start()

			c.applyDriverRollout("waitFor: {podSelector: {matchLabels: {app: training}}, timeout: 500ms, cordon: " + cordon + "}").waitUpgraded("node-01")
			assert.Equal(t, []string{training.Name}, c.evictedPods())
		})
	}
}
