package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHeadsKeptInTheClusterVouchForTheJournalAndExposeAnOlderCopy(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.rollbook.start()
	r := c.rollDriver("")
	r.waitComplete()
	older := c.backUp("--server", c.rollbook.server)
	c.setDriver("driver:v2")
	inStatus := r.waitStatus("Complete").JournalHead
	c.waitRenewal()
	c.waitRenewal()
	heads := []string{inStatus, c.headOnLease().Head, inStatus[:16]}

	for _, head := range heads {
		c.verified("--server", c.rollbook.server, "--head", head)
	}
	assert.Equal(t, 1, c.cli("journal", "verify", "--server", c.rollbook.server, "--head", strings.Repeat("0", 64)).Code)
	c.rollbook.Kill()
	c.verified("--journal", older)
	for _, head := range heads {
		c.verified("--journal", c.rollbook.journal, "--head", head)
		exposed := c.cli("journal", "verify", "--journal", older, "--head", head)
		assert.Equal(t, 1, exposed.Code)
		assert.Contains(t, exposed.Stderr, head)
	}
}

func TestABackupOfAStoppedJournalIsRestoredByCopyingItBack(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriver("driver:v2")
	c.rollbook.start()
	r := c.rollDriver("")
	r.waitUpgraded("node-01")
	c.rollbook.stop()

	backup := c.backUp("--journal", c.rollbook.journal)
	assert.Equal(t, c.verified("--journal", c.rollbook.journal).Head, c.verified("--journal", backup).Head)
	assert.Equal(t, c.succeeds("events", "--journal", c.rollbook.journal), c.succeeds("events", "--journal", backup))
	c.rollbook.restore(backup)
	c.rollbook.start()

	c.setDriver("driver:v3")
	assert.Equal(t, 2, r.waitComplete().Run)
	assert.Empty(t, c.journalled("fact.journal-gap"))
}

// stageMidRun brings five nodes to where node-01 is done, node-02 changed,
// node-03 draining and two wait for a slot. finish lets them all through.
func (c *cluster) stageMidRun(atStart func()) (r rollout, finish func()) {
	c.t.Helper()
	c.addDriver(5)
	releases := []func(){c.holdDrain("node-03"), c.holdDrain("node-04"), c.holdDrain("node-05")}
	c.setDriver(stuckImage)
	c.rollbook.start()
	r = c.rollDriver("maxParallel: 2, maxUnavailable: 100%")
	c.waitStarts(2)
	atStart()
	c.heal("node-01", stuckImage)
	r.waitNode("node-01", "Current", "")
	r.waitNode("node-02", "Verifying", "")
	r.waitNode("node-03", "Draining", "")
	return r, func() {
		c.t.Helper()
		r.waitNode("node-02", "Verifying", "")
		r.waitNode("node-03", "Draining", "")
		c.barrier()
		assert.Equal(c.t, 2, r.waitPhase("Progressing", "MaxParallel").Counts["Pending"], "the adopted claims count")
		for _, release := range releases {
			release()
		}
		for _, node := range nodeNames(5)[1:] {
			c.heal(node, stuckImage)
		}
		r.waitUpgraded(nodeNames(5)...)
		assert.Equal(c.t, onceEach(nodeNames(5)...), c.report().Cordons)
	}
}

func TestWithItsVolumeLostMidRunRollbookAdoptsTheClaimsOnTheNodes(t *testing.T) {
	loseVolume(t, (*controller).stop)
}

func loseVolume(t *testing.T, end func(*controller)) {
	c := newCluster(t)
	_, finish := c.stageMidRun(c.waitRenewal)
	lost := c.headOnLease().ID
	end(c.rollbook)
	c.must(os.RemoveAll(c.rollbook.journal))
	c.rollbook.start()

	assert.Contains(t, c.waitJournalled("fact.journal-gap", 1)[0].summary, lost+" was lost")
	finish()
}

func TestRestoredFromAnOldBackupMidRunRollbookRepeatsNothing(t *testing.T) {
	c := newClusterJudged(t, unsteady)
	var backup string
	_, finish := c.stageMidRun(func() { backup = c.backUp("--server", c.rollbook.server) })
	c.rollbook.stop()
	c.rollbook.restore(backup)
	c.rollbook.start()

	assert.Contains(t, c.waitJournalled("fact.journal-gap", 1)[0].summary, "older copy")
	finish()
}

func TestAFailedNodeStillHaltsTheRunAfterTheVolumeIsLost(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriver("driver:crash")
	c.rollbook.start()
	r := c.rollDriver("maxUnavailable: 2")
	c.waitState("node-01", "failed")
	c.rollbook.stop()
	c.must(os.RemoveAll(c.rollbook.journal))
	c.rollbook.start()

	assert.Contains(t, r.waitNode("node-01", "Failed", "").Message, "CrashLoop")
	r.waitPhase("Halted", "MaxFailed")
	c.setDriver("driver:v1")
	r.waitUpgraded("node-01", "node-01")
}
