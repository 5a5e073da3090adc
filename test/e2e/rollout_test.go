package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
)

func TestTheSmallestRolloutFollowsEachChangeOfTheTemplate(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	assert.Zero(t, r.waitComplete().Run, "nothing is outdated yet")

	for i, image := range []string{"driver:v2", "driver:v3"} {
		c.setDriverImage(image)
		done := r.waitComplete()
		assert.Equal(t, i+1, done.Run)
		assert.Equal(t, 2, done.Counts["Current"])
		assert.Equal(t, image, c.driverPod("node-01").Spec.Containers[0].Image)
	}
	r.waitUpgraded("node-01", "node-01", "node-02", "node-02")
}

func TestTwelveNodesRollWithinTheirLimitsAndAnAdministratorsCordonIsKept(t *testing.T) {
	c := newCluster(t)
	c.addDriver(12)
	c.must(c.Cordon(c.ctx, "node-07"))
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", Replicas: 12})
	c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: "web", MaxUnavailable: "2"}))
	c.rollbook.start()
	const limits = "maxParallel: 3, maxUnavailable: 50%"
	r := c.applyDriverRollout(limits)
	c.setDriverImage("driver:v2")

	r.waitUpgraded(slices.DeleteFunc(nodeNames(12), func(name string) bool { return name == "node-07" })...)
	assert.Contains(t, r.waitComplete().Message, "node-07", "Complete names the node that was left out")
	r.waitNode("node-07", "Deferred", "Cordoned")

	c.applyDriverRollout(limits + ", cordonedNodes: Upgrade")
	r.waitNode("node-07", "Current", "")
	r.waitUpgraded(nodeNames(12)...)

	report := c.witnessReport()
	assert.Equal(t, 3, report.Peak[driver])
	assert.NotEmpty(t, report.Evicted)
	assert.Len(t, report.Deletions, 12)
	for pod, deletions := range report.Deletions {
		assert.Equal(t, 1, deletions, "the requests that deleted %s", pod)
	}
	assert.NotContains(t, report.Cordons, "node-07")
	assert.True(t, c.node("node-07").Spec.Unschedulable, "the administrator's cordon stays")
	c.must(c.WaitReady(c.ctx, apps, "web", 12))
}

func TestTheJournalAloneGivesTheStatusOfAKilledController(t *testing.T) {
	c := newCluster(t)
	c.addDriver(5)
	c.must(c.Cordon(c.ctx, "node-05"))
	c.blockDrain("node-02")
	c.blockDrain("node-03")
	c.blockDrain("node-04")
	c.rollbook.start()
	c.setDriverImage("driver:v2")
	r := c.applyDriverRollout("maxParallel: 2, maxUnavailable: 100%")
	r.waitNode("node-01", "Current", "")
	r.waitNode("node-02", "Draining", "")
	r.waitNode("node-03", "Draining", "")

	live, err := c.rollbook.api.Rollouts(c.ctx)
	c.must(err)
	printed := c.cli("status", "--server", c.rollbook.server, "-o", "json")
	c.rollbook.Kill()
	offline := c.cli("status", "--journal", c.rollbook.journal, "-o", "json")

	require.Len(t, live.Items, 1)
	assert.Len(t, live.Items[0].InFlight, 2)
	assert.Equal(t, live.Items, rolloutsIn(t, printed))
	assert.Equal(t, live.Items, rolloutsIn(t, offline))
}

func rolloutsIn(t *testing.T, status lab.Result) []client.Rollout {
	t.Helper()
	require.Zero(t, status.Code, status.Stderr)
	var list client.List[client.Rollout]
	require.NoError(t, json.Unmarshal([]byte(status.Stdout), &list))
	return list.Items
}
