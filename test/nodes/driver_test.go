//go:build nodes

package nodes_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestSmoke is the only test on real nodes that CI runs.
func TestSmoke(t *testing.T) {
	c := newCluster(t, threeNodes).withGPUs()
	c.scenario("a driver rolls under a workload", driverRolls)
	c.scenario("private images are pulled before the cordon", privateImagesArePulledFirst)
	c.scenario("every node reboots with graceful shutdown off", func(c *cluster) { everyNodeReboots(c, 0) })
}

func TestDriver(t *testing.T) {
	c := newCluster(t, threeNodes).withGPUs()
	c.scenario("that crashes fails only one node", func(c *cluster) { badDriverFailsOneNode(c, "crash", "CrashLoop", "exit code 1") })
	c.scenario("that is missing fails only one node", func(c *cluster) { badDriverFailsOneNode(c, "missing", "ImagePullFailed", "driver:missing") })
	c.scenario("stays halted while its canary is shut down", canaryShutsDown)
	c.scenario("gets a summary of each run", runsGetSummaries)
	c.scenario("keeps its audit and impact after retention", summariesOutlastTheEvents)
	c.scenario("is found in use without rollbook", driverIsFoundInUse)
}

func driverRolls(c *cluster) {
	c.startTrainers()
	c.applyExample("gpu-driver", "{}")
	c.mustRun("wait", "gpu-driver", "--image", c.setDriverImage("v2"))

	c.assertDriverVersion("v2")
	report := c.witnessReport()
	assert.Equal(c.t, forEveryNode(c, 1), report.Deleted)
	assert.Len(c.t, report.Evicted, len(c.Nodes), "every node had a workload to evict")
	assert.Equal(c.t, 1, report.Peak["gpu-driver"])
}

// driverIsFoundInUse shows that assertDriverVersion can fail: it replaces a driver without draining the node.
func driverIsFoundInUse(c *cluster) {
	c.startTrainers()
	before := c.runOn("w1", loadedModule)
	replaceWith := func(tag string) {
		c.setDriverImage(tag)
		c.kubectl("--namespace=gpu-operator", "delete", "pods", "--selector=app=nvidia-driver-daemonset", "--field-selector=spec.nodeName=w1")
	}
	replaceWith("v9")
	c.eventually(func(context.Context) error {
		if !strings.Contains(c.runOn("w1", driverFaults), "v9: the module is in use") {
			return errors.New("the driver has not complained")
		}
		return nil
	})
	assert.Equal(c.t, before, c.runOn("w1", loadedModule))

	replaceWith(before)
	c.runOn("w1", "rm /var/log/gpu/faults")
}

func badDriverFailsOneNode(c *cluster, tag, reason, wantInWhy string) {
	before := c.runOn("w1", loadedModule)
	// With prepare, a missing image would not get as far as failing a node.
	c.applyExample("gpu-driver", `{"spec": {"prepare": null}}`)
	c.mustExit(1, "wait", "gpu-driver", "--image", c.setDriverImage(tag))

	failed := c.waitStatus("gpu-driver", "Halted").Failed
	require.Len(c.t, failed, 1)
	node := failed[0].Name
	assert.Equal(c.t, reason, failed[0].Reason)
	assert.Equal(c.t, []string{node}, c.cordoned())
	assert.Contains(c.t, c.why(node), wantInWhy)

	c.mustRun("rollback", "gpu-driver", "--reason", "driver:"+tag+" does not start")
	c.mustRun("wait", "gpu-driver")
	c.assertDriverVersion(before)
	assert.Equal(c.t, map[string]int{node: 2}, c.witnessReport().Deleted, "the good driver and then the bad one, on one node")
}

func canaryShutsDown(c *cluster) {
	canary := c.Node("w1")
	c.setShutdownGrace(30*time.Second, canary)
	// maxUnavailable would allow the other nodes to start, so only the halt keeps them waiting.
	c.applyExample("gpu-driver", `{"spec": {"maxUnavailable": 3, "waves": [
		{"name": "canary", "soak": "1h", "nodeSelector": {"matchLabels": {"kubernetes.io/hostname": "w1"}}}]}}`)
	c.setDriverImage("v3")
	c.waitStatus("gpu-driver", "Soaking")

	c.must(canary.PowerOff(c.ctx()))
	c.must(canary.WaitOff(c.ctx()))
	c.waitStatus("gpu-driver", "SoakFailed")
	c.waitUnreachable("w1")
	assert.EqualValues(c.t, len(c.Nodes), c.waitStatus("gpu-driver", "SoakFailed").Nodes, "a node that is down stays in the counts")

	c.must(canary.PowerOn(c.ctx()))
	c.waitStatus("gpu-driver", "Soaking")
	assert.Equal(c.t, []string{"w1"}, c.witnessReport().Started)
	c.kubectl("patch", "noderollout/gpu-driver", "--type=merge", `--patch={"spec": {"waves": null}}`)
	c.mustRun("wait", "gpu-driver")
	c.assertDriverVersion("v3")
}
