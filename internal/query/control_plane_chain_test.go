package query_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/explain"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestWorkersNameWhatKeepsTheControlPlanesRolloutFromLookingAtItsNodes(t *testing.T) {
	f, server := querytest.New(t), querytest.Node("n1")
	f.Append(server, querytest.Rollout("workers"), querytest.Rollout("servers"),
		querytest.RolloutStatus("servers", event.Progressing, event.Reason{Code: event.NotSynced, Via: string(event.Jobs)}),
		querytest.RolloutStatus("workers", event.RolloutWaiting, event.Reason{Code: event.AwaitingControlPlane, Object: server.Ref, Via: "servers"}))

	root := explain.New(f.View(), "workers").RolloutChain().Root()

	assert.Equal(t, "servers", root.Rollout)
	assert.Equal(t, event.NotSynced, root.Reason.Code)

	// Rows that were recorded before the rollout became NotSynced.
	for _, row := range []*event.Progress{
		querytest.Progress("servers", "n1", event.Current, event.NoReason),
		querytest.Progress("servers", "n1", event.Pending, event.Queued.Reason()),
	} {
		f.Append(row)
		root := explain.New(f.View(), "workers").RolloutChain().Root()
		assert.Equal(t, "servers", root.Rollout, row.Phase)
		assert.Equal(t, event.NotSynced, root.Reason.Code, row.Phase)
	}
}
