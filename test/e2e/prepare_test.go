package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// newPullingCluster returns a cluster with gpu/driver and a running controller, which may create pull pods there.
func newPullingCluster(t *testing.T, nodes int) *cluster {
	t.Helper()
	c := newCluster(t)
	c.addDriver(nodes)
	c.must(c.AllowPullPods(c.ctx, gpu))
	c.rollbook.start()
	return c
}

func TestAMistypedTagCordonsNothingAndAGoodTagGoesOnUnaided(t *testing.T) {
	c := newPullingCluster(t, 4)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	c.setDriverImage(stuckImage)
	r := c.applyDriverRollout(pullImages)

	const registrysAnswer = stuckImage + ": not found"
	r.waitPhase("Stalled", "PrepareFailed")
	pulls := c.waitPullPods(3, stuckImage)
	c.barrier()
	assert.Contains(t, r.waitStatus("Stalled").Message, registrysAnswer)
	assert.Contains(t, c.status(), registrysAnswer)
	assert.Contains(t, c.why(pulls[0].Spec.NodeName), registrysAnswer)
	assert.Len(t, c.pullPodsSoFar(), 3, "the fourth node is not tried")
	assert.Empty(t, c.witnessReport().Cordons)
	assert.Empty(t, c.requests(lab.Request.Evicts))

	c.setDriverImage("driver:v2")
	r.waitUpgraded(nodeNames(4)...)
	c.waitNoPullPods()
}

func TestAPullPodHasEachImageAndThePullSecretsAndTheCordonWaitsForIt(t *testing.T) {
	c := newPullingCluster(t, 1)
	image, secrets := lab.SlowImage("private.example/driver:v2", forever), []corev1.LocalObjectReference{{Name: "registry"}}
	c.must(c.EditDaemonSet(c.ctx, gpu, driver, func(set *appsv1.DaemonSet) {
		spec := &set.Spec.Template.Spec
		spec.InitContainers = []corev1.Container{{Name: "unload", Image: "manager:v2", Command: []string{"unload-driver"}}}
		spec.Containers = []corev1.Container{{Name: "main", Image: image}, {Name: "sidecar", Image: image}}
		spec.ImagePullSecrets = secrets
	}))
	r := c.applyDriverRollout(pullImages)

	r.waitNode("node-01", "Pending", "Preparing")
	pod := c.waitPullPods(1, "manager:v2")[0]
	assert.Equal(t, gpu, pod.Namespace)
	assert.Equal(t, secrets, pod.Spec.ImagePullSecrets)
	assert.Empty(t, pod.Spec.InitContainers, "one that cannot start would keep the other images from being pulled")
	for _, container := range pod.Spec.Containers {
		assert.Equal(t, []string{lab.PullCommand}, container.Command)
	}
	c.rollbook.restart()
	c.barrier()
	c.assertUntouched(pod)
	assert.Empty(t, c.witnessReport().Cordons)

	c.must(c.FinishPull(c.ctx, gpu, pod.Name))
	r.waitUpgraded("node-01")
	c.waitNoPullPods()
	assert.Equal(t, map[string][]string{"node-01": {"manager:v2", image}}, c.pulledImages())
}

func TestANodeThatCannotPullIsNamedAndRejoinsOnceItCan(t *testing.T) {
	c := newPullingCluster(t, 3)
	image := lab.ImageMissingOn("driver:v2", "node-01")
	c.setDriverImage(image)
	r := c.applyDriverRollout(pullImages)

	r.waitNode("node-02", "Current", "")
	r.waitNode("node-03", "Current", "")
	assert.Contains(t, r.waitPhase("Stalled", "PrepareFailed").Message, "node-01")
	assert.Contains(t, c.why("node-01"), image+": not found")
	assert.Equal(t, countsOf("node-02", "node-03"), c.witnessReport().Cordons)

	c.must(c.FinishPull(c.ctx, gpu, c.waitPullPods(1, image)[0].Name))
	r.waitUpgraded(nodeNames(3)...)
}

func TestNoPullPodIsLeftWhenTheTargetChangesOrTheRolloutIsDeleted(t *testing.T) {
	c := newPullingCluster(t, 2)
	r := c.applyDriverRollout(pullImages)
	pullSlowly := func(image string) {
		c.setDriverImage(lab.SlowImage(image, forever))
		c.waitPullPods(2, lab.SlowImage(image, forever))
	}

	pullSlowly("driver:v2")
	pullSlowly("driver:v3")
	c.setDriverImage("driver:v1")
	r.waitComplete()
	c.waitNoPullPods()

	pullSlowly("driver:v4")
	r.remove()
	r.waitRemoved()
	c.waitNoPullPods()
	assert.Empty(t, c.witnessReport().Cordons)
}

func TestWithoutTheRightToCreatePullPodsTheRolloutStallsAndGoesOnOnceItIsGranted(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout(pullImages)

	const fix = "Add gpu to the chart's value prepare.namespaces"
	r.waitPhase("Stalled", "PrepareRefused")
	assert.Contains(t, r.waitStatus("Stalled").Message, fix)
	assert.Contains(t, c.why("node-01"), fix)
	assert.Empty(t, c.witnessReport().Cordons)

	c.must(c.AllowPullPods(c.ctx, gpu))
	r.waitUpgraded("node-01")
}

func TestANodeWhosePrepareJobFailsStaysInServiceUntilRetry(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage("driver:v2")
	c.rollbook.flags = []string{"--namespace", ownNamespace}
	c.rollbook.start()
	r := c.applyDriverRollout("prepare: {job: {spec: {containers: [{name: warm, image: warm}]}}}")
	jobs := jobRunner{c}

	jobs.waitStepRequested("node-01")
	jobs.waitStepRequested("node-02")
	assert.Empty(t, c.witnessReport().Cordons)
	jobs.fail("node-01")
	jobs.succeed("node-02")
	r.waitNode("node-02", "Current", "")
	r.waitStatusReason("Stalled", "PrepareFailed")
	assert.Contains(t, c.why("node-01"), "rollbook retry")
	c.barrier()
	require.Len(t, jobs.startedSteps(), 2, "the Job is not run again unasked")
	assert.Equal(t, countsOf("node-02"), c.witnessReport().Cordons)

	r.control("retry")
	assert.NotContains(t, c.node("node-01").Annotations, v1alpha1.UpgradeRequested, "a request would drain the node even if the target were put back")
	jobs.succeed("node-01")
	r.waitUpgraded("node-01", "node-02")
	assert.ElementsMatch(t, []string{"node-01", "node-01", "node-02"}, jobs.startedSteps())
}
