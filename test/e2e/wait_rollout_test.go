package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWaitOnARolloutIgnoresACompleteStatusForThePreviousTemplate(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.grantAliceWaitRights()
	c.applyDriverRollout("")
	wait := c.startWait(driver)
	wait.waitOutput("check that the controller runs")
	c.rollbook.start()
	wait.waitExit(0)

	// While the controller is stopped, the status still says Complete.
	c.rollbook.stop()
	c.setDriverImage("driver:v2")
	wait = c.startWait(driver)
	wait.waitOutput("has not yet seen generation 2 of DaemonSet gpu/driver")
	c.rollbook.start()
	assert.Contains(t, wait.waitExit(0), "rollout driver is complete. All 2 nodes are on the target.\n")
	assert.Equal(t, countsOf("node-01", "node-02"), c.witnessReport().Deleted)
}

func TestWaitOnARolloutNamesDeferredAndVanishedNodesAndStrictWaitsForTheDeferred(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	c.grantAliceWaitRights()
	c.must(c.Cordon(c.ctx, "node-03"))
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	c.applyDriverRollout("maxUnavailable: 3")
	normal, strict := c.startWait(driver), c.startWait(driver, "--strict")
	normal.waitOutput("1 Verifying")

	c.must(c.DeleteNode(c.ctx, "node-02"))
	c.makeDriverReady("node-01", stuckImage)
	output := normal.waitExit(0)
	assert.Contains(t, output, "node-03 (Cordoned)")
	assert.Contains(t, output, "Vanished during the wait: node-02\n")

	strict.waitOutput("--strict waits for 1 Deferred node")
	c.must(c.Uncordon(c.ctx, "node-03"))
	c.makeDriverReady("node-03", stuckImage)
	assert.Contains(t, strict.waitExit(0), "All 2 nodes are on the target")
}

func TestWaitOnARolloutExitsWith70WhilePausedWith1OnceHaltedAndWith0AfterTheFix(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.grantAliceWaitRights()
	c.setDriverImage("driver:crash")
	c.rollbook.start()
	c.applyDriverRollout("paused: true")
	wait := c.startWait(driver)
	wait.waitOutput("The rollout is paused")
	assert.Contains(t, c.startWait(driver, "--timeout", "1s").waitExit(70), "timed out after 1s waiting for rollout driver")

	c.applyDriverRollout("paused: false")
	output := wait.waitExit(1)
	assert.Contains(t, output, "rollout driver is Halted: node node-01 failed (CrashLoop)")
	assert.Contains(t, output, "CrashLoopBackOff")

	// A pipeline that ships the fix may start waiting before GitOps has applied it. It must not fail because
	// of the earlier halt.
	wait = c.startWait(driver, "--image", "driver:v2")
	wait.waitOutput("no live template holds image driver:v2")
	c.setDriverImage("driver:v2")
	wait.waitExit(0)
	assert.False(t, c.node("node-01").Spec.Unschedulable)
}

func TestCommandsThatWaitSayThatTheControllerHasDied(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.grantAliceWaitRights()
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	c.applyRollout("holds", "{maintenance: {}}").waitStatus("Complete")
	r.waitNode("node-01", "Verifying", "")
	r.waitStatus("Progressing")
	assert.NotContains(t, c.cli("wait", driver, "--timeout", "1s").Stderr, "Warning")

	c.rollbook.Kill()
	lease := c.lease()
	lease.Spec.RenewTime.Time = lease.Spec.RenewTime.Add(-time.Minute)
	_, err := c.Client.CoordinationV1().Leases(lease.Namespace).Update(c.ctx, lease, metav1.UpdateOptions{})
	c.must(err)
	for _, args := range [][]string{{"wait", driver}, {"wait", "daemonset/driver", "-n", gpu}, {"hold", "node-01", "--reason", "fan", "--wait"}} {
		result := c.cli(append(args, "--timeout", "2s")...)
		t.Log(result.Stdout + result.Stderr)
		assert.Equal(t, 70, result.Code, args)
		assert.Contains(t, result.Stderr, "Warning: the controller is not running (it last renewed its Lease at ", args)
	}
	assert.Contains(t, c.startWait(driver, "--timeout", "1s").waitExit(70), "cannot tell whether rollbook's controller runs")
}
