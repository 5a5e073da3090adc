package e2e

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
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
	assert.Contains(t, c.mustRun("audit", driver, "-o", "csv", "--server", c.rollbook.server).Stdout, ",Upgraded,", "the run has a summary")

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

func TestAuditAndImpactOfABadTagAndItsRollbackOutlastRetention(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", Replicas: 4})
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	var node string
	c.eventually(func(context.Context) error {
		if deletions := c.journalEvents("result.delete-pod"); len(deletions) > 0 {
			node = deletions[0].node
			return nil
		}
		return errors.New("no driver was replaced")
	})
	c.waitDriverPod(node, stuckImage)
	c.setDriverImage("driver:v1")
	c.waitDriverPod(node, "driver:v1")
	r.waitComplete()
	c.setDriverImage("driver:v2")
	r.waitUpgraded(node, node, "node-01", "node-02")

	evidence := func(source ...string) (rows string, cost client.Impact) {
		c.must(json.Unmarshal([]byte(c.mustRun(append([]string{"impact", driver, "-o", "json"}, source...)...).Stdout), &cost))
		return c.mustRun(append([]string{"audit", driver, "-o", "csv"}, source...)...).Stdout, cost
	}
	var rows string
	var cost client.Impact
	c.eventually(func(context.Context) error {
		if rows, cost = evidence("--server", c.rollbook.server); cost.Open || len(cost.Runs) < 3 {
			return fmt.Errorf("the impact is still %+v", cost)
		}
		return nil
	})
	table, err := csv.NewReader(strings.NewReader(rows)).ReadAll()
	c.must(err)
	require.Len(t, table, 5)
	assert.Equal(t, []string{"1", "driver:v1", stuckImage, "Superseded"}, []string{table[1][1], table[1][5], table[1][6], table[1][11]})
	assert.Equal(t, []string{"2", stuckImage, "driver:v1", "Upgraded"}, []string{table[2][1], table[2][5], table[2][6], table[2][11]})
	evictions := 0
	for _, row := range table[1:] {
		n, err := strconv.Atoi(row[13])
		c.must(err)
		evictions += n
	}
	require.Len(t, cost.Workloads, 1)
	assert.Equal(t, cost.Workloads[0].Evictions, evictions)

	end := c.verifyJournal("--server", c.rollbook.server).Last
	c.rollbook.flags = []string{"--retain-age", "1s"}
	c.rollbook.restart()
	c.growJournalUntil(func(j client.Journal) bool { return j.First > end })
	backup := c.backUp("--server", c.rollbook.server)
	assertSame := func(source ...string) {
		c.verifyJournal(source...)
		laterRows, laterCost := evidence(source...)
		assert.Len(t, laterCost.Summaries, 3)
		laterCost.Summaries = nil
		assert.Equal(t, rows, laterRows)
		assert.Equal(t, cost, laterCost)
	}
	assertSame("--server", c.rollbook.server)
	assertSame("--journal", backup)
	c.rollbook.Kill()
	c.rollbook.restore(backup)
	c.rollbook.start()
	assertSame("--server", c.rollbook.server)
}
