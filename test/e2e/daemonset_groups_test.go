package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestGroupsInTwoNamespacesAreReplacedInOrderUnderOneDrain(t *testing.T) {
	const node, network = "node-01", "network"
	c := newCluster(t)
	c.addDriver(1)
	for _, name := range []string{"nic", "rdma"} {
		c.addDaemonSet(lab.Workload{Namespace: network, Name: name, Labels: map[string]string{"layer": "nic"}}, 1)
	}
	c.addDaemonSet(lab.Workload{Namespace: network, Name: "exporter"}, 1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	nic, rdma, exporter := c.podOf(network, "nic", node), c.podOf(network, "rdma", node), c.podOf(network, "exporter", node)
	gpuDriver := c.podOf(gpu, driver, node)
	c.must(c.SetImage(c.ctx, network, "nic", "nic:unpullable"))
	c.must(c.SetImage(c.ctx, network, "exporter", "exporter:v2"))
	c.rollbook.start()
	r := c.applyRollout(driver, "{daemonSets: [{namespace: network, selector: {matchLabels: {layer: nic}}}, {namespace: gpu, names: [driver]}]}")

	nic, rdma = c.waitReplacementPod(nic), c.waitReplacementPod(rdma)
	c.barrier()
	assert.Contains(t, r.waitNode(node, "Verifying", "PodNotReady").Message, nic.Name)
	c.assertUntouched(gpuDriver)

	c.must(c.SetPodState(c.ctx, network, nic.Name, lab.PodState{Ready: true}))
	c.waitReplacementPod(gpuDriver)
	r.waitUpgraded(node, node, node)
	assert.Equal(t, countsOf(node), c.witnessReport().Cordons)
	assert.Equal(t, countsOf(node), c.witnessReport().Evicted)

	// A change to the second group does not replace the pods of the first.
	c.setDriverImage("driver:v2")
	r.waitUpgraded(node, node, node, node)
	for _, pod := range []corev1.Pod{nic, rdma, exporter} {
		c.assertUntouched(pod)
	}
}

func TestAChartBumpDrainsNothingUnlessItChangesALabelOutsideIgnoreLabels(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.rollbook.start()
	r := c.applyRollout(driver, "{daemonSets: [{namespace: gpu, names: [driver], ignoreLabels: [helm.sh/chart, app.kubernetes.io/version]}]}")
	r.waitComplete()

	c.must(c.EditDaemonSet(c.ctx, gpu, driver, func(set *appsv1.DaemonSet) {
		set.Spec.Template.Labels["helm.sh/chart"] = "driver-1.0.1"
		set.Spec.Template.Labels["app.kubernetes.io/version"] = "1.0.1"
	}))
	assert.Equal(t, 1, r.waitComplete().Counts["Current"])
	assert.Empty(t, c.nodeAndPodWrites())

	c.must(c.EditDaemonSet(c.ctx, gpu, driver, func(set *appsv1.DaemonSet) { set.Spec.Template.Labels["tier"] = "fast" }))
	r.waitUpgraded("node-01")
}
