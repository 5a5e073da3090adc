//go:build nodes

package nodes_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

func TestHold(t *testing.T) {
	c := newCluster(t, threeNodes).withGPUs()
	c.scenario("of a worker that is released while it is off", workerIsReleasedWhileOff)
	c.scenario("of a worker that is off already", deadWorkerIsHeld)
	c.scenario("of the node that runs rollbook", ownNodeIsHeld)
}

func workerIsReleasedWhileOff(c *cluster) {
	c.startTrainers()
	boots := c.boots()
	c.applyExample("maintenance", "{}")
	c.hold("w1")
	assert.Empty(c.t, c.trainersOn("w1"))
	assert.Equal(c.t, "free", c.runOn("w1", "flock --nonblock /run/gpu/module echo free"), "a process still uses the driver")

	c.must(c.Node("w1").CutPower())
	c.waitUnreachable("w1")
	c.waitWhy("w1", "NotReady", "maintenance: Held")
	c.hold("w1")

	assert.Contains(c.t, c.mustRun("release", "w1"), "It is NotReady")
	c.waitWhy("w1", "maintenance: Verifying", "NodeNotReady")
	assert.Equal(c.t, []string{"w1"}, c.cordoned())

	c.must(c.Node("w1").PowerOn(c.ctx()))
	c.release("w1")
	assert.Equal(c.t, "v1", c.runOn("w1", loadedModule), "the node was uncordoned before its driver was loaded")
	assert.Equal(c.t, map[string]int{"w1": 1}, c.bootsSince(boots))
	c.assertBackInService("w1")
}

func deadWorkerIsHeld(c *cluster) {
	c.startTrainers()
	c.applyExample("maintenance", "{}")
	trainer := c.trainersOn("w1")
	c.must(c.Node("w1").CutPower())
	c.waitUnreachable("w1")

	c.hold("w1")
	assert.NotEmpty(c.t, c.kubectl("get", trainer, "--output=jsonpath={.metadata.deletionTimestamp}"), "no kubelet is there to end the evicted pod")
	c.kubectl("rollout", "status", "deployment/trainer")

	c.must(c.Node("w1").PowerOn(c.ctx()))
	c.kubectl("wait", trainer, "--for=delete", "--timeout="+stepTimeout.String())
	c.waitWhy("w1", "w1: Ready, cordoned", "maintenance: Held")
	c.release("w1")
	c.assertBackInService("w1")
}

// ownNodeIsHeld shuts the node down cleanly, which ends its DaemonSet pods for good.
func ownNodeIsHeld(c *cluster) {
	require.Equal(c.t, "w2", c.rollbookNode())
	c.setShutdownGrace(30*time.Second, c.Node("w2"))
	c.startTrainers()
	c.applyExample("maintenance", "{}")
	assert.Contains(c.t, c.mustExit(1, "hold", "w2", "--reason=fan"), "rollbook/rollbook-0 cannot leave node w2")
	assert.NotContains(c.t, c.node("w2").Annotations, v1alpha1.Hold)

	c.must(c.SetJournalNodes(c.ctx(), "w1", "w2"))
	c.hold("w2")
	assert.Equal(c.t, "w1", c.rollbookNode())
	c.must(c.Node("w2").PowerOff(c.ctx()))
	c.must(c.Node("w2").WaitOff(c.ctx()))

	c.must(c.Node("w2").PowerOn(c.ctx()))
	c.release("w2")
	assert.Equal(c.t, "v1", c.runOn("w2", loadedModule), "the node was uncordoned before its driver was loaded")
	c.assertBackInService("w2")
}

func (c *cluster) hold(node string) {
	c.t.Helper()
	output := c.mustRun("hold", node, "--reason=fan", "--wait", "--timeout="+stepTimeout.String())
	c.t.Log(output)
	assert.Contains(c.t, output, "is safe to power off")
	assert.Equal(c.t, []string{node}, c.cordoned())
}

func (c *cluster) release(node string) {
	c.t.Helper()
	c.t.Log(c.mustRun("release", node, "--wait", "--timeout="+stepTimeout.String()))
	assert.Empty(c.t, c.cordoned())
}

func (c *cluster) trainersOn(node string) string {
	c.t.Helper()
	return c.kubectl("get", "pods", "--selector=app=trainer", "--field-selector=spec.nodeName="+node, "--output=name")
}

// waitWhy waits until what "rollbook why" says of the node has all the texts.
func (c *cluster) waitWhy(node string, texts ...string) {
	c.t.Helper()
	c.eventually(func(context.Context) error {
		why := c.why(node)
		present, _, _ := strings.Cut(why, "  TIME")
		for _, text := range texts {
			if !strings.Contains(present, text) {
				return fmt.Errorf("%q is not in:\n%s", text, why)
			}
		}
		return nil
	})
}

// assertBackInService checks that the node runs its DaemonSets' pods and takes a trainer again, and that no other node was touched.
func (c *cluster) assertBackInService(node string) {
	c.t.Helper()
	for daemonSet := range strings.FieldsSeq(c.kubectl("--namespace="+gpuNamespace, "get", "daemonsets", "--output=name")) {
		c.kubectl("--namespace="+gpuNamespace, "wait", daemonSet, fmt.Sprint("--for=jsonpath={.status.numberReady}=", len(c.Nodes)), "--timeout="+stepTimeout.String())
	}
	c.startTrainers()
	c.assertDriverVersion("v1")
	c.waitStatus("maintenance", "Complete")
	assert.Equal(c.t, map[string]int{node: 1}, c.witnessReport().Cordons)
}
