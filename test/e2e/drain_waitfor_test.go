package e2e

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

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

func TestAPodThatTakesANodeJustAsItIsClaimedKeepsItAndTheCanaryIsAnother(t *testing.T) {
	c := newClusterWithWitness(t, longLag)
	c.addDriver(2)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("node-02")})
	c.setDriverImage("driver:v2")
	proxy := c.useProxy()
	c.rollbook.start()
	// No node is tainted during the first wave, so the first patch is the claim.
	waitArrived, deliver := c.blockFirstRequest(proxy, patchesNode)
	r := c.applyDriverRollout("waitFor: {podSelector: {matchLabels: {app: training}}, cordon: false}, waves: [{name: canary, size: 1}]")

	waitArrived()
	c.addJob(lab.Workload{Namespace: apps, Name: "training", NodeSelector: pinnedTo("node-01")})
	training := c.onlyPod("training")
	deliver()

	r.waitNode("node-02", "Current", "")
	assert.Contains(t, r.waitNode("node-01", "Pending", "WaitingForPods").Message, training.Name)
	assert.False(t, c.node("node-01").Spec.Unschedulable)
	c.assertUntouched(training)

	c.must(c.SetPodState(c.ctx, apps, training.Name, lab.PodState{Succeeded: true}))
	r.waitUpgraded("node-01", "node-02")
}

func TestWaitForFindsAnAnnotationThatIsNamedLaterAndNoOtherIsJournalled(t *testing.T) {
	const busy, private = "example.com/busy", "example.com/private"
	c := newCluster(t)
	c.addDriver(2)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "worker", NodeSelector: pinnedTo("node-01"), Edit: annotated(busy, "yes")})
	c.addDeployment(lab.Workload{Namespace: apps, Name: "idler", NodeSelector: pinnedTo("node-02"), Edit: annotated(busy, "no")})
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("node-02"), Edit: annotated(private, "hunter2")})
	worker := c.onlyPod("worker")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	journalled := func(text string) bool {
		return slices.ContainsFunc(c.journalEvents(""), func(e journalEvent) bool { return bytes.Contains(e.data, []byte(text)) })
	}
	c.barrier()
	assert.True(t, journalled(worker.Name))
	assert.False(t, journalled(busy))

	r := c.applyDriverRollout("waitFor: {annotations: {" + busy + ": 'yes'}}")
	assert.Contains(t, r.waitNode("node-01", "Waiting", "WaitingForPods").Message, "apps/"+worker.Name)
	assert.Equal(t, []string{"node-02", "node-01"}, c.witnessReport().Started, "though node-02 has more to evict")
	c.rollbook.restart()
	c.barrier()
	c.assertUntouched(worker)

	c.must(c.EditPod(c.ctx, apps, worker.Name, func(pod *corev1.Pod) { delete(pod.Annotations, busy) }))
	r.waitUpgraded("node-01", "node-02")
	assert.Contains(t, c.evictedPods(), worker.Name)
	assert.False(t, journalled(private) || journalled("hunter2"))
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
