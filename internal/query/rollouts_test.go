package query

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func namesOf(nodes []client.Node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

func TestARolloutNamesWhatBlocksIt(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	r, err := Rollout(fixture.View(), "gpu-driver")
	require.NoError(t, err)
	assert.Contains(t, r.Message, "maxParallel (1) is reached by n2.")
	assert.Equal(t, 5, r.Nodes)
	assert.Len(t, r.Counts, 11)
	assert.Equal(t, []string{"n2", "n4", "n3"}, namesOf(r.Blocked), "claimed first, Deferred last")

	nodes, err := Nodes(fixture.View(), "gpu-driver", Page{})
	require.NoError(t, err)
	queued := nodes.Items[4]
	assert.Equal(t, "MaxParallel", queued.Reason)
	assert.Equal(t, r.Message, queued.Message)
	assert.False(t, queued.Blocked)
}

func TestCompleteCountsAndNamesDeferredNodes(t *testing.T) {
	fixture := querytest.New(t)
	message := func() string {
		r, err := Rollout(fixture.View(), "r")
		require.NoError(t, err)
		return r.Message
	}
	fixture.Append(querytest.Rollout("r"), querytest.RolloutStatus("r", event.Complete, event.Reason{Code: event.UpToDate}))
	assert.Equal(t, "No node is selected, so there is nothing to upgrade.", message())
	fixture.Append(querytest.Progress("r", "a", event.Current, event.Reason{}), querytest.Progress("r", "b", event.Current, event.Reason{}))
	assert.Equal(t, "All 2 nodes are on the target.", message())
	fixture.Append(querytest.Progress("r", "c", event.Deferred, event.Reason{Code: event.Cordoned}))
	assert.Equal(t, "2 of 3 nodes are on the target; 1 is Deferred: c (Cordoned).", message())
}

func TestARolloutDoesNotGrowWithTheCluster(t *testing.T) {
	fixture := querytest.New(t)
	batch := []event.Body{querytest.Rollout("r"), querytest.RolloutStatus("r", event.Complete, event.Reason{Code: event.UpToDate})}
	for i := range 5000 {
		batch = append(batch, querytest.Progress("r", fmt.Sprintf("n%04d", i), event.Deferred, event.Reason{Code: event.Skipped}))
	}
	fixture.Append(batch...)
	r, err := Rollout(fixture.View(), "r")
	require.NoError(t, err)
	assert.Contains(t, r.Message, "5000 are Deferred")
	assert.Contains(t, r.Message, "and 4990 more")
	assert.Equal(t, 4990, r.Unlisted)
	encoded, err := printable.JSON(r)
	require.NoError(t, err)
	assert.Less(t, len(encoded), 8000)
}

func TestARolloutIsNotSyncedUntilItHasItsOwnStatus(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	successor := querytest.Rollout("gpu-driver")
	successor.UID = "another"
	fixture.Append(successor, querytest.Rollout("new"))
	list, err := Rollouts(fixture.View(), Page{})
	require.NoError(t, err)
	require.Len(t, list.Items, 2)
	for _, r := range list.Items {
		assert.Equal(t, "Progressing NotSynced 0", fmt.Sprint(r.Phase, " ", r.Reason, " ", r.Nodes))
	}
}

func TestALostViewAddsAWarningAndLeavesTheItems(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	before, err := Rollouts(fixture.View(), Page{})
	require.NoError(t, err)
	assert.True(t, before.Synced)
	assert.Empty(t, before.Warning)
	for _, step := range []struct {
		body    event.Body
		warning string
	}{
		{&event.View{Kind: event.Pods, Detail: "connection refused"}, "no current view of pods: connection refused."},
		{&event.View{Kind: event.Budgets, Forbidden: true}, "--verb=list,watch --resource=poddisruptionbudgets.policy"},
		{&event.Stopped{}, "has stopped"},
	} {
		fixture.Append(step.body)
		after, err := Rollouts(fixture.View(), Page{})
		require.NoError(t, err)
		assert.False(t, after.Synced)
		assert.Contains(t, after.Warning, step.warning)
		assert.Equal(t, before.Items, after.Items)
	}
}

func TestTheNextPageIsRightEvenIfTheLastItemWasRemoved(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	first, err := Nodes(fixture.View(), "gpu-driver", Page{Limit: 2})
	require.NoError(t, err)
	fixture.Append(&event.NodeLeft{Rollout: "gpu-driver", Node: "n2"})
	rest, err := Nodes(fixture.View(), "gpu-driver", Page{Limit: 3, Continue: first.Continue})
	require.NoError(t, err)
	assert.Equal(t, []string{"n3", "n4", "n5"}, namesOf(rest.Items))
	assert.Empty(t, rest.Continue)
}

func TestAnObservedRolloutSaysThatOnDeleteWillNotMoveByItself(t *testing.T) {
	fixture, rollout := querytest.New(t), querytest.Rollout("r")
	rollout.Spec.Mode = event.Observe
	pod := &event.Pod{Ref: event.Ref{Namespace: "gpu", Name: "driver-a"}, Node: "a", DaemonSet: querytest.DaemonSet.UID}
	fixture.Append(rollout, pod, &event.DaemonSet{Ref: querytest.DaemonSet, OnDelete: true},
		querytest.Progress("r", "a", event.Pending, event.Reason{Code: event.AwaitingRollout, Object: pod.Ref}),
		querytest.RolloutStatus("r", event.Progressing, event.Reason{Code: event.InProgress}))
	r, err := Rollout(fixture.View(), "r")
	require.NoError(t, err)
	assert.Contains(t, r.Message, "Kubernetes has yet to replace the pod on a. DaemonSet gpu/driver is OnDelete")
}
