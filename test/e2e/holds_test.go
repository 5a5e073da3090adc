package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// holdFirstNode starts rollbook on a cluster with a driver and a replica on node-01, and waits until that node is Held.
func (c *cluster) holdFirstNode(nodes int, fields string) rollout {
	c.t.Helper()
	c.addDriver(nodes)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("node-01")})
	c.rollbook.start()
	r := c.applyHardwareRollout("maxUnavailable: 100%, " + fields)
	c.askForHold("new fan", "node-01")
	r.waitNode("node-01", "Held", "OnHold")
	return r
}

// assertStaysHeld checks that the nodes are cordoned and labelled as held, once rollbook has seen all that has happened.
func (c *cluster) assertStaysHeld(names ...string) {
	c.t.Helper()
	c.barrier()
	for _, name := range names {
		node := c.node(name)
		assert.True(c.t, node.Spec.Unschedulable, "%s is not cordoned", name)
		assert.Equal(c.t, "held", node.Labels[v1alpha1.State], "the state of %s", name)
	}
}

func TestThreeHeldNodesAreDrainedWithinTheBudgetAndMayStayOffWhileAnotherRolloutGoesOn(t *testing.T) {
	c := newCluster(t)
	c.addDriver(5)
	held, others := nodeNames(5)[:3], nodeNames(5)[3:]
	for _, node := range held {
		c.addDeployment(lab.Workload{Namespace: apps, Name: "web-" + node, NodeSelector: pinnedTo(node)})
	}
	c.setNodeBudget("fleet", "maxUnavailable: 2")
	c.rollbook.start()
	hardware := c.applyHardwareRollout("maxUnavailable: 100%")

	c.askForHold("new memory", held[:2]...)
	for _, node := range held[:2] {
		assert.Contains(t, hardware.waitNode(node, "Held", "OnHold").Message, "new memory")
	}
	c.askForHold("new memory", held[2])
	hardware.waitNode(held[2], "Pending", "NodeBudgetLimit")
	c.barrier()
	assert.Equal(t, countsOf(held[:2]...), c.witnessReport().Evicted)
	c.setNodeBudget("fleet", "maxUnavailable: 4")
	hardware.waitNode(held[2], "Held", "OnHold")

	// The driver's two minReady take longer than these timeouts.
	c.applyHardwareRollout("maxUnavailable: 100%, readyTimeout: 1s, drain: {timeout: 1s}")
	hardware.waitStatusReason("Waiting", "NodesHeld")
	for _, node := range held {
		c.must(c.SetNodeReady(c.ctx, node, false))
	}
	c.setDriverImage("driver:v2")
	drivers := c.applyDriverRollout("maxParallel: 1, maxUnavailable: 100%, minReady: 2s")
	assert.Equal(t, map[string]int{"Current": 2, "Deferred": 3}, withoutZeros(drivers.waitComplete().Counts))
	assert.Contains(t, drivers.waitNode(held[0], "Deferred", "InMaintenance").Message, "rollout hardware")
	c.assertStaysHeld(held...)
	assert.Equal(t, map[string]int{"Held": 3, "Current": 2}, withoutZeros(hardware.waitPhase("Waiting", "NodesHeld").Counts))
	report := c.witnessReport()
	assert.Equal(t, countsOf(held...), report.Evicted)
	assert.Equal(t, countsOf(others...), report.Deleted)
	assert.Equal(t, map[string]int{"hardware": 1, driver: 1}, report.Peak)
	assert.Equal(t, map[string]int{"fleet": 4}, report.MostOut)

	c.applyDriverRollout("maxParallel: 3, maxUnavailable: 100%")
	c.applyHardwareRollout("maxUnavailable: 100%")
	hardware.waitStatus("Waiting")
	for _, node := range held {
		c.reboot(node)
	}
	c.endHold(held...)
	hardware.waitComplete()
	for _, node := range held {
		drivers.waitNode(node, "Current", "")
	}
	drivers.waitUpgraded(nodeNames(5)...)
}

