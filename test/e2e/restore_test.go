package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHeadsStoredInTheClusterVerifyTheJournalAndRejectAnOlderCopy(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitComplete()
	older := c.backUp("--server", c.rollbook.server)
	c.setDriverImage("driver:v2")
	inStatus := r.waitStatus("Complete").JournalHead
	c.waitLeaseRenewal()
	c.waitLeaseRenewal()
	heads := []string{inStatus, c.headOnLease().Head, inStatus[:16]}

	for _, head := range heads {
		c.verifyJournal("--server", c.rollbook.server, "--head", head)
	}
	assert.Equal(t, 1, c.cli("journal", "verify", "--server", c.rollbook.server, "--head", strings.Repeat("0", 64)).Code)
	c.rollbook.Kill()
	c.verifyJournal("--journal", older)
	for _, head := range heads {
		c.verifyJournal("--journal", c.rollbook.journal, "--head", head)
		rejected := c.cli("journal", "verify", "--journal", older, "--head", head)
		assert.Equal(t, 1, rejected.Code)
		assert.Contains(t, rejected.Stderr, head)
	}
}

func TestABackupOfAStoppedJournalIsRestoredByCopyingItBack(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitUpgraded("node-01")
	c.rollbook.stop()

	backup := c.backUp("--journal", c.rollbook.journal)
	assert.Equal(t, c.verifyJournal("--journal", c.rollbook.journal).Head, c.verifyJournal("--journal", backup).Head)
	assert.Equal(t, c.mustRun("events", "--journal", c.rollbook.journal), c.mustRun("events", "--journal", backup))
	c.rollbook.restore(backup)
	c.rollbook.start()

	c.setDriverImage("driver:v3")
	assert.Equal(t, 2, r.waitComplete().Run)
	assert.Empty(t, c.journalEvents("fact.journal-gap"))
}

// startFiveNodeRun starts a run and takes it to a point where node-01 is done, node-02 is Verifying, node-03 is
// Draining and two nodes are Pending. It calls atStart once the first two nodes have started. finish checks that
// the run is still at that point, and then completes it.
func (c *cluster) startFiveNodeRun(atStart func()) (r rollout, finish func()) {
	c.t.Helper()
	c.addDriver(5)
	releases := []func(){c.blockDrain("node-03"), c.blockDrain("node-04"), c.blockDrain("node-05")}
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r = c.applyDriverRollout("maxParallel: 2, maxUnavailable: 100%")
	c.waitStarts(2)
	atStart()
	c.makeDriverReady("node-01", stuckImage)
	r.waitNode("node-01", "Current", "")
	r.waitNode("node-02", "Verifying", "")
	r.waitNode("node-03", "Draining", "")
	return r, func() {
		c.t.Helper()
		r.waitNode("node-02", "Verifying", "")
		r.waitNode("node-03", "Draining", "")
		c.barrier()
		assert.Equal(c.t, 2, r.waitPhase("Progressing", "MaxParallel").Counts["Pending"], "the nodes claimed before the restart count towards maxParallel")
		for _, release := range releases {
			release()
		}
		for _, node := range nodeNames(5)[1:] {
			c.makeDriverReady(node, stuckImage)
		}
		r.waitUpgraded(nodeNames(5)...)
		assert.Equal(c.t, countsOf(nodeNames(5)...), c.witnessReport().Cordons)
	}
}

func TestAfterLosingItsJournalMidRunRollbookAdoptsTheClaimsOnTheNodes(t *testing.T) {
	testLostVolume(t, (*controller).stop)
}

// testLostVolume ends the controller mid-run with end, deletes its journal, and checks that a new
// one finishes the run.
func testLostVolume(t *testing.T, end func(*controller)) {
	c := newCluster(t)
	_, finish := c.startFiveNodeRun(c.waitLeaseRenewal)
	lost := c.headOnLease().ID
	end(c.rollbook)
	c.must(os.RemoveAll(c.rollbook.journal))
	c.rollbook.start()

	assert.Contains(t, c.waitJournalEvents("fact.journal-gap", 1)[0].summary, lost+" was lost")
	finish()
}

func TestRestoringAnOldBackupMidRunRepeatsNoUpgrade(t *testing.T) {
	c := newClusterWithWitness(t, longLag)
	var backup string
	_, finish := c.startFiveNodeRun(func() { backup = c.backUp("--server", c.rollbook.server) })
	c.rollbook.stop()
	c.rollbook.restore(backup)
	c.rollbook.start()

	assert.Contains(t, c.waitJournalEvents("fact.journal-gap", 1)[0].summary, "older copy")
	finish()
}

func TestAFailedNodeStillHaltsTheRunAfterTheVolumeIsLost(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage("driver:crash")
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 2")
	c.waitStateLabel("node-01", "failed")
	c.rollbook.stop()
	c.must(os.RemoveAll(c.rollbook.journal))
	c.rollbook.start()

	assert.Contains(t, r.waitNode("node-01", "Failed", "").Message, "CrashLoop")
	r.waitPhase("Halted", "MaxFailed")
	c.setDriverImage("driver:v1")
	r.waitUpgraded("node-01", "node-01")
}
