package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
)

// newClusterMidRun returns a cluster in the middle of a run: node-01 has the new driver, which is not Ready yet,
// node-02 is draining until endDrain is called, and node-03 is Pending.
func newClusterMidRun(t *testing.T) (c *cluster, r rollout, endDrain func()) {
	c = newCluster(t)
	c.addDriver(3)
	endDrain = c.blockDrain("node-02")
	c.must(c.Cordon(c.ctx, "node-03"))
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r = c.applyDriverRollout("maxParallel: 2, maxUnavailable: 100%")
	r.waitNode("node-01", "Verifying", "")
	r.waitNode("node-02", "Draining", "")
	c.must(c.Uncordon(c.ctx, "node-03"))
	r.waitNode("node-03", "Pending", "")
	return c, r, endDrain
}

func TestPauseKeepsADrainingNodeClaimedAndLetsAChangedNodeFinish(t *testing.T) {
	c, r, endDrain := newClusterMidRun(t)
	assert.Contains(t, r.controlFails("resume"), "neither paused nor aborted")
	assert.JSONEq(t, `{"rollout": "driver", "action": "pause", "changed": true, "claimedBy": "Zoë \"on call\"",
		"message": "paused rollout driver; nodes that are already changed finish. To go on: rollbook resume driver"}`,
		r.control("pause", "--by", `Zoë "on call"`, "-o", "json"))
	r.waitAcknowledged("pause", "rollbook-pause", `Zoë "on call"`)
	assert.Contains(t, r.control("pause"), "paused already")
	r.waitNode("node-02", "Draining", "Paused")

	endDrain()
	c.makeDriverReady("node-01", stuckImage)
	r.waitNode("node-01", "Current", "")
	c.setDriverImage("driver:v2")
	r.waitPhase("Paused", "")
	c.barrier()
	assert.True(t, c.waitStateLabel("node-02", "claimed").Spec.Unschedulable)
	assert.Equal(t, countsOf("node-01"), c.witnessReport().Deleted)

	r.control("resume")
	r.waitAcknowledged("resume", "rollbook-resume", "admin")
	r.waitUpgraded("node-01", "node-01", "node-02", "node-03")
	assert.Equal(t, 1, c.witnessReport().Cordons["node-02"])
}

func TestTheReasonOfAPauseIsShownAsTextAndIsNotGivenToTheNextPause(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitStatus("Progressing")
	const reason, escaped = "INC-7\x1b[2J\nZoë", `INC-7\x1b[2J Zoë`
	r.control("pause", "--reason", reason)
	assert.Equal(t, reason, r.waitAcknowledged("pause", "rollbook-pause", "admin").Reason)
	assert.Contains(t, r.waitStatus("Paused").Message, escaped)
	for _, command := range []string{"status", "history", "events"} {
		assert.Contains(t, c.mustRun(command, "--server", c.rollbook.server).Stdout, escaped, command)
	}
	assert.Contains(t, r.control("pause", "--reason", "another"), "--reason is not recorded")

	c.rollbook.stop()
	assert.Contains(t, r.control("resume"), "the controller is not running")
	r.control("pause", "--reason", "INC-8")
	for _, paused := range []string{"false", "true"} {
		_, err := c.Kubectl(c.ctx, "patch", "noderollout", driver, "--type=merge", "-p", `{"spec":{"paused":`+paused+`}}`)
		c.must(err)
	}
	c.rollbook.start()
	assert.Empty(t, r.waitAcknowledged("pause", "kubectl-patch", "").Reason)
	assert.NotContains(t, r.waitStatus("Paused").Message, "INC-")
}

func TestAbortReleasesADrainingNodeAndLastsUntilResumeOrANewTarget(t *testing.T) {
	c, r, endDrain := newClusterMidRun(t)
	c.grantAliceWaitRights()
	wait := c.startWait(r.name)
	r.control("abort", "--reason", "Xid 79")
	assert.Equal(t, r.waitStatus("Aborted").Target, r.waitAcknowledged("abort", "rollbook-abort", "admin").Target)
	assert.Contains(t, wait.waitExit(1), `rollout driver is Aborted: The rollout was aborted ("Xid 79")`)
	assert.Contains(t, r.control("abort"), "aborted already")
	assert.False(t, c.waitStateLabel("node-02", "").Spec.Unschedulable)
	c.makeDriverReady("node-01", stuckImage)
	c.waitUnmarked()
	c.barrier()
	assert.ElementsMatch(t, []string{"node-01", "node-02"}, c.witnessReport().Started)

	r.control("resume")
	r.waitAcknowledged("resume", "rollbook-resume", "admin")
	r.waitNode("node-02", "Draining", "")
	r.waitNode("node-03", "Verifying", "")

	r.control("abort")
	c.waitStateLabel("node-02", "")
	endDrain()
	c.setDriverImage("driver:v2")
	r.waitUpgraded("node-01", "node-01", "node-02", "node-03", "node-03")
	r.waitStatus("Complete")
	assert.Contains(t, r.controlFails("abort"), "is Complete, so there is nothing to abort")
	assert.Contains(t, r.controlFails("resume"), "neither paused nor aborted")
}

