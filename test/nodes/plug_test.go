//go:build nodes

package nodes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlug(t *testing.T) {
	c := newCluster(t, threeNodes).withGPUs()
	c.scenario("of a node in its drain", func(c *cluster) { plugIsPulled(c, "w1", "v2") })
	c.scenario("of the node that runs rollbook", func(c *cluster) { plugIsPulled(c, c.rollbookNode(), "v3") })
}

// plugIsPulled cuts a node's power while w1 is being drained, until Kubernetes has missed the node.
func plugIsPulled(c *cluster, name, tag string) {
	c.startTrainers()
	// The finalizer keeps the drain from ending before the plug is out.
	trainer := c.kubectl("get", "pods", "--selector=app=trainer", "--field-selector=spec.nodeName=w1", "--output=name")
	c.kubectl("patch", trainer, `--patch={"metadata": {"finalizers": ["example.com/hold"]}}`)
	c.applyExample("gpu-driver", "{}")
	image := c.setDriver(tag)
	c.kubectl("wait", trainer, "--for=jsonpath={.metadata.deletionTimestamp}", "--timeout="+stepTimeout.String())

	c.must(c.Node(name).PullPlug())
	c.awaitUnreachable(name)
	assert.Equal(c.t, []string{"w1"}, c.cordoned())
	assert.Zero(c.t, c.report().Deleted["w1"], "the drain is not over")

	c.kubectl("patch", trainer, `--patch={"metadata": {"finalizers": null}}`)
	c.must(c.Node(name).PowerOn(c.ctx()))
	c.succeeds("wait", "gpu-driver", "--image", image)
	c.driverIs(tag)
	report := c.report()
	assert.Equal(c.t, each(c, 1), report.Deleted)
	assert.Equal(c.t, 1, report.Peak["gpu-driver"])
}
