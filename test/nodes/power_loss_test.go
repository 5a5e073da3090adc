//go:build nodes

package nodes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPowerLoss(t *testing.T) {
	c := newCluster(t, threeNodes).withGPUs()
	c.scenario("of a node that is draining", func(c *cluster) { powerIsCut(c, "w1", "v2") })
	c.scenario("of the node that runs rollbook", func(c *cluster) { powerIsCut(c, c.rollbookNode(), "v3") })
}

// powerIsCut cuts a node's power while w1 is being drained, and restores it once Kubernetes reports
// the node unreachable.
func powerIsCut(c *cluster, name, tag string) {
	c.startTrainers()
	// The finalizer keeps the drain from finishing before the power is cut.
	trainer := c.kubectl("get", "pods", "--selector=app=trainer", "--field-selector=spec.nodeName=w1", "--output=name")
	c.kubectl("patch", trainer, `--patch={"metadata": {"finalizers": ["example.com/hold"]}}`)
	c.applyExample("gpu-driver", "{}")
	image := c.setDriverImage(tag)
	c.kubectl("wait", trainer, "--for=jsonpath={.metadata.deletionTimestamp}", "--timeout="+stepTimeout.String())

	c.must(c.Node(name).CutPower())
	c.waitUnreachable(name)
	assert.Equal(c.t, []string{"w1"}, c.cordoned())
	assert.Zero(c.t, c.witnessReport().Deleted["w1"], "the drain is not over")

	c.kubectl("patch", trainer, `--patch={"metadata": {"finalizers": null}}`)
	c.must(c.Node(name).PowerOn(c.ctx()))
	c.mustRun("wait", "gpu-driver", "--image", image)
	c.assertDriverVersion(tag)
	report := c.witnessReport()
	assert.Equal(c.t, forEveryNode(c, 1), report.Deleted)
	assert.Equal(c.t, 1, report.Peak["gpu-driver"])
}
