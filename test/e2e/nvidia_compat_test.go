package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
)

const ofedSafeLoad = "nvidia.com/ofed-driver-upgrade.driver-wait-for-safe-load"

// waitSafeToLoad acts as the init container of NVIDIA's driver: it annotates the node, and waits until the
// annotation is removed.
func (c *cluster) waitSafeToLoad(node string) {
	c.t.Helper()
	c.annotate(node, ofedSafeLoad, "true")
	c.eventually(func(context.Context) error {
		if _, waiting := c.node(node).Annotations[ofedSafeLoad]; waiting {
			return fmt.Errorf("%s still has the annotation %s", node, ofedSafeLoad)
		}
		return nil
	})
}

func TestNvidiasLabelsAndAnnotationsApplyOnlyToTheDriversListedInCompat(t *testing.T) {
	const requested = "nvidia.com/gpu-driver-upgrade-requested"
	c := newCluster(t)
	c.addDriver(2)
	c.setNodeLabel("node-01", "nvidia.com/gpu-driver-upgrade.skip", "true")
	c.setNodeLabel("node-02", "nvidia.com/ofed-driver-upgrade.skip", "true")
	for _, node := range nodeNames(2) {
		c.annotate(node, requested, "true")
	}
	kept := c.addBarePod(lab.Workload{Name: "kept", Node: "node-02", Labels: map[string]string{"nvidia.com/gpu-driver-upgrade-drain.skip": "true"}})
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("node-02"), Labels: map[string]string{"nvidia.com/ofed-driver-upgrade-drain.skip": "true"}})
	web := c.onlyPod("web")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	assert.Equal(t, 2, r.waitComplete().Counts["Current"], "without compat the marks mean nothing")

	c.applyDriverRollout("compat: {nvidia: [gpu]}")
	skipped := r.waitNode("node-01", "Deferred", "Skipped")
	r.waitUpgraded("node-02")
	assert.Equal(t, []string{web.Name}, c.evictedPods())
	c.assertUntouched(kept)
	assert.NotContains(t, c.node("node-02").Annotations, requested)

	c.runSuggestedCommand(skipped.Message)
	r.waitNode("node-01", "Current", "")
	r.waitUpgraded("node-01", "node-02")
}

func TestSafeLoadDrainsTheNodeOnceAndThenLetsTheDriverLoad(t *testing.T) {
	const node = "node-01"
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Node{Name: node}))
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	c.must(c.AddDaemonSet(c.ctx, lab.Workload{Namespace: gpu, Name: driver, Image: stuckImage}))
	first := *c.waitDriverPod(node, stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("compat: {nvidia: [ofed]}")

	// The driver's first load on this node: the node is drained, but the pod is up to date and is not replaced.
	c.waitSafeToLoad(node)
	assert.True(t, c.node(node).Spec.Unschedulable)
	assert.Equal(t, countsOf(node), c.witnessReport().Evicted)
	_, err := c.PodOn(c.ctx, apps, "web", node)
	assert.Error(t, err, "the node is empty when the driver may load")
	c.makeDriverReady(node, stuckImage)
	r.waitUpgraded()
	c.assertUntouched(first)

	// An upgrade: the new pod asks for a safe load while the node is already drained.
	c.setDriverImage(stuckImage + "-2")
	c.waitDriverPod(node, stuckImage+"-2")
	c.waitSafeToLoad(node)
	c.makeDriverReady(node, stuckImage+"-2")
	r.waitUpgraded(node)
	assert.Equal(t, map[string]int{node: 2}, c.witnessReport().Cordons)
}

func TestTheRolloutIsStalledWhileNvidiasUpgradeControllerIsActive(t *testing.T) {
	const state = "nvidia.com/gpu-driver-upgrade-state"
	c := newCluster(t)
	c.addDriver(2)
	c.setNodeLabel("node-01", state, "upgrade-done")
	c.setNodeLabel("node-02", state, "drain-required")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("compat: {nvidia: [gpu]}")

	stalled := r.waitPhase("Stalled", "NvidiaController")
	assert.Contains(t, stalled.Message, "node-02")
	assert.Contains(t, stalled.Message, `"autoUpgrade":false`)
	c.barrier()
	assert.Empty(t, c.nodeAndPodWrites())

	c.must(c.EditNode(c.ctx, "node-02", func(n *corev1.Node) { delete(n.Labels, state) }))
	r.waitUpgraded("node-01", "node-02")
	assert.NotContains(t, c.node("node-02").Labels, state, "rollbook does not write their label")
}
