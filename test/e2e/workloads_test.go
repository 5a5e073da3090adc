package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestTwoOfThreeSlowReplicasAreReadyAtAllTimes(t *testing.T) {
	c := newCluster(t)
	c.addDriverWithGPUs(3, 1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", Replicas: 3, GPUs: 1, StartDelay: time.Second})
	c.setDriverImage("driver:v2")
	c.addSpareNode()
	c.rollbook.start()

	c.applyDriverRollout(looseLimits).waitUpgraded(nodeNames(3)...)
	assert.Equal(t, 2, c.fewestReady("web", 3))
	assert.Len(t, c.evictedPods(), 3)
	c.must(c.WaitReady(c.ctx, apps, "web", 3))
	c.assertImpactIsWhatTheWitnessSaw()
	assert.Regexp(t, `rollbook evicted it from node-0., in run 1 of driver\.(?s:.*)was Ready on `, c.why("pod/"+apps+"/"+c.evictedPods()[0]))
}

func TestAReplicaThatCanOnlyReturnToItsOwnNodeDoesSoBeforeTheNextStarts(t *testing.T) {
	c := newCluster(t)
	c.addDriverWithGPUs(2, 1)
	c.must(c.AddStatefulSet(c.ctx, lab.Workload{Namespace: apps, Name: "db", Replicas: 2, GPUs: 1}))
	c.must(c.WaitReady(c.ctx, apps, "db", 2))
	evicted := c.podOf(apps, "db", "node-01")
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout(looseLimits)

	r.waitNodeMessage("node-02", "pod apps/"+evicted.Name+" cannot be scheduled")
	assert.Equal(t, "WorkloadLimit", r.node("node-02").Reason)
	assert.Equal(t, countsOf("node-01"), c.witnessReport().Cordons)

	c.makeDriverReady("node-01", stuckImage)
	c.makeDriverReady("node-02", stuckImage)
	r.waitUpgraded("node-01", "node-02")
	assert.Equal(t, 1, c.fewestReady("db", 2))
}

// newClusterWithAReplicaOut upgrades node-01 of two. Its replica of web is then not back, which holds node-02.
func newClusterWithAReplicaOut(t *testing.T) (*cluster, rollout) {
	t.Helper()
	c := newCluster(t)
	c.addWebOnEachNode(2)
	c.setDriverImage("driver:v2")
	c.addSpareNode()
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Current", "")
	r.waitPhase("Waiting", "WorkloadLimit")
	return c, r
}

func TestAReplicaThatCrashesAfterItsEvictionHoldsTheOthersAndIsNamed(t *testing.T) {
	c, r := newClusterWithAReplicaOut(t)
	crashing, serving := c.waitPendingReplica(), c.podOf(apps, "web", "node-02")
	c.must(c.SetPodState(c.ctx, apps, crashing.Name, lab.PodState{Restarts: 3, Waiting: "CrashLoopBackOff"}))
	c.rollbook.restart()

	c.applyDriverRollout("drain: {timeout: 1s}")
	assert.Contains(t, r.waitPhase("Stalled", "ReplicasNotBack").Message, "pod apps/"+crashing.Name+" is not Ready")
	assert.Contains(t, c.why("node-02"), "kubectl -n apps describe pod "+crashing.Name)
	assert.Equal(t, countsOf("node-01"), c.witnessReport().Cordons)
	c.assertUntouched(serving)

	c.applyDriverRollout("")
	c.makeReplicaReady(crashing)
	r.waitUpgraded("node-01", "node-02")
}

func TestAWorkloadThatWasUnhealthyBeforeHoldsNothingUp(t *testing.T) {
	c := newCluster(t)
	c.addWebOnEachNode(3)
	for _, node := range nodeNames(2) {
		c.must(c.SetPodState(c.ctx, apps, c.podOf(apps, "web", node).Name, lab.PodState{Waiting: "CrashLoopBackOff"}))
	}
	c.setDriverImage("driver:v2")
	c.addSpareNode()
	c.rollbook.start()

	c.applyDriverRollout("").waitUpgraded(nodeNames(3)...)
}

func TestAWorkloadThatIsRedeployedHoldsNothingUp(t *testing.T) {
	c, r := newClusterWithAReplicaOut(t)

	c.must(c.EditDeployment(c.ctx, apps, "web", func(d *appsv1.Deployment) {
		// Without the lab's annotation, the new pods become Ready by themselves.
		d.Spec.Template.Annotations, d.Spec.Template.Spec.Containers[0].Image = nil, "web:v2"
	}))
	r.waitUpgraded("node-01", "node-02")
}