func TestAReleasedNodeReturnsOnlyOnceItIsReadyAndItsPodsAreBack(t *testing.T) {
	c := newCluster(t)
	r := c.holdFirstNode(1, "")
	pod := c.driverPod("node-01")
	c.must(c.SetNodeReady(c.ctx, "node-01", false))

	c.endHold("node-01")
	r.waitNode("node-01", "Verifying", "NodeNotReady")
	c.barrier()
	assert.True(t, c.waitStateLabel("node-01", "changed").Spec.Unschedulable)

	c.must(c.Boot(c.ctx, "node-01"))
	r.waitNodeMessage("node-01", pod.Name)
	c.barrier()
	assert.True(t, c.node("node-01").Spec.Unschedulable)

	c.must(c.RestartPods(c.ctx, "node-01"))
	r.waitUpgraded()
	c.must(c.WaitReady(c.ctx, apps, "web", 1))
}

func TestAReleasedNodeThatStaysDownFailsAndCanBeHeldAgain(t *testing.T) {
	c := newCluster(t)
	r := c.holdFirstNode(1, "readyTimeout: 1s")
	c.must(c.ShutDown(c.ctx, "node-01"))

	c.endHold("node-01")
	r.waitNode("node-01", "Failed", "ReadyTimeout")
	assert.Contains(t, r.waitPhase("Halted", "MaxFailed").Message, "node-01")
	assert.True(t, c.waitStateLabel("node-01", "failed").Spec.Unschedulable)

	c.applyHardwareRollout("maxUnavailable: 100%").waitStatus("Halted")
	c.askForHold("new power supply", "node-01")
	assert.Contains(t, r.waitNode("node-01", "Held", "OnHold").Message, "new power supply")
	r.waitStatusReason("Waiting", "NodesHeld")

	c.reboot("node-01")
	c.endHold("node-01")
	r.waitUpgraded()
}

func TestAHeldNodeThatSomeoneUncordonsIsCordonedAndDrainedAgain(t *testing.T) {
	c := newCluster(t)
	r := c.holdFirstNode(1, "")

	c.rollbook.Kill()
	c.must(c.Uncordon(c.ctx, "node-01"))
	c.must(c.WaitReady(c.ctx, apps, "web", 1))
	c.rollbook.start()
	c.eventually(func(context.Context) error {
		if handedOver := c.witnessReport().HandedOver; len(handedOver) < 2 {
			return fmt.Errorf("the hand-overs are %v", handedOver)
		}
		return nil
	})
	r.waitNode("node-01", "Held", "OnHold")
	c.assertStaysHeld("node-01")
	assert.Equal(t, countsOf("node-01", "node-01"), c.witnessReport().Evicted)
}

func TestAnAbortLeavesAHeldNodeOutAndNamesIt(t *testing.T) {
	c := newCluster(t)
	r := c.holdFirstNode(2, "")
	r.waitStatusReason("Waiting", "NodesHeld")

	r.control("abort")
	r.waitMessage("Aborted", "still held: node-01")
	assert.Contains(t, r.waitStatus("Aborted").Message, "still held: node-01")
	c.askForHold("new disk", "node-02")
	r.waitNode("node-02", "Pending", "Aborted")
	c.assertStaysHeld("node-01")
	assert.Equal(t, []string{"node-01"}, c.witnessReport().Started)

	c.endHold("node-01")
	assert.False(t, c.waitStateLabel("node-01", "").Spec.Unschedulable)
	r.control("resume")
	r.waitNode("node-02", "Held", "OnHold")
}

