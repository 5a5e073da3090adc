//go:build nodes

package nodes_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
)

// runsGetSummaries adds a run that costs a workload something, and sets a size limit so small that a finished run gets its summary at once.
func runsGetSummaries(c *cluster) {
	driverRolls(c)
	var impact client.Impact
	c.eventually(func(context.Context) error {
		if impact, _ = c.impact(); impact.Open {
			return errors.New("the runs' impact can still grow")
		}
		return nil
	})
	require.Empty(c.t, c.stdout("events", "--type=fact.summary"))
	c.must(c.SetChartValues(c.ctx(), "journal.retainSize=2Mi"))
	c.eventually(func(context.Context) error {
		events := c.stdout("events", "--type=fact.summary")
		for _, run := range impact.Runs {
			if !strings.Contains(events, fmt.Sprintf("run %d of %s has a summary", run.Number, run.Rollout)) {
				return fmt.Errorf("run %d of %s has no summary", run.Number, run.Rollout)
			}
		}
		return nil
	})
}

// summariesOutlastTheEvents has retention drop the events of every earlier scenario.
func summariesOutlastTheEvents(c *cluster) {
	rows := c.stdout("audit", "--output=csv")
	before, _ := c.impact()
	require.NotEmpty(c.t, before.Workloads)
	require.NotEmpty(c.t, before.DeviceSeconds)
	require.Empty(c.t, before.Summaries, "the figures to compare with must come from events")
	end, err := c.verifyJournal(c.ctx())
	c.must(err)

	c.must(c.SetChartValues(c.ctx(), "journal.retainAge=1s"))
	c.eventually(func(ctx context.Context) error {
		now, err := c.verifyJournal(ctx)
		if err == nil && now.First <= end.Last {
			return fmt.Errorf("events from %d are still kept; the runs ended by %d", now.First, end.Last)
		}
		return err
	})
	c.must(c.SetChartValues(c.ctx(), "journal.retainAge=", "journal.retainSize="))

	after, _ := c.impact()
	assert.Len(c.t, after.Summaries, len(before.Runs))
	assert.Equal(c.t, before.Workloads, after.Workloads)
	assert.InDelta(c.t, before.NodeSeconds, after.NodeSeconds, 0.01)
	assert.InDeltaMapValues(c.t, before.DeviceSeconds, after.DeviceSeconds, 0.01)
	assert.Equal(c.t, before.Blockers, after.Blockers)
	assert.Equal(c.t, rows, c.stdout("audit", "--output=csv"))
}

func (c *cluster) verifyJournal(ctx context.Context) (journal client.Journal, err error) {
	result, err := c.Rollbook(ctx, "journal", "verify", "--output=json")
	if err != nil {
		return journal, err
	}
	if result.Code != 0 {
		return journal, errors.New(result.Stderr)
	}
	err = json.Unmarshal([]byte(result.Stdout), &journal)
	return journal, err
}
