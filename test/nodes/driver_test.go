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

// TestMainJob is the part that CI runs.
func TestMainJob(t *testing.T) {
	c := newCluster(t, threeNodes).withGPUs()
	c.scenario("a driver rolls under a workload", driverRolls)
	c.scenario("every node reboots with graceful shutdown off", func(c *cluster) { everyNodeReboots(c, 0) })
}

func TestDriver(t *testing.T) {
	c := newCluster(t, threeNodes).withGPUs()
	c.scenario("that crashes costs one node", func(c *cluster) { badDriverCostsOneNode(c, "crash", "CrashLoop", "exit code 1") })
	c.scenario("that is missing costs one node", func(c *cluster) { badDriverCostsOneNode(c, "missing", "ImagePullFailed", "driver:missing") })
	c.scenario("stays halted while its canary is shut down", canaryShutsDown)
	c.scenario("is found in use without rollbook", driverIsFoundInUse)
}

func driverRolls(c *cluster) {
	c.startTrainers()
	c.applyExample("gpu-driver", "{}")
	c.succeeds("wait", "gpu-driver", "--image", c.setDriver("v2"))

	c.driverIs("v2")
	report := c.report()
	assert.Equal(c.t, each(c, 1), report.Deleted)
	assert.Len(c.t, report.Evicted, len(c.Nodes), "every node had a workload to evict")
	assert.Equal(c.t, 1, report.Peak["gpu-driver"])
}

// driverIsFoundInUse shows that driverIs can fail: it replaces a driver with no drain.
func driverIsFoundInUse(c *cluster) {
	c.startTrainers()
	before := c.on("w1", loadedModule)
	replaceWith := func(tag string) {
		c.setDriver(tag)
		c.kubectl("--namespace=gpu-operator", "delete", "pods", "--selector=app=nvidia-driver-daemonset", "--field-selector=spec.nodeName=w1")
	}
	replaceWith("v9")
	c.until(func(context.Context) error {
		if !strings.Contains(c.on("w1", driverFaults), "v9: the module is in use") {
			return errors.New("the driver has not complained")
		}
		return nil
	})
	assert.Equal(c.t, before, c.on("w1", loadedModule))

	replaceWith(before)
	c.on("w1", "rm /var/log/gpu/faults")
}

func badDriverCostsOneNode(c *cluster, tag, reason, says string) {
	before := c.on("w1", loadedModule)
	c.applyExample("gpu-driver", "{}")
	c.exits(1, "wait", "gpu-driver", "--image", c.setDriver(tag))

	failed := c.awaitStatus("gpu-driver", "Halted").Failed
	require.Len(c.t, failed, 1)
	node := failed[0].Name
	assert.Equal(c.t, reason, failed[0].Reason)
	assert.Equal(c.t, []string{node}, c.cordoned())
	assert.Contains(c.t, c.succeeds("why", node), says)

	c.succeeds("rollback", "gpu-driver")
	c.succeeds("wait", "gpu-driver")
	c.driverIs(before)
	assert.Equal(c.t, map[string]int{node: 2}, c.report().Deleted, "the good driver and then the bad one, on one node")
}

func canaryShutsDown(c *cluster) {
	canary := c.Node("w1")
	c.setShutdownGrace(30*time.Second, canary)
	// A limit that lets the others go, so that only the halt holds them.
	c.applyExample("gpu-driver", `{"spec": {"maxUnavailable": 3, "waves": [
		{"name": "canary", "soak": "1h", "nodeSelector": {"matchLabels": {"kubernetes.io/hostname": "w1"}}}]}}`)
	c.setDriver("v3")
	c.awaitStatus("gpu-driver", "Soaking")

	c.must(canary.PowerOff(c.ctx()))
	c.must(canary.AwaitOff(c.ctx()))
	c.awaitStatus("gpu-driver", "SoakFailed")
	c.awaitUnreachable("w1")
	assert.EqualValues(c.t, len(c.Nodes), c.awaitStatus("gpu-driver", "SoakFailed").Nodes, "a node that is down stays in the counts")

	c.must(canary.PowerOn(c.ctx()))
	c.awaitStatus("gpu-driver", "Soaking")
	assert.Equal(c.t, []string{"w1"}, c.report().Started)
	c.kubectl("patch", "noderollout/gpu-driver", "--type=merge", `--patch={"spec": {"waves": null}}`)
	c.succeeds("wait", "gpu-driver")
	c.driverIs("v3")
}
