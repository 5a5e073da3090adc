package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rollbook/rollbook/test/lab"
)

func TestACrashLoopingImageFailsOnlyOneNodeAndARevertRepairsIt(t *testing.T) {
	c := newCluster(t)
	c.addDriver(4)
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 100%")
	c.setDriverImage("driver:crash")

	assert.Regexp(t, `^On node-01, pod .* Go back with rollbook rollback driver, .* raise maxFailed\.$`, r.waitStatus("Halted").Message)
	assert.Contains(t, r.waitNode("node-01", "Failed", "CrashLoop").Message, "CrashLoopBackOff")
	assert.True(t, c.waitStateLabel("node-01", "failed").Spec.Unschedulable)
	c.barrier()
	assert.Equal(t, 3, r.waitPhase("Halted", "MaxFailed").Counts["Pending"])

	c.setDriverImage("driver:v1")
	r.waitUpgraded("node-01", "node-01")
	assert.Equal(t, countsOf("node-01"), c.witnessReport().Cordons)
	assert.Equal(t, "driver:v1", c.driverPod("node-01").Spec.Containers[0].Image)
}

func TestAnUnpullableImageFailsAtReadyTimeoutAndAFixRepairsThatNodeFirst(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("node-01")})
	c.setDriverImage("driver:unpullable")
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 2")
	r.waitNodeMessage("node-02", "ImagePullBackOff")
	assert.Equal(t, "Verifying", r.node("node-02").Phase)

	c.applyDriverRollout("maxUnavailable: 2, readyTimeout: 1s")
	assert.Contains(t, r.waitNode("node-02", "Failed", "ReadyTimeout").Message, "ImagePullBackOff")
	c.waitStateLabel("node-02", "failed")
	c.applyDriverRollout("maxUnavailable: 2")
	r.waitStatus("Halted")

	c.setDriverImage("driver:v2")
	r.waitUpgraded("node-01", "node-02", "node-02")
	assert.Equal(t, []string{"node-02", "node-02", "node-01"}, c.witnessReport().Started)
}

func TestAFailureReleasesDrainingNodesAndTheRunResumesWhenTheNodeRecovers(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	release := c.blockDrain("node-02")
	untouched := c.driverPod("node-02")
	c.setDriverImage("driver:crash")
	c.rollbook.start()
	r := c.applyDriverRollout("maxParallel: 2, maxUnavailable: 2")

	r.waitPhase("Halted", "MaxFailed")
	r.waitNode("node-02", "Pending", "")
	assert.False(t, c.waitStateLabel("node-02", "").Spec.Unschedulable)
	release()
	c.barrier()
	assert.Equal(t, "Pending", r.node("node-02").Phase)
	c.assertUntouched(*untouched)
	assert.Equal(t, 1, c.witnessReport().Cordons["node-02"], "it had been started")

	c.makeDriverReady("node-01", "driver:crash")
	r.waitNode("node-01", "Current", "")
	c.makeDriverReady("node-02", "driver:crash")
	r.waitUpgraded("node-01", "node-02")
}

func TestANewPodDeniedAtAdmissionIsReportedAndItsNodeKeepsItsSlot(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.refusePods("driver:v2", "this image is not signed")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 2")

	assert.Contains(t, r.waitNode("node-01", "Upgrading", "SuccessorRefused").Message, "this image is not signed")
	c.barrier()
	assert.Equal(t, "Pending", r.node("node-02").Phase)
	assert.Equal(t, []string{"node-01"}, c.witnessReport().Started)

	c.setDriverImage("driver:v3")
	r.waitUpgraded("node-01", "node-02")
}

// requestCPUs sets the CPU request in the template of gpu/driver.
func (c *cluster) requestCPUs(cpus string) {
	c.t.Helper()
	c.must(c.EditDaemonSet(c.ctx, gpu, driver, func(set *appsv1.DaemonSet) {
		set.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpus)}
	}))
}

func TestAnUnschedulableNewPodIsReported(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.requestCPUs("1000")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	r.waitNodeMessage("node-01", "Insufficient cpu")
	assert.True(t, c.node("node-01").Spec.Unschedulable)

	c.requestCPUs("1")
	r.waitComplete()
	c.waitUnmarked()
	assert.Equal(t, countsOf("node-01"), c.witnessReport().Cordons)
}

func TestMinReadyRestartsWhenReadinessFlaps(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("minReady: 1h")
	r.waitNode("node-01", "Verifying", "MinReady")

	pod := c.driverPod("node-01").Name
	c.must(c.SetPodState(c.ctx, gpu, pod, lab.PodState{}))
	r.waitNode("node-01", "Verifying", "PodNotReady")
	c.applyDriverRollout("minReady: 2s")
	r.waitStatus("Progressing")
	c.must(c.SetPodState(c.ctx, gpu, pod, lab.PodState{Ready: true}))
	r.waitUpgraded("node-01")

	// The release must come at least minReady after the pod turned Ready again. Neither a slow machine nor
	// Kubernetes rounding the pod's timestamp down can make this fail.
	ready := c.driverPod("node-01").Status.Conditions
	since := ready[slices.IndexFunc(ready, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })].LastTransitionTime
	changes := c.nodeAndPodWrites()
	assert.GreaterOrEqual(t, changes[len(changes)-1].Time.Sub(since.Time), 2*time.Second)
}

func TestAFailureOnAnUpgradedNodeHaltsTheRun(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	release := c.blockDrain("node-02")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Current", "")
	r.waitNode("node-02", "Draining", "")

	c.must(c.SetPodState(c.ctx, gpu, c.driverPod("node-01").Name, lab.PodState{Restarts: 5, Waiting: "CrashLoopBackOff"}))
	r.waitNode("node-01", "Failed", "CrashLoop")
	r.waitPhase("Halted", "MaxFailed")
	assert.False(t, c.waitStateLabel("node-02", "").Spec.Unschedulable)

	release()
	c.makeDriverReady("node-01", "driver:v2")
	r.waitUpgraded("node-01", "node-02")
}
