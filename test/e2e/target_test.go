package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestAnEditOutsideTheTemplateOrToAnIgnoredLabelStartsNoUpgrade(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(2, lab.Node{})...))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver, Labels: map[string]string{"helm.sh/chart": "driver-1.0.0"}}, 2)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitComplete()

	for _, edit := range []func(*appsv1.DaemonSet){
		func(set *appsv1.DaemonSet) { set.Spec.RevisionHistoryLimit = new(int32(3)) },
		func(set *appsv1.DaemonSet) { set.Spec.Template.Labels["helm.sh/chart"] = "driver-1.0.1" },
	} {
		c.must(c.EditDaemonSet(c.ctx, gpu, driver, edit))
		assert.Equal(t, 2, r.waitComplete().Counts["Current"])
	}
	assert.Empty(t, c.nodeAndPodWrites())
}

func TestARevertStartsANewRunThatSkipsNodesStillOnTheOldTemplate(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	c.blockDrain("node-02")
	c.blockDrain("node-03")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	first := r.waitComplete().Target
	c.setDriverImage("driver:v2")
	r.waitNode("node-01", "Current", "")
	r.waitNode("node-02", "Draining", "")

	_, err := c.Kubectl(c.ctx, "--namespace", gpu, "rollout", "undo", "daemonset/driver")
	c.must(err)

	r.waitUpgraded("node-01", "node-01")
	done := r.waitComplete()
	assert.Equal(t, first, done.Target, "Kubernetes reuses the old revision")
	assert.Equal(t, 2, done.Run)
	assert.NotContains(t, c.witnessReport().Cordons, "node-03")
}

func TestNodesInFlightEndOnTheNewestTargetWithOneDrain(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	release := c.blockDrain("node-01")
	endStep := c.blockPodStop(*c.driverPod("node-02"))
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("maxParallel: 3, maxUnavailable: 3")
	r.waitNode("node-01", "Draining", "")
	r.waitNode("node-02", "Upgrading", "PodTerminating")
	r.waitNode("node-03", "Verifying", "")

	c.setDriverImage("driver:v3")
	r.waitNode("node-03", "Current", "")
	release()
	endStep()

	r.waitComplete()
	c.waitUnmarked()
	for _, node := range nodeNames(3) {
		assert.Equal(t, "driver:v3", c.driverPod(node).Spec.Containers[0].Image)
	}
	assert.Equal(t, countsOf(nodeNames(3)...), c.witnessReport().Cordons)
}

func TestAPodThatWouldNotBeRecreatedIsNotDeleted(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.addTaint("node-01", corev1.Taint{Key: "reserved", Effect: corev1.TaintEffectNoSchedule})
	unreplaceable := c.driverPod("node-01")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	r.waitUpgraded("node-02")
	assert.Contains(t, r.waitNode("node-01", "Deferred", "NoSuccessor").Message, "reserved")
	c.assertUntouched(*unreplaceable)

	c.must(c.EditDaemonSet(c.ctx, gpu, driver, func(set *appsv1.DaemonSet) {
		set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: "reserved", Operator: corev1.TolerationOpExists}}
	}))
	r.waitUpgraded("node-01", "node-02", "node-02")
}

func TestANodeThatTheNewTemplateNoLongerSelectsIsLeftToKubernetes(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitComplete()

	c.must(c.EditDaemonSet(c.ctx, gpu, driver, func(set *appsv1.DaemonSet) { set.Spec.Template.Spec.NodeSelector = pinnedTo("node-02") }))

	r.waitUpgraded("node-02")
	assert.NotContains(t, c.witnessReport().Cordons, "node-01")
}

func TestEachNodeFollowsTheDaemonSetOfItsKernel(t *testing.T) {
	c := newCluster(t)
	for _, kernel := range []string{"old", "new"} {
		labels := map[string]string{"kernel": kernel}
		c.must(c.AddNodes(c.ctx, lab.Node{Name: kernel, Labels: labels}))
		c.addDaemonSet(lab.Workload{Namespace: gpu, Name: "driver-" + kernel, NodeSelector: labels, Labels: map[string]string{"role": driver}}, 1)
	}
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "no-gpu"}))
	c.rollbook.start()
	r := c.applyRollout(driver, "{daemonSets: [{namespace: gpu, selector: {matchLabels: {role: driver}}}]}")
	assert.Equal(t, 2, r.waitComplete().Nodes)

	c.must(c.SetImage(c.ctx, gpu, "driver-new", "driver:v2"))
	r.waitUpgraded("new")
	c.must(c.SetImage(c.ctx, gpu, "driver-old", "driver:v2"))
	r.waitUpgraded("new", "old")
}

func TestANodeGoesFirstIfSomeoneElseReplacedItsPodAndItCannotStart(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "trainer", NodeSelector: pinnedTo("node-03")})
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 3")
	r.waitNode("node-01", "Verifying", "")

	c.must(c.Client.CoreV1().Pods(gpu).Delete(c.ctx, c.driverPod("node-03").Name, metav1.DeleteOptions{}))
	c.waitDriverPod("node-03", stuckImage)
	r.waitNode("node-03", "Pending", "ReplacedOutOfTurn")
	c.makeDriverReady("node-01", stuckImage)

	c.eventually(func(context.Context) error {
		if report := c.witnessReport(); report.Evicted["node-03"] == 0 {
			return fmt.Errorf("started %v, and evicted %v", report.Started, report.Evicted)
		}
		return nil
	})
	assert.Equal(t, []string{"node-01", "node-03"}, c.witnessReport().Started, "though node-02 is empty")
}
