package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWaitOnARolloutIgnoresTheCompleteOfThePreviousTemplate(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.letAliceFollowRollouts()
	c.rollDriver("")
	wait := c.startWait(driver)
	wait.says("check that the controller runs")
	c.rollbook.start()
	wait.exits(0)

	// With the controller away, the status goes on saying Complete.
	c.rollbook.stop()
	c.setDriver("driver:v2")
	wait = c.startWait(driver)
	wait.says("has not yet seen generation 2 of DaemonSet gpu/driver")
	c.rollbook.start()
	assert.Contains(t, wait.exits(0), "rollout driver is complete. All 2 nodes are on the target.\n")
	assert.Equal(t, onceEach("node-01", "node-02"), c.report().Deleted)
}

func TestWaitOnARolloutNamesDeferredAndVanishedNodesAndStrictWaitsForTheDeferred(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	c.letAliceFollowRollouts()
	c.must(c.Cordon(c.ctx, "node-03"))
	c.setDriver(stuckImage)
	c.rollbook.start()
	c.rollDriver("maxUnavailable: 3")
	lenient, strict := c.startWait(driver), c.startWait(driver, "--strict")
	lenient.says("1 Verifying")

	c.must(c.DeleteNode(c.ctx, "node-02"))
	c.heal("node-01", stuckImage)
	said := lenient.exits(0)
	assert.Contains(t, said, "node-03 (Cordoned)")
	assert.Contains(t, said, "Vanished during the wait: node-02\n")

	strict.says("--strict waits for 1 Deferred node")
	c.must(c.Uncordon(c.ctx, "node-03"))
	c.heal("node-03", stuckImage)
	assert.Contains(t, strict.exits(0), "All 2 nodes are on the target")
}

func TestWaitOnARolloutExitsWith70WhilePausedWith1OnceHaltedAndWith0AfterTheFix(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.letAliceFollowRollouts()
	c.setDriver("driver:crash")
	c.rollbook.start()
	c.rollDriver("paused: true")
	wait := c.startWait(driver)
	wait.says("The rollout is paused")
	assert.Contains(t, c.startWait(driver, "--timeout", "1s").exits(70), "timed out after 1s waiting for rollout driver")

	c.rollDriver("paused: false")
	said := wait.exits(1)
	assert.Contains(t, said, "rollout driver is Halted: node node-01 failed (CrashLoop)")
	assert.Contains(t, said, "CrashLoopBackOff")

	// The pipeline of the fix starts before GitOps has applied it, and the halt is not its own.
	wait = c.startWait(driver, "--image", "driver:v2")
	wait.says("no live template holds image driver:v2")
	c.setDriver("driver:v2")
	wait.exits(0)
	assert.False(t, c.node("node-01").Spec.Unschedulable)
}