func TestAHaltReleasesADrainingNodeAndLastsUntilRetry(t *testing.T) {
	c, r, endDrain := newClusterMidRun(t)
	c.applyDriverRollout("maxParallel: 3, maxUnavailable: 100%")
	failing := c.waitDriverPod("node-03", stuckImage)
	c.must(c.SetPodState(c.ctx, gpu, failing.Name, lab.PodState{Restarts: 5, Waiting: "CrashLoopBackOff"}))
	r.waitStatus("Halted")
	assert.False(t, c.waitStateLabel("node-02", "").Spec.Unschedulable)
	c.makeDriverReady("node-01", stuckImage)
	r.waitNode("node-01", "Current", "")
	assert.Contains(t, r.controlFails("resume"), "It is Halted")

	// While the rollout is aborted, a retry does not start the repair.
	r.control("abort")
	r.waitPhase("Aborted", "")
	r.control("retry", "--by", "bob")
	r.waitAcknowledged("retry", "rollbook-retry", "bob")
	c.barrier()
	assert.Equal(t, failing.UID, c.driverPod("node-03").UID)

	r.control("resume")
	r.waitNode("node-03", "Verifying", "")
	endDrain()
	c.makeDriverReady("node-03", stuckImage)
	c.makeDriverReady("node-02", stuckImage)
	r.waitUpgraded("node-01", "node-02", "node-03", "node-03")
}

func TestAnAbortWhileRollbookIsDownAppliesToTheLatestTemplate(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitStatus("Complete")
	c.rollbook.Kill()
	c.setDriverImage("driver:crash")
	c.waitRevisions(driver, 2)

	r.control("abort")
	c.rollbook.start()
	r.waitPhase("Aborted", "")
	c.barrier()
	assert.Empty(t, c.nodeAndPodWrites())
}

func TestAControlUsesTheCallersOwnRightsAndName(t *testing.T) {
	c := newCluster(t)
	r, asAlice := c.applyDriverRollout(""), "--kubeconfig="+c.Kubeconfig(lab.Alice)
	c.must(c.Grant(c.ctx, lab.Alice, policyRule("rollbook.dev", "noderollouts", "get")))
	assert.Contains(t, r.controlFails("pause", asAlice), `"alice" cannot patch`)
	c.must(c.Grant(c.ctx, lab.Alice, policyRule("rollbook.dev", "noderollouts", "patch", "get")))
	assert.Contains(t, r.control("pause", asAlice, "-o", "json"), `"claimedBy": "alice"`)
	r.control("resume", asAlice)

	assert.Contains(t, r.controlFails("promote"), "no wave with approval: Manual")
	assert.Contains(t, r.controlFails("rollback"), "selects no DaemonSet")
	assert.Contains(t, rollout{c, "missing"}.controlFails("pause"), `there is no rollout "missing"`)
	assert.Contains(t, c.applyDriverRollout("mode: Observe").controlFails("pause"), "only observes")
	assert.Contains(t, c.applyRollout("k8s", "{nodeVersion: {version: v1.34.3, agent: {}}}").controlFails("rollback"), "no template to put back")
	for _, args := range [][]string{{"pause"}, {"abort", "a", "b"}, {"resume", "ds/driver"}, {"promote", "a", "--by", strings.Repeat("x", 257)}} {
		assert.Equal(t, 2, c.cli(args...).Code, args)
	}
}

// This test runs the kubectl commands exactly as docs/controls.md gives them.
func TestTheKubectlCommandsInTheGuideWorkAsControls(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyRollout("progressive", driverSpec("waves: [{name: canary, size: 1, approval: Manual}, {name: next, size: 1, approval: Manual}]"))
	r.waitStatusReason("Waiting", "AwaitingApproval")
	guide, err := os.ReadFile("../../docs/controls.md")
	c.must(err)
	lines := strings.Split(string(guide), "\n")
	line := func(substring string) string {
		at := slices.IndexFunc(lines, func(l string) bool { return strings.Contains(l, substring) && strings.Contains(l, "kubectl ") })
		require.GreaterOrEqual(t, at, 0, "the guide has no line with %s", substring)
		return lines[at]
	}
	run := func(substring string) {
		_, err := c.Shell(c.ctx, "USER=carol; "+line("target=$(")+"; "+line(substring))
		c.must(err)
	}

	run(`"paused":true`)
	r.waitAcknowledged("pause", "kubectl-patch", "")
	run(`"paused":false`)
	r.waitAcknowledged("resume", "kubectl-patch", "")
	run("rollbook.dev/abort=")
	r.waitAcknowledged("abort", "kubectl-annotate", "carol")
	r.waitPhase("Aborted", "")
	run("rollbook.dev/abort-")
	// Removing an annotation records no field manager.
	r.waitAcknowledged("resume", "", "")
	run("rollbook.dev/promote=")
	r.waitAcknowledged("promote", "kubectl-annotate", "carol")
	r.waitMessage("Waiting", "ave next is done")
	run("rollout undo")
	assert.Equal(t, 1, r.waitPhase("Waiting", "AwaitingApproval").Counts["Pending"])
}
