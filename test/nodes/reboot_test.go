//go:build nodes

package nodes_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReboot(t *testing.T) {
	c := newCluster(t, threeNodes).withGPUs()
	c.scenario("of every node with graceful shutdown on", func(c *cluster) { everyNodeReboots(c, 30*time.Second) })
	c.scenario("stops at a node whose agent does not come back", agentFailsAfterTheBoot)
	c.scenario("that fails says why", stepFails)
	c.scenario("moves rollbook if its volume fits another node", rollbookMoves)
}

// rebootPatch returns a merge patch for reboot.yaml that sets the version to round, selects the nodes, and adds
// more fields to the spec.
func rebootPatch(round, nodes, more string) string {
	return fmt.Sprintf(`{"spec": {%s "nodeVersion": {"version": %q},
		"nodeSelector": {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [%s]}]}}}`, more, round, nodes)
}

func everyNodeReboots(c *cluster, grace time.Duration) {
	c.setShutdownGrace(grace, c.Nodes...)
	c.startTrainers()
	boots, ownNode, module := c.boots(), c.rollbookNode(), c.runOn("w1", loadedModule)
	c.applyExample("reboot", "{}")
	c.mustRun("wait", "reboot")

	assert.Equal(c.t, forEveryNode(c, 1), c.bootsSince(boots))
	assert.Equal(c.t, ownNode, c.rollbookNode(), "rollbook went down with its node")
	c.assertDriverVersion(module)
	report := c.witnessReport()
	assert.Equal(c.t, []string{"cp1", "w1", ownNode}, report.Started)
	assert.Equal(c.t, 1, report.Peak["reboot"])
}

func agentFailsAfterTheBoot(c *cluster) {
	c.kubectl("apply", "--filename=test/nodes/testdata/agent.yaml")
	c.kubectl("rollout", "status", "daemonset/agent")
	c.runOnAll("touch /var/lib/agent/broken")
	boots := c.boots()
	c.applyExample("reboot", rebootPatch("round-2", `"w1", "w2"`, `"readyTimeout": "90s",`))
	c.mustExit(1, "wait", "reboot")

	assert.Contains(c.t, c.why("w1"), "default/agent-")
	assert.Equal(c.t, map[string]int{"w1": 1}, c.bootsSince(boots))
	assert.Equal(c.t, []string{"w1"}, c.cordoned())

	c.runOnAll("rm /var/lib/agent/broken")
	c.kubectl("delete", "pods", "--selector=app=agent", "--field-selector=spec.nodeName=w1")
	c.waitStatus("reboot", "Complete")
	assert.Equal(c.t, map[string]int{"w1": 1, "w2": 1}, c.bootsSince(boots))
	c.kubectl("delete", "daemonset/agent")
}

func stepFails(c *cluster) {
	boots := c.boots()
	c.runOn("w1", "rm /var/lib/rollbook-reboot; mkdir /var/lib/rollbook-reboot")
	c.applyExample("reboot", rebootPatch("round-3", `"w1"`, ""))
	c.mustExit(1, "wait", "reboot")

	failed := c.waitStatus("reboot", "Halted").Failed
	require.Len(c.t, failed, 1)
	assert.Equal(c.t, "StepFailed", failed[0].Reason)
	assert.Contains(c.t, c.why("w1"), "Is a directory", "the end of the step's log")
	assert.Empty(c.t, c.bootsSince(boots))

	c.runOn("w1", "rmdir /var/lib/rollbook-reboot")
	c.mustRun("retry", "reboot", "w1")
	c.waitStatus("reboot", "Complete")
	assert.Equal(c.t, map[string]int{"w1": 1}, c.bootsSince(boots))
	assert.Contains(c.t, c.kubectl("--namespace=rollbook", "get", "jobs", "--output=name"), "job.batch/", "the last Job is kept")
}

func rollbookMoves(c *cluster) {
	require.Equal(c.t, "w2", c.rollbookNode())
	c.must(c.SetJournalNodes(c.ctx(), "w1", "w2"))
	boots := c.boots()
	c.applyExample("reboot", rebootPatch("round-4", `"w2"`, ""))
	c.mustRun("wait", "reboot")

	assert.Equal(c.t, "w1", c.rollbookNode())
	assert.Equal(c.t, map[string]int{"w2": 1}, c.bootsSince(boots))
}
