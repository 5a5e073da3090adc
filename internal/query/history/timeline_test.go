package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestANodeIsUpgradedIfItsReleaseWasVerified(t *testing.T) {
	type row struct {
		phase event.NodePhase
		code  event.Code
	}
	for name, c := range map[string]struct {
		rows     []row
		upgraded bool
	}{
		"after its hooks":        {[]row{{event.Releasing, event.Verified}, {event.Current, ""}}, true},
		"after an overdue hook":  {[]row{{event.Failed, event.AfterHookTimeout}, {event.Releasing, event.Verified}, {event.Current, ""}}, true},
		"the sentinel is stale":  {[]row{{event.Releasing, event.Verified}, {event.Deferred, event.StaleSentinel}}, true},
		"it asks again":          {[]row{{event.Releasing, event.Verified}, {event.Pending, event.Queued}}, true},
		"its before has failed":  {[]row{{event.Releasing, event.BeforeHookFailed}, {event.Pending, event.BeforeHookFailed}}, false},
		"it has rebooted itself": {[]row{{event.Releasing, event.AlreadyCurrent}, {event.Current, ""}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			fixture := querytest.New(t)
			fixture.Queue("n1")
			begins := []row{{event.Cordoning, event.Claiming}, {event.Waiting, event.BeforeHook}, {event.Draining, event.Evicting}, {event.Waiting, event.AfterHook}}
			for _, r := range append(begins, c.rows...) {
				fixture.Append(querytest.Progress(rolloutName, "n1", r.phase, r.code.Reason()))
			}
			line, err := presentOf(t, fixture).Timeline(t.Context(), rolloutName, LatestRun, query.Page{})
			require.NoError(t, err)
			require.Len(t, line.Nodes, 1)
			node := line.Nodes[0]
			assert.Equal(t, c.upgraded, node.Upgraded)
			assert.Equal(t, []string{"BeforeHook", "Evicting", "AfterHook"}, []string{node.Spans[2].Reason, node.Spans[3].Reason, node.Spans[4].Reason})
			assert.Equal(t, second(len(begins)+len(c.rows)+1), node.Ended)
		})
	}
}

func TestANodeThatLeavesTheRolloutIsUpgradedIfItWasVerifiedFirst(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Queue("n1", "n2", "n3")
	for node, why := range map[string]event.Code{"n1": event.Verified, "n2": event.NotSelected} {
		fixture.Append(querytest.Progress(rolloutName, node, event.Cordoning, event.Claiming.Reason()))
		fixture.Append(querytest.Progress(rolloutName, node, event.Releasing, why.Reason()))
		fixture.Append(&event.NodeLeft{Rollout: rolloutName, Node: node, Run: 1, Reason: event.NotSelected.Reason()})
	}
	line := timelineOf(t, NewStoppedReader(fixture.Journal), LatestRun)
	assert.True(t, line.Nodes[0].Upgraded)
	assert.False(t, line.Nodes[1].Upgraded)
	r, err := presentOf(t, fixture).Rollout(t.Context(), rolloutName)
	require.NoError(t, err)
	require.NotNil(t, r.Estimate, "the upgrade is a sample too")
	assert.Equal(t, 1, r.Estimate.Samples)
}
