package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// The DaemonSets in this file use the namespaces, names and labels that the real operators use.
const (
	gpuOperator  = "gpu-operator"
	nvidiaDriver = "nvidia-driver-daemonset"
)

// addGPUOperator adds the nodes gpu-01 and so on, with the driver and its validator, and a node without a GPU.
func (c *cluster) addGPUOperator(nodes int) {
	c.t.Helper()
	withGPU := map[string]string{"nvidia.com/gpu.deploy.driver": "true"}
	c.must(c.AddNodes(c.ctx, append(lab.Nodes(nodes, lab.Node{Name: "gpu", GPUs: 1, Labels: withGPU}), lab.Node{Name: "cpu-01"})...))
	c.addDaemonSet(lab.Workload{
		Namespace: gpuOperator, Name: nvidiaDriver, NodeSelector: withGPU, Edit: antiAffinityTo(nvidiaDriver),
		Labels: map[string]string{"app.kubernetes.io/component": "nvidia-driver"},
	}, nodes)
	c.addDaemonSet(lab.Workload{Namespace: gpuOperator, Name: "nvidia-operator-validator", NodeSelector: withGPU}, nodes)
	c.must(c.AllowPullPods(c.ctx, gpuOperator))
}

// assertNVSentinelKeptOff checks that these nodes, and no others, had NVSentinel's label exactly while they were claimed.
func (c *cluster) assertNVSentinelKeptOff(nodes ...string) {
	c.t.Helper()
	labelled := map[string]int{}
	for _, v := range c.witnessHistory().Nodes {
		keptOff := v.Object.Labels["k8saas.nvidia.com/ManagedByNVSentinel"] == "false"
		assert.Equal(c.t, v.Object.Annotations[v1alpha1.Claim] != "", keptOff, "%s at revision %d", v.Object.Name, v.Revision)
		if keptOff {
			labelled[v.Object.Name] = 1
		}
	}
	assert.Equal(c.t, countsOf(nodes...), labelled)
}

func TestTheGPUDriverExampleMovesOnlyGPUPodsAndValidatesEachNode(t *testing.T) {
	c := newCluster(t)
	c.addGPUOperator(2)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "trainer", GPUs: 1, NodeSelector: pinnedTo("gpu-01")})
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("gpu-01")})
	web := c.onlyPod("web")
	leaving := []string{
		c.onlyPod("trainer").Name,
		c.podOf(gpuOperator, "nvidia-operator-validator", "gpu-01").Name,
		c.podOf(gpuOperator, "nvidia-operator-validator", "gpu-02").Name,
	}
	c.rollbook.start()
	r := c.applyExample("gpu-driver")
	assert.Equal(t, 2, r.waitComplete().Nodes)

	const image = "nvcr.io/nvidia/driver:580.95.05-ubuntu24.04"
	c.must(c.SetImage(c.ctx, gpuOperator, nvidiaDriver, image))
	c.mustRun("wait", r.name, "--image", image)
	r.waitUpgraded("gpu-01", "gpu-02")
	assert.ElementsMatch(t, leaving, c.evictedPods())
	assert.Equal(t, map[string][]string{"gpu-01": {image}, "gpu-02": {image}}, c.pulledImages())
	c.assertUntouched(web)
	c.assertNVSentinelKeptOff("gpu-01", "gpu-02")
}

func TestADaemonSetsPodThatHoldsAGPULeavesBeforeTheDriverIsReplaced(t *testing.T) {
	const node, upgrading = "gpu-01", "example.com/driver-upgrade"
	c := newCluster(t)
	c.addGPUOperator(1)
	c.addDaemonSet(lab.Workload{Namespace: apps, Name: "gpu-exporter", GPUs: 1, NodeSelector: pinnedTo(node), Edit: func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: upgrading, Operator: corev1.NodeSelectorOpDoesNotExist}}}},
		}}}
	}}, 1)
	exporter, oldDriver := c.onlyPod("gpu-exporter"), c.podOf(gpuOperator, nvidiaDriver, node)
	letExporterStop := c.blockPodStop(exporter)
	c.must(c.SetImage(c.ctx, gpuOperator, nvidiaDriver, "driver:v2"))

	const example = "../../deploy/examples/gpu-driver.yaml"
	assert.Contains(t, c.runPlan(c.editedFile(example), 0).findings(), "Warns DaemonHoldsDevice "+node)
	asInTheGuide := c.editedFile(example, "labels: {k8saas", "labels: {"+upgrading+`: "true", k8saas`,
		"  drain:\n", "  drain:\n    rules: [{podSelector: {matchLabels: {app: gpu-exporter}}, action: Await}]\n")
	assert.NotContains(t, c.runPlan(asInTheGuide, 0).findings(), "Warns DaemonHoldsDevice "+node)
	c.rollbook.start()
	c.must(c.Apply(c.ctx, []byte(asInTheGuide)))

	c.waitTerminating(exporter)
	c.barrier()
	c.assertUntouched(oldDriver)

	letExporterStop()
	rollout{c, "gpu-driver"}.waitUpgraded(node)
	assert.NotContains(t, c.evictedPods(), exporter.Name)
	c.must(c.WaitReady(c.ctx, apps, "gpu-exporter", 1))
	assert.NotEqual(t, exporter.UID, c.onlyPod("gpu-exporter").UID)
}

