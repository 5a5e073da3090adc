//go:build nodes

package nodes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlug(t *testing.T) {
	c := newCluster(t, threeNodes).withGPUs()
	c.scenario("of a node in its drain", func(c *cluster) { plugIsPulled(c, "w1", "v2") })
	c.scenario("of the node that runs rollbook", func(c *cluster) { plugIsPulled(c, c.home(), "v3") })
}

// plugIsPulled cuts a node's power while w1 is being drained, until Kubernetes has missed the node.
func plugIsPulled(c *cluster, name, tag string) {
	c.startTrainers()
	c.applyExample("gpu-driver", "{}")
	image := c.setDriver(tag)
	c.awaitEviction("w1")

	c.must(c.Node(name).PullPlug())
	c.awaitMissed(name)
	assert.Equal(c.t, []string{"w1"}, c.cordoned())
	assert.Zero(c.t, c.report().Deleted["w1"], "nobody could confirm the drain")

	c.must(c.Node(name).PowerOn(c.ctx()))
	c.succeeds("wait", "gpu-driver", "--image", image)
	c.driverIs(tag)
	report := c.report()
	assert.Equal(c.t, each(c, 1), report.Deleted)
	assert.Equal(c.t, 1, report.Peak["gpu-driver"])
}
