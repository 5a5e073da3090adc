package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/witness"
)

func TestOrphansAreReplacedOnlyWithANewDaemonSetAndARequestOrOrphansReplace(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(2, lab.Node{})...))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: "legacy"}, 2)
	for _, node := range nodeNames(2) {
		c.addDeployment(lab.Workload{Namespace: apps, Name: "web-on-" + node, NodeSelector: pinnedTo(node)})
	}
	c.rollbook.start()
	r := c.applyRollout(driver, "{daemonSets: [{namespace: gpu, names: [legacy, driver]}]}")
	r.waitNode("node-02", "Current", "")
	orphan := c.podOf(gpu, "legacy", "node-02")

	c.orphanPods(gpu, "legacy")
	c.annotate("node-01", v1alpha1.UpgradeRequested, "true")
	r.waitNode("node-01", "Deferred", "NoSuccessor")
	r.waitNode("node-02", "Deferred", "Orphaned")
	c.barrier()
	assert.Empty(t, c.nodeAndPodWrites(), "there is no new DaemonSet yet")

	c.must(c.AddDaemonSet(c.ctx, lab.Workload{Namespace: gpu, Name: driver, Edit: antiAffinityTo("legacy")}))
	r.waitNode("node-01", "Current", "")
	r.waitUpgraded("node-01")
	assert.True(t, lab.IsReady(c.driverPod("node-01")))
	assert.NotContains(t, c.node("node-01").Annotations, v1alpha1.UpgradeRequested)
	assert.Contains(t, r.waitNode("node-02", "Deferred", "Orphaned").Message, orphan.Name)
	c.assertUntouched(orphan)

	c.applyRollout(driver, "{daemonSets: [{namespace: gpu, names: [legacy, driver], orphans: Replace}]}")
	r.waitNode("node-02", "Current", "")
	r.waitUpgraded("node-01", "node-02")
	assert.True(t, lab.IsReady(c.driverPod("node-02")))
	assert.Contains(t, c.witnessReport().Deletions, gpu+"/"+orphan.Name)
	assert.Equal(t, countsOf("node-01", "node-02"), c.witnessReport().Evicted)
}

func TestANodeWithARelabelledPodIsVerifiedOnlyOnceThatOrphanIsGone(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Current", "")
	orphan := c.podOf(gpu, driver, "node-01")
	c.blockPodStop(orphan)
	c.must(c.SetUnmountDelay(c.ctx, gpu, orphan.Name, forever))

	c.must(c.EditPod(c.ctx, gpu, orphan.Name, func(p *corev1.Pod) { p.Labels["app"] = "detached" }))
	successor := c.waitReplacementPod(orphan)
	c.runSuggestedCommand(r.waitNode("node-01", "Deferred", "Orphaned").Message)

	r.waitNode("node-01", "Upgrading", "PodTerminating")
	c.barrier()
	assert.Contains(t, r.node("node-01").Message, orphan.Name, "the new pod is Ready, but the orphan still exists")
	assert.True(t, c.node("node-01").Spec.Unschedulable)

	c.must(c.SetPodState(c.ctx, gpu, orphan.Name, lab.PodState{Succeeded: true}))
	c.barrier()
	assert.Contains(t, r.node("node-01").Message, orphan.Name, "the orphan has terminated, but its object still exists")

	c.must(c.RemovePod(c.ctx, gpu, orphan.Name))
	r.waitUpgraded("node-01")
	c.assertUntouched(successor)
}

func TestOrphanSelectorFindsThePodsOfADaemonSetDeletedBeforeTheRollout(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(1, lab.Node{})...))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: "legacy"}, 1)
	orphan := c.podOf(gpu, "legacy", "node-01")
	c.orphanPods(gpu, "legacy")
	c.must(c.AddDaemonSet(c.ctx, lab.Workload{Namespace: gpu, Name: driver, Edit: antiAffinityTo("legacy")}))
	c.rollbook.start()

	r := c.applyRollout(driver, "{daemonSets: [{namespace: gpu, names: [driver], orphans: Replace, orphanSelector: {matchLabels: {app: legacy}}}]}")
	r.waitUpgraded("node-01")
	assert.Equal(t, countsOf(gpu+"/"+orphan.Name), c.witnessReport().Deletions)
	assert.True(t, lab.IsReady(c.driverPod("node-01")))
}

func TestOrphansThatANewDaemonSetAdoptsAreOrdinaryOutdatedPods(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Current", "")
	c.orphanPods(gpu, driver)
	r.waitNode("node-01", "Deferred", "Orphaned")

	c.must(c.AddDaemonSet(c.ctx, lab.Workload{Namespace: gpu, Name: driver, Image: "driver:v2"}))
	for _, node := range nodeNames(2) {
		c.waitDriverPod(node, "driver:v2")
	}
	r.waitUpgraded("node-01", "node-02")
}

func TestUpgradeRequestedOnACurrentNodeIsOneFullUpgradeAcrossCrashes(t *testing.T) {
	const node = "node-01"
	c := newClusterWithWitness(t, witness.Options{Lag: time.Minute})
	c.addDriver(2)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo(node)})
	endDrain := c.blockDrain(node)
	endStep := c.blockPodStop(c.podOf(gpu, driver, node))
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitComplete()

	c.annotate(node, v1alpha1.UpgradeRequested, "yes")
	r.waitNode(node, "Draining", "")
	c.rollbook.restart()
	endDrain()
	r.waitNode(node, "Upgrading", "PodTerminating")
	c.rollbook.Kill()
	endStep()
	c.rollbook.start()

	r.waitUpgraded(node)
	assert.Equal(t, countsOf(node), c.witnessReport().Cordons)
	assert.Equal(t, countsOf(node), c.witnessReport().Evicted)
	assert.NotContains(t, c.node(node).Annotations, v1alpha1.UpgradeRequested)
}
