package e2e

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestWhenDrainedReplacesPodsOnlyAfterAnotherToolDrainsTheNode(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: "holder"}, 2)
	for _, node := range nodeNames(2) {
		c.addDeployment(lab.Workload{Namespace: apps, Name: "web-on-" + node, NodeSelector: pinnedTo(node)})
	}
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	// Only the second group is outdated. drain.timeout is 1ms, to show that it does not apply in this mode.
	r := c.applyRollout("holders", `{mode: WhenDrained, drain: {timeout: 1ms},
		daemonSets: [{namespace: gpu, names: [holder]}, {namespace: gpu, names: [driver]}]}`)

	r.waitPhase("Waiting", "NotDrained")
	c.barrier()
	assert.Contains(t, r.waitNode("node-01", "Pending", "NotDrained").Message, c.onlyPod("web-on-node-01").Name)
	assert.Empty(t, c.nodeAndPodWrites())

	r = c.applyRollout("holders", "{mode: WhenDrained, daemonSets: [{namespace: gpu, names: [holder]}, {namespace: gpu, names: [driver]}]}")
	c.kubectlDrain("node-01")
	r.waitNode("node-01", "Current", "")
	r.waitPhase("Waiting", "NotDrained")
	assert.Equal(t, map[string]int{"node-01": 2}, c.witnessReport().Deleted)

	// The cordon on node-01 uses up maxUnavailable, but a node that is already drained is upgraded regardless.
	c.runSuggestedCommand(r.node("node-02").Message)
	r.waitUpgraded("node-01", "node-01", "node-02", "node-02")
	assert.Empty(t, c.witnessReport().Cordons)
	assert.Empty(t, c.witnessReport().Evicted)
	for _, node := range nodeNames(2) {
		assert.True(t, c.node(node).Spec.Unschedulable, "the other tool's cordon stays on %s", node)
	}
}

func TestWhenDrainedWaitsForTheNextDrainIfTheNodeIsUncordonedFirst(t *testing.T) {
	const node = "node-01"
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	holder := c.podOf(gpu, driver, node)
	c.setDriverImage("driver:v2")
	proxy := c.useProxy()
	c.rollbook.start()
	r := c.applyDriverRollout("mode: WhenDrained")
	r.waitNode(node, "Pending", "NotDrained")

	// Let rollbook's claim through, and block its later requests for nodes and pods until the node is uncordoned.
	var claimed atomic.Bool
	lost := make(chan struct{})
	resume := sync.OnceFunc(func() { close(lost) })
	defer resume()
	proxy.Set(lab.Faults{Before: func(call lab.Call) lab.Fault {
		if (call.Resource == "nodes" || call.Resource == "pods") && call.Verb != "watch" && claimed.Load() {
			<-lost
		}
		if call.Resource == "nodes" && call.Writes() {
			claimed.Store(true)
		}
		return lab.Pass
	}})
	c.kubectlDrain(node)
	c.waitStateLabel(node, "claimed")
	c.must(c.Uncordon(c.ctx, node))
	c.must(c.WaitReady(c.ctx, apps, "web", 1))
	resume()

	c.must(proxy.WaitIdle(c.ctx))
	r.waitNode(node, "Pending", "NotDrained")
	assert.False(t, c.waitStateLabel(node, "").Spec.Unschedulable)
	c.assertUntouched(holder)

	c.kubectlDrain(node)
	r.waitUpgraded(node)
	assert.Empty(t, c.witnessReport().Evicted)
}

func TestWhenDrainedCordonsAnEmptyNodeAndHandlesNamesTooLongForALabel(t *testing.T) {
	c := newCluster(t)
	node := strings.Repeat("rack-7.", 10) + "example.com"
	c.must(c.AddNodes(c.ctx, lab.Node{Name: node, Labels: map[string]string{corev1.LabelHostname: "rack-7"}}))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, 1)
	c.setDriverImage("registry.example.com:5000/" + strings.Repeat("ceph/", 12) + "holder:v2")
	c.rollbook.start()
	r := c.applyRollout(strings.Repeat("holders.", 10)+"example.com", driverSpec("mode: WhenDrained"))

	r.waitUpgraded(node)
	assert.Equal(t, countsOf(node), c.witnessReport().Cordons)
	assert.False(t, c.node(node).Spec.Unschedulable)
	assert.Empty(t, c.requests(func(r lab.Request) bool { return r.Code == http.StatusUnprocessableEntity }), "requests that the API server found invalid")
}
