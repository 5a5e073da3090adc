package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim"
)

func TestAuditsRowsAddUpToTheJournalsEvictions(t *testing.T) {
	type key struct {
		rollout, node string
		run           int
	}
	outcomes := map[audit.Outcome]int{}
	for seed := uint64(1); seed <= *auditSeeds/2; seed++ {
		accepted, listed := map[key]int{}, map[key]int{}
		_, report, _, err := sim.RunAudited(seed, sim.Options{}, func(e *event.Event) {
			if r, ok := e.Body.(*event.Result); ok && r.Action == event.Evict && r.Outcome == event.Done {
				accepted[key{r.Rollout, r.Node, r.Run}]++
			}
		})
		require.NoError(t, err)
		for _, u := range report.Upgrades {
			if outcomes[u.Outcome]++; u.Evictions > 0 {
				listed[key{u.Rollout, u.Node, u.Run}] += u.Evictions
			}
		}
		assert.Equal(t, accepted, listed, "seed %d", seed)
	}
	t.Log(outcomes)
	assert.Positive(t, outcomes[audit.Released])
	assert.Positive(t, outcomes[audit.Superseded])
}
