package mirror

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/internal/state"
)

func statusAt(phase event.RolloutPhase, since time.Duration) *event.RolloutStatus {
	s := querytest.RolloutStatus("r", phase, event.Reason{})
	s.Since = event.TimeOf(querytest.Start.Add(since))
	return s
}

func TestAStatusHasEveryCountAndTheDaemonSetsOfItsTarget(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	summary, err := query.Rollout(fixture.View(), "gpu-driver")
	require.NoError(t, err)
	status := statusOf(summary, fixture.View().RolloutStatus("gpu-driver"), "", nil)
	assert.Len(t, status.Counts, 11)
	assert.Len(t, status.Blocked, 3)
	assert.Equal(t, []v1alpha1.DaemonSetStatus{{Namespace: "gpu", Name: "driver", UID: "uid-of-the-daemonset", Generation: 2, Revision: "6f7d9c"}}, status.DaemonSets)
}

func TestMoreFailedNamesTheFailedNodesThatAreNotListed(t *testing.T) {
	s := state.New()
	for name, phase := range map[string]event.NodePhase{"a": event.Failed, "b": event.Deferred, "c": event.Failed, "d": event.Failed} {
		s.PutProgress(&event.Progress{Rollout: "r", Node: name, Phase: phase})
	}
	assert.Equal(t, []string{"c", "d"}, moreFailed(s, "r", 1))
	assert.Nil(t, moreFailed(s, "r", 3))
}

func TestConditionsAreThoseThatKstatusReads(t *testing.T) {
	for phase, want := range map[event.RolloutPhase][]string{
		event.Complete: {"Ready"}, event.Progressing: {"Reconciling"}, event.RolloutWaiting: {"Reconciling"},
		event.Stalled: {"Stalled"}, event.Halted: {"Stalled"}, event.Paused: nil,
	} {
		var trueTypes []string
		conditions := statusOf(client.Rollout{Phase: string(phase)}, statusAt(phase, 0), "", nil).Conditions
		for _, c := range conditions {
			assert.NotEmpty(t, c.Reason)
			if c.Status == metav1.ConditionTrue {
				trueTypes = append(trueTypes, c.Type)
			}
		}
		assert.Len(t, conditions, 3)
		assert.Equal(t, want, trueTypes, phase)
	}
}

func TestAConditionKeepsItsTimeUntilItsStatusChanges(t *testing.T) {
	before := statusOf(client.Rollout{}, statusAt(event.Progressing, 0), "", nil).Conditions
	after := statusOf(client.Rollout{}, statusAt(event.Halted, time.Hour), "", before).Conditions
	assert.Equal(t, querytest.Start, after[0].LastTransitionTime.Time, "Ready")
	assert.Equal(t, querytest.Start.Add(time.Hour), after[2].LastTransitionTime.Time, "Stalled")
}

func TestAPatchTestsTheUIDRemovesEmptyListsAndKeepsAnUnknownHead(t *testing.T) {
	encoded, err := statusPatch("uid-r", v1alpha1.NodeRolloutStatus{Phase: "Complete"})
	require.NoError(t, err)
	var patch []operation
	require.NoError(t, json.Unmarshal(encoded, &patch))
	assert.Equal(t, operation{"test", "/metadata/uid", json.RawMessage(`"uid-r"`)}, patch[0])
	assert.Contains(t, patch, operation{"add", "/status/phase", json.RawMessage(`"Complete"`)})
	assert.Contains(t, patch, operation{Op: "remove", Path: "/status/failed"})
	assert.NotContains(t, string(encoded), "journalHead")
}

func TestUrgentChangesAreWrittenSoonerThanCounts(t *testing.T) {
	written := statusAt(event.Progressing, 0)
	wait := func(c statusCache, decided *event.RolloutStatus, head string) time.Duration {
		at, waits := c.due(8, decided, head)
		require.True(t, waits)
		return at.Sub(c.checked)
	}
	c := statusCache{decided: written, sequence: 7, checked: querytest.Start}
	_, waits := c.due(7, statusAt(event.Complete, 0), "")
	assert.False(t, waits, "the view is not new")
	at, waits := c.due(7, written, "")
	assert.True(t, waits, "a node in progress can turn slow without an event")
	assert.Equal(t, quietEvery, at.Sub(c.checked))
	_, waits = c.due(7, statusAt(event.Halted, 0), "")
	assert.True(t, waits, "so can the node that a halted rollout's repair waits for")
	assert.False(t, c.differs(c.written))

	reworded, retargeted := *written, *written
	reworded.Reason.Code, retargeted.Target = event.MaxParallel, event.Target{Name: "other"}
	assert.Equal(t, countsEvery, wait(c, written, ""))
	assert.Equal(t, countsEvery, wait(c, &reworded, ""))
	assert.Equal(t, urgentEvery, wait(c, &retargeted, ""))
	assert.Equal(t, urgentEvery, wait(c, statusAt(event.Halted, 0), ""))
	assert.Equal(t, urgentEvery, wait(c, written, "head"))

	for failures, want := range map[int]time.Duration{1: firstBackoff, 2: 2 * firstBackoff, 1000: longestBackoff} {
		c.failures = failures
		assert.Equal(t, want, wait(c, written, ""))
		assert.True(t, c.differs(c.written), "a request that failed may have landed")
	}
}

func TestTheHeadIsFixedWhenARunCompletes(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	var heads map[event.UID]string
	publish := func(head string, body event.Body) string {
		batch := fixture.Append(body)
		heads = headsAfter(heads, fixture.View(), batch, head)
		return heads[querytest.UID("gpu-driver")]
	}
	assert.Empty(t, publish("a", &event.Run{Rollout: "gpu-driver", Number: 1, Outcome: event.RunSuperseded}))
	assert.Equal(t, "b", publish("b", &event.Run{Rollout: "gpu-driver", Number: 2, Outcome: event.RunComplete}))
	assert.Equal(t, "b", publish("c", &event.Run{Rollout: "gpu-driver", Number: 3}))
}
