package sim_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/query/impact"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/test/sim"
)

func TestImpactCountsTheEvictionsThatTheClusterCarriedOut(t *testing.T) {
	total := 0
	for seed := uint64(1); seed <= *auditSeeds/2; seed++ {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			records, evicted, whole := sim.RunForEvictions(seed)
			if whole {
				checkImpact(t, records, evicted)
				total += len(evicted)
			}
		})
	}
	assert.Positive(t, total)
}

func checkImpact(t *testing.T, records [][]byte, evicted []event.Ref) {
	j, err := journal.Open(t.TempDir(), journal.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, j.Close()) }()
	require.NoError(t, j.Append(records))
	var now time.Time // The present of a stopped journal is its last event.
	m, err := history.NewStoppedReader(j).At(t.Context(), "", now)
	require.NoError(t, err)
	reader := impact.NewReader(j)

	all, err := reader.Total(t.Context(), m, "", "", now)
	require.NoError(t, err)
	if strings.Contains(strings.Join(all.Missing, ""), "had no answer") {
		// Something else may have removed a pod whose eviction had no answer.
		assert.GreaterOrEqual(t, evictionsOf(all), len(evicted))
	} else {
		assert.Equal(t, len(evicted), evictionsOf(all))
	}

	ofRuns := 0
	for _, run := range all.Runs {
		one, err := reader.Run(t.Context(), m, run.Rollout, strconv.Itoa(run.Number), now)
		require.NoError(t, err)
		ofRuns += evictionsOf(one)
	}
	assert.Equal(t, evictionsOf(all), ofRuns, "the sum of the runs")

	for _, ref := range evicted {
		detail, err := reader.Pod(t.Context(), m, ref.Namespace, ref.Name, now)
		require.NoError(t, err)
		denied := slices.ContainsFunc(detail.Pods, func(p client.Pod) bool { return p.UID == string(ref.UID) && p.Removal == nil })
		assert.False(t, denied, "why says that rollbook did not evict %s", ref)
	}
}

func evictionsOf(cost *client.Impact) (n int) {
	for _, w := range cost.Workloads {
		n += w.Evictions
	}
	return n
}
