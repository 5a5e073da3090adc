package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/api/client"
)

func TestRetainSizeDropsTheOldestSegmentsAndARestartStillKnowsTheRuns(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	const limit = 512 << 10
	c.rollbook.flags = []string{"--retain-size", "512Ki"}
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitUpgraded("node-01")
	endOfRun := c.verifyJournal("--server", c.rollbook.server).Last

	c.growJournalUntil(func(j client.Journal) bool { return j.First > endOfRun })
	c.rollbook.restart()
	kept := c.verifyJournal("--server", c.rollbook.server)
	assert.Greater(t, kept.Segments, 1)
	assert.LessOrEqual(t, kept.Size, int64(limit*3/2), "the newest file is larger than its frames")
	assert.Empty(t, c.journalEvents("command.delete-pod"))

	c.setDriverImage("driver:v3")
	assert.Equal(t, 2, r.waitComplete().Run)
}

func TestRetainAgeDropsOldEventsAndARestartStillKnowsTheRuns(t *testing.T) {
	// A busy controller checks the age limit after each batch, and an idle one only every ten
	// seconds, so keep it busy.
	testRetainAge(t, func(c *cluster) { c.addRandomLabels("node-01", 1) })
}

// testRetainAge checks that --retain-age drops a finished run's events. It calls meanwhile
// repeatedly while it waits.
func testRetainAge(t *testing.T, meanwhile func(*cluster)) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	c.rollbook.flags = []string{"--retain-age", "1s"}
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitUpgraded("node-01")
	journal, err := c.rollbook.api.Journal(c.ctx)
	c.must(err)

	c.eventually(func(ctx context.Context) error {
		meanwhile(c)
		now, err := c.rollbook.api.Journal(ctx)
		if err == nil && now.First <= journal.Last {
			return fmt.Errorf("events from %d are still kept; the run ended at %d", now.First, journal.Last)
		}
		return err
	})
	c.rollbook.restart()
	assert.Equal(t, 1, r.waitComplete().Run)
	assert.Empty(t, c.journalEvents("fact.journal-gap"))
}