func TestADeletedRolloutLeavesAHeldNodeOutAndANewOneAdoptsIt(t *testing.T) {
	c := newCluster(t)
	r := c.holdFirstNode(1, "")

	r.remove()
	r.waitRemoved()
	assert.Contains(t, c.waitEvent("Node", "node-01", "Abandoned").Message, "was deleted while node node-01 was held")
	assert.Contains(t, c.why("node-01"), "hardware was deleted while node node-01 was held")
	c.assertStaysHeld("node-01")

	c.setDriverImage("driver:v2")
	drivers := c.applyDriverRollout("")
	assert.Contains(t, drivers.waitNode("node-01", "Deferred", "InMaintenance").Message, "rollout hardware")

	successor := c.applyRollout("repairs", "{maintenance: {}}")
	assert.Contains(t, successor.waitNode("node-01", "Held", "OnHold").Message, "new fan")
	c.assertStaysHeld("node-01")
	assert.Equal(t, []string{"node-01"}, c.witnessReport().HandedOver)

	c.endHold("node-01")
	drivers.waitNode("node-01", "Current", "")
	successor.waitUpgraded("node-01")
}

func TestAHoldWaitsForItsGatesAndRunsItsHooks(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	web := c.onlyPod("web")
	gate, hooks := c.serveGate(respondWith(http.StatusServiceUnavailable, "")), c.serveHooks()
	hooks.answer("before ticket node-01", askAgain)
	hooks.answer("after ticket node-01", askAgain)
	c.rollbook.start()
	r := c.applyHardwareRollout("gates: [{name: ceph, http: {url: '" + gate.URL + "'}}], hooks: [" + hooks.hook("ticket") + "]")

	c.askForHold("new fan", "node-01")
	r.waitNode("node-01", "Pending", "GateClosed")
	c.barrier()
	assert.Empty(t, c.witnessReport().Started)

	gate.handler.Store(new(respondWith(http.StatusOK, "")))
	hooks.waitCalls("before ticket node-01", 1)
	r.waitNode("node-01", "Waiting", "BeforeHook")
	c.assertUntouched(web)
	hooks.answer("before ticket node-01", nil)
	r.waitNode("node-01", "Held", "OnHold")
	hooks.assertCalls("node-01", "before ticket")

	// A gate does not delay a release.
	gate.handler.Store(new(respondWith(http.StatusServiceUnavailable, "")))
	c.endHold("node-01")
	r.waitNode("node-01", "Waiting", "AfterHook")
	hooks.answer("after ticket node-01", nil)
	r.waitUpgraded()
	hooks.assertCalls("node-01", "before ticket", "after ticket Upgraded")
	assert.Equal(t, []string{web.Name}, c.evictedPods())
}

func TestAHoldOutlivesAKillAndALostJournal(t *testing.T) {
	c := newCluster(t)
	hooks := c.serveHooks()
	r := c.holdFirstNode(1, "hooks: ["+hooks.hook("ticket")+"]")
	pod := c.driverPod("node-01")
	c.must(c.SetNodeReady(c.ctx, "node-01", false))
	loseJournal := func() {
		c.rollbook.Kill()
		c.rollbook.startWithoutJournal()
	}
	for _, interrupt := range []func(){c.rollbook.restart, loseJournal} {
		interrupt()
		assert.Contains(t, r.waitNode("node-01", "Held", "OnHold").Message, "new fan")
		c.assertStaysHeld("node-01")
	}

	// The claim alone says what was healthy before, and which hook has begun.
	c.must(c.Boot(c.ctx, "node-01"))
	c.endHold("node-01")
	r.waitNodeMessage("node-01", pod.Name)
	c.must(c.RestartPods(c.ctx, "node-01"))
	r.waitUpgraded()
	hooks.assertCalls("node-01", "before ticket", "after ticket Upgraded")
	assert.Equal(t, []string{"node-01"}, c.witnessReport().HandedOver)
}

func TestRollbookLeavesANodeBeforeItIsHeldAndKeepsOffIt(t *testing.T) {
	c, own := newClusterWithOwnPod(t)
	letOwnPodGo := c.blockPodStop(own)
	c.rollbook.start()
	r := c.applyHardwareRollout("maxUnavailable: 100%")

	c.askForHold("new fan", "node-01")
	c.moveOwnPod(letOwnPodGo)
	r.waitNode("node-01", "Held", "OnHold")
	c.assertStaysHeld("node-01")
	assert.True(t, hasKeepOffTaint(c.node("node-01")))

	c.askForHold("new disk", "node-02")
	assert.Contains(t, r.waitNode("node-02", "Deferred", "OwnPodCannotLeave").Message, ownPodName)
	c.barrier()
	assert.Equal(t, []string{"node-01"}, c.witnessReport().Started)

	c.endHold("node-02", "node-01")
	r.waitUpgraded()
}

