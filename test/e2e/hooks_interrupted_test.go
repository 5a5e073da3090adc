package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAfterRunsWhenTheWorkEndsByAbortHaltOrDeletion(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	unblock := c.blockDrain("node-01")
	c.blockDrain("node-02")
	hooks := c.serveHooks()
	c.setDriverImage("driver:crash")
	c.rollbook.start()
	r := c.applyDriverRollout("maxParallel: 2, maxUnavailable: 2, hooks: [" + hooks.hook("lb") + "]")
	released := []string{"before lb", "after lb Released"}

	r.waitNode("node-01", "Draining", "")
	r.waitNode("node-02", "Draining", "")
	r.control("abort")
	r.waitPhase("Aborted", "")
	c.waitStateLabel("node-01", "")
	c.waitStateLabel("node-02", "")
	hooks.assertCalls("node-01", released...)
	hooks.assertCalls("node-02", released...)

	// One node fails, and the halt sends the other back.
	r.control("resume")
	r.waitNode("node-02", "Draining", "")
	unblock()
	r.waitPhase("Halted", "MaxFailed")
	hooks.waitCalls("after lb node-01 Failed", 1)
	c.waitStateLabel("node-02", "")
	hooks.assertCalls("node-01", append(released, "before lb", "after lb Failed")...)
	hooks.assertCalls("node-02", append(released, released...)...)

	// The fix repairs node-01, and lets node-02 start again.
	hooks.answer("after lb node-02", askAgain)
	c.setDriverImage("driver:v2")
	r.waitNode("node-02", "Draining", "")
	r.remove()
	r.waitNode("node-02", "Waiting", "AfterHook")
	_, err := r.object(c.ctx)
	assert.NoError(t, err, "the rollout stays while an after is owed")
	hooks.answer("after lb node-02", nil)
	r.waitRemoved()
	c.waitUnmarked()
	hooks.assertCalls("node-01", append(released, "before lb", "after lb Failed", "before lb", "after lb Upgraded")...)
	hooks.assertCalls("node-02", slices.Repeat(released, 3)...)
}

func TestAHookOutlastsASIGKILLAndALostJournal(t *testing.T) {
	c := newClusterWithWitness(t, longLag)
	c.addDriver(1)
	c.setNodeLabel("node-01", "pool", "serving")
	unblock := c.blockDrain("node-01")
	hooks := c.serveHooks()
	neverAnswer := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	hooks.answer("before lb node-01", neverAnswer)
	hooks.answer("after lb node-01", neverAnswer)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("hooks: [" + hooks.hook("lb") + "], whileClaimed: {labels: {pool: maintenance}}")

	hooks.waitCalls("before lb node-01", 1)
	c.rollbook.Kill()
	hooks.answer("before lb node-01", nil)
	c.rollbook.start()
	r.waitNode("node-01", "Draining", "")

	c.rollbook.Kill()
	unblock()
	c.rollbook.startWithoutJournal()
	hooks.waitCalls("after lb node-01 Upgraded", 1)

	c.rollbook.Kill()
	hooks.answer("after lb node-01", nil)
	c.rollbook.startWithoutJournal()
	r.waitUpgraded("node-01")
	hooks.assertCalls("node-01", "before lb", "after lb Upgraded")
	assert.Len(t, hooks.callsFor("node-01"), 4, "each request that had no answer is repeated, and no other")
	assert.Equal(t, "serving", c.node("node-01").Labels["pool"])
}

func TestAnOverdueAfterFailsTheNodeUntilItIsTakenOut(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	hooks := c.serveHooks()
	hooks.answer("after lb node-01", respondWith(http.StatusForbidden, ""))
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("hooks: [" + hooks.hook("ceph") + ", " + hooks.hook("lb", "timeout: 1s") + "]")

	assert.Contains(t, r.waitNode("node-01", "Failed", "AfterHookTimeout").Message, "HTTP 403")
	hooks.waitCalls("after ceph node-01 Upgraded", 1)
	assert.True(t, c.node("node-01").Spec.Unschedulable)
	assert.Contains(t, c.cli("retry", r.name).Stderr, "node node-01 waits only for a hook (after)")

	c.applyDriverRollout("hooks: [" + hooks.hook("ceph") + "]")
	r.waitUpgraded("node-01")
	assert.Contains(t, c.waitEvent("Node", "node-01", "AfterHookRemoved").Message, "Hook lb (after)")
}
