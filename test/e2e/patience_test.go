package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
)

func TestEachFullNodeIsTriedOnceAndANewNodeEndsTheStall(t *testing.T) {
	c := newCluster(t)
	c.addDriverWithGPUs(3, 2)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", Replicas: 6, GPUs: 1})
	c.setPDBAndWait(lab.PDB{Namespace: apps, App: "web", MaxUnavailable: "1"}, 1)
	c.setDriverImage("driver:v2")
	plan := c.runPlan(rolloutYAML(driver, driverSpec("")), 0)
	require.Equal(t, []string{"Warns NoRoom node-01 node-02 node-03"}, plan.findings())
	assert.Contains(t, plan.Findings[0].Message, "budget web would not let the drain finish")

	// The timeout cannot be shortened later, because an edit of the spec has every node tried again.
	c.rollbook.start()
	r := c.applyDriverRollout("drain: {timeout: 6s}")
	for _, node := range nodeNames(3) {
		assert.Regexp(t, `pod apps/web-\S+, which cannot be scheduled.*Insufficient nvidia.com/gpu`, r.waitNode(node, "Pending", "DrainTimeout").Message)
	}
	r.waitPhase("Stalled", "NodesBlocked")
	// With all its replicas back, the PDB is open again. That is no reason for another try.
	c.setPDBAndWait(lab.PDB{Namespace: apps, App: "web", MaxUnavailable: "1"}, 1)
	c.barrier()
	assert.Regexp(t, `pod apps/web-\S+, which cannot be scheduled`, c.status())
	assert.Equal(t, countsOf(nodeNames(3)...), c.witnessReport().Cordons)
	assert.Len(t, c.evictedPods(), 3)

	c.addSpareNode()
	c.waitStarts(4)
	c.applyDriverRollout("")
	r.waitUpgraded(nodeNames(3)...)
	assert.Equal(t, 5, c.fewestReady("web", 6))
}

func TestAPersonsPDBThatAllowsNothingKeepsItsNodeInServiceWithAllItsPods(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "db", NodeSelector: pinnedTo("node-01")})
	c.addDeployment(lab.Workload{Namespace: apps, Name: "neighbour", NodeSelector: pinnedTo("node-01")})
	c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: "db", MaxUnavailable: "0"}))
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	r.waitNode("node-02", "Current", "")
	r.waitPhase("Stalled", "NodesBlocked")
	assert.Contains(t, r.waitNode("node-01", "Pending", "DisruptionBudget").Message, "apps/"+c.onlyPod("db").Name)
	assert.Contains(t, c.why("node-01"), "kubectl -n apps describe pdb db")
	c.barrier()
	assert.Equal(t, countsOf("node-02"), c.witnessReport().Cordons)
	assert.Empty(t, c.requests(lab.Request.Evicts))

	c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: "db", MaxUnavailable: "1"}))
	r.waitUpgraded("node-01", "node-02")
}

func TestANodeIsDrainedForAnOperatorThatOpensItsPDBOnlyThen(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.addPodWithBlockingPDB("storage", "node-01")
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("node-01")})
	neighbour := c.onlyPod("web")
	// This PDB has no owner. It counts as an operator's because its pod belongs to no Deployment or StatefulSet.
	c.addJob(lab.Workload{Namespace: apps, Name: "db", NodeSelector: pinnedTo("node-02")})
	c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: "db", MinAvailable: "1"}))
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout(looseLimits)

	c.waitPodGone(neighbour)
	for node, app := range map[string]string{"node-01": "storage", "node-02": "db"} {
		assert.Contains(t, r.waitNode(node, "Draining", "DisruptionBudget").Message, "budget "+app)
		assert.True(t, c.node(node).Spec.Unschedulable)
		c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: app, MinAvailable: "0"}))
	}
	r.waitUpgraded("node-01", "node-02")
	assert.Equal(t, countsOf("node-01", "node-02"), c.witnessReport().Cordons)
}

func TestNodesThatNeedTheSamePDBWaitForItInService(t *testing.T) {
	c := newCluster(t)
	c.addWebOnEachNode(3)
	c.setPDBAndWait(lab.PDB{Namespace: apps, App: "web", MaxUnavailable: "1"}, 1)
	c.setDriverImage("driver:v2")
	c.addSpareNode()
	c.rollbook.start()
	r := c.applyDriverRollout(looseLimits)

	for started := 1; started < 3; started++ {
		replacement := c.waitPendingReplica()
		assert.Contains(t, r.waitPhase("Waiting", "AwaitingBudget").Message, "budget web has no room")
		c.barrier()
		require.Len(t, c.witnessReport().Cordons, started)
		c.makeReplicaReady(replacement)
	}
	r.waitUpgraded(nodeNames(3)...)
	assert.Equal(t, 2, c.fewestReady("web", 3))
}

func TestANodeWhoseClaimIsRefusedIsSetAsideUntilItWouldPass(t *testing.T) {
	const answer = "this node is frozen"
	c := newCluster(t)
	c.addDriver(2)
	allow := c.refuseCordon("node-01", answer)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	r.waitNode("node-02", "Current", "")
	assert.Contains(t, r.waitNode("node-01", "Pending", "ClaimRefused").Message, answer)
	assert.Contains(t, r.waitPhase("Stalled", "NodesBlocked").Message, "node-01")
	assert.Contains(t, c.why("node-01"), answer)

	allow()
	r.waitUpgraded("node-01", "node-02")
}