func TestTheGPUTrainingExamplePullsFirstAndEvictsAJobWithSharedMemoryOnce(t *testing.T) {
	const training, image = "training", "driver:v2"
	c := newCluster(t)
	c.addGPUOperator(3)
	c.addJob(lab.Workload{Namespace: training, Name: "llm", Replicas: 2, GPUs: 1, Edit: mountSharedMemory})
	c.addDeployment(lab.Workload{Namespace: apps, Name: "notebook", GPUs: 1, Edit: annotated(doNotDisrupt, "true")})
	notebook := c.onlyPod("notebook")
	c.must(c.SetImage(c.ctx, gpuOperator, nvidiaDriver, image))
	c.rollbook.start()
	r := c.applyExample("gpu-training")

	for _, node := range []string{"gpu-01", "gpu-02", "gpu-03"} {
		if node != notebook.Spec.NodeName {
			r.waitNode(node, "Current", "")
		}
	}
	r.waitPhase("Waiting", "WaitingForPods")
	c.assertEvictedTogether("llm", 2)
	c.assertUntouched(notebook)
	assert.False(t, c.node(notebook.Spec.NodeName).Spec.Unschedulable)

	c.must(c.Client.AppsV1().Deployments(apps).Delete(c.ctx, "notebook", metav1.DeleteOptions{}))
	r.waitUpgraded("gpu-01", "gpu-02", "gpu-03")
	assert.Equal(t, map[string][]string{"gpu-01": {image}, "gpu-02": {image}, "gpu-03": {image}}, c.pulledImages())
	c.assertNVSentinelKeptOff("gpu-01", "gpu-02", "gpu-03")
}

func TestTheOFEDExampleReplacesBothDriversUnderOneDrain(t *testing.T) {
	const node, networkOperator, mofed = "gpu-01", "nvidia-network-operator", "mofed-ubuntu24.04-ds"
	c := newCluster(t)
	c.addGPUOperator(1)
	c.addDaemonSet(lab.Workload{
		Namespace: networkOperator, Name: mofed, NodeSelector: pinnedTo(node), Edit: antiAffinityTo(mofed),
		Labels: map[string]string{"nvidia.com/ofed-driver": ""},
	}, 1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo(node)})
	leaving := []string{c.onlyPod("web").Name, c.podOf(gpuOperator, "nvidia-operator-validator", node).Name}
	drivers := []string{c.podOf(networkOperator, mofed, node).Name, c.podOf(gpuOperator, nvidiaDriver, node).Name}
	c.must(c.SetImage(c.ctx, networkOperator, mofed, "doca-driver:v2"))
	c.must(c.AllowPullPods(c.ctx, networkOperator))
	c.rollbook.start()

	c.applyExample("gpu-ofed").waitUpgraded(node, node)
	var deleted []string
	for _, request := range c.requests(func(r lab.Request) bool { return r.DeletesPod() && r.Accepted() && !isPullPodName(r.Name) }) {
		deleted = append(deleted, request.Name)
	}
	assert.Equal(t, drivers, deleted)
	assert.ElementsMatch(t, []string{"doca-driver:v2", nvidiaDriver + ":v1"}, c.pulledImages()[node])
	assert.Equal(t, countsOf(node), c.witnessReport().Cordons)
	assert.ElementsMatch(t, leaving, c.evictedPods())
	c.assertNVSentinelKeptOff(node)
}

func TestTheRookExampleReplacesHolderPodsAfterAnExternalDrain(t *testing.T) {
	const node, rook = "node-01", "rook-ceph"
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Node{Name: node}))
	for _, name := range []string{"csi-rbdplugin-holder-rook-ceph", "csi-cephfsplugin-holder-rook-ceph", "csi-rbdplugin"} {
		c.addDaemonSet(lab.Workload{Namespace: rook, Name: name}, 1)
	}
	plugin := c.podOf(rook, "csi-rbdplugin", node)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "db"})
	c.must(c.SetImage(c.ctx, rook, "csi-rbdplugin-holder-rook-ceph", "cephcsi:v2"))
	c.rollbook.start()
	r := c.applyExample("rook-holders")
	r.waitPhase("Waiting", "NotDrained")

	c.kubectlDrain(node)
	r.waitUpgraded(node, node)
	assert.Empty(t, c.evictedPods())
	assert.True(t, c.node(node).Spec.Unschedulable)
	c.assertUntouched(plugin)
}

func TestTheMigrationExampleMovesOneNodeOnRequestAndThenTheRest(t *testing.T) {
	const drivers = "drivers"
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(2, lab.Node{})...))
	c.addDaemonSet(lab.Workload{Namespace: drivers, Name: "driver-old"}, 2)
	c.rollbook.start()

	c.orphanPods(drivers, "driver-old")
	c.must(c.AddDaemonSet(c.ctx, lab.Workload{Namespace: drivers, Name: "driver-new", Edit: antiAffinityTo("driver-old")}))
	r := c.applyExample("migration")
	r.waitNode("node-01", "Deferred", "Orphaned")

	c.annotate("node-01", v1alpha1.UpgradeRequested, r.name)
	r.waitNode("node-01", "Current", "")
	r.waitUpgraded("node-01")

	_, err := c.Shell(c.ctx, `kubectl patch noderollout migration --type=json -p '[{"op":"replace","path":"/spec/daemonSets/0/orphans","value":"Replace"}]'`)
	c.must(err)
	c.mustRun("wait", r.name, "--strict")
	r.waitUpgraded("node-01", "node-02")
	for _, node := range nodeNames(2) {
		pods, err := c.PodsOn(c.ctx, node)
		c.must(err)
		assert.Equal(t, []corev1.Pod{c.podOf(drivers, "driver-new", node)}, pods)
	}
}