func TestAHoldTakesANodeThatIsDownAndLeavesSomeoneElsesCordon(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", StopDelay: forever})
	web := c.onlyPod("web")
	c.must(c.Cordon(c.ctx, "node-01"))
	c.annotate("node-01", v1alpha1.Skip, "true")
	c.must(c.SetNodeReady(c.ctx, "node-01", false))
	c.setNodeBudget("fleet", "maxUnavailable: 0")
	c.rollbook.start()
	r := c.applyHardwareRollout("")

	c.askForHold("dead", "node-01")
	r.waitNode("node-01", "Held", "OnHold")
	assert.Equal(t, []string{web.Name}, c.evictedPods())
	pods, err := c.PodsOn(c.ctx, "node-01")
	c.must(err)
	require.True(t, slices.ContainsFunc(pods, func(p corev1.Pod) bool { return p.UID == web.UID }), "a kubelet that is down removes no pod")

	c.reboot("node-01")
	c.endHold("node-01")
	assert.True(t, c.waitStateLabel("node-01", "").Spec.Unschedulable)
}

func TestTheAPIServerAndPlanRefuseAWrongMaintenanceSpecAndNameTheField(t *testing.T) {
	c := newCluster(t)
	for _, wrong := range []struct{ what, fields, field, message string }{
		{"DaemonSets too", "maintenance: {}, daemonSets: [{namespace: gpu, names: [driver]}]", "spec.maintenance", "needs exactly one of"},
		{"a version too", "maintenance: {}, nodeVersion: {agent: {}}", "spec.maintenance", "needs exactly one of"},
		{"a misspelt field", "maintenance: {nodeMaintenence: true}", "spec.maintenance.nodeMaintenence", "field"},
		{"a word for a boolean", "maintenance: {nodeMaintenance: always}", "spec.maintenance.nodeMaintenance", "bool"},
		{"no drain", "maintenance: {}, mode: Replace", "spec.mode", "must be Drain with maintenance"},
		{"someone else's drain", "maintenance: {}, mode: WhenDrained", "spec.mode", "must be Drain with maintenance"},
		{"waves", "maintenance: {}, waves: [{name: canary, size: 1}]", "spec.waves", "does not apply with maintenance"},
		{"prepare", "maintenance: {}, " + pullImages, "spec.prepare", "does not apply with maintenance"},
		{"compat", "maintenance: {}, compat: {nvidia: [gpu]}", "spec.compat", "does not apply with maintenance"},
		{"one zone at a time", "maintenance: {}, topology: [{key: zone, oneAtATime: true}]", "spec.topology", "cannot have oneAtATime with maintenance"},
	} {
		t.Run(wrong.what, func(t *testing.T) {
			spec := "{" + wrong.fields + "}"
			refusal, planned := c.tryApplyRollout("wrong", spec), c.cli("plan", "-f", writePlanFile(t, rolloutYAML("wrong", spec)))
			require.Error(t, refusal)
			assert.Equal(t, 1, planned.Code)
			for _, said := range []string{refusal.Error(), planned.Stderr} {
				assert.Contains(t, said, wrong.field)
				assert.Contains(t, said, wrong.message)
			}
		})
	}

	for name, edited := range map[string]string{c.applyHardwareRollout("").name: driverSpec(""), c.applyDriverRollout("").name: "{maintenance: {}}"} {
		refusal := c.tryApplyRollout(name, edited)
		require.Error(t, refusal, name)
		assert.Regexp(t, "spec.maintenance: .*cannot be added or removed", refusal.Error())
	}
}
