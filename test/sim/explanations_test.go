package sim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/sim"
)

func TestTheExplanationDigestDependsOnlyOnTheSeed(t *testing.T) {
	const seeds = 10
	digests := map[uint64]bool{}
	var trace strings.Builder
	for seed := uint64(1); seed <= seeds; seed++ {
		first := sim.Run(seed, sim.Options{Explanations: true})
		require.Nil(t, first.Violation)
		assert.Equal(t, first.ExplanationDigest, sim.Run(seed, sim.Options{Explanations: true, Trace: &trace}).ExplanationDigest, "seed %d", seed)
		assert.Equal(t, first.Digest, sim.Run(seed, sim.Options{}).Digest, "explaining seed %d must not change its journal", seed)
		digests[first.ExplanationDigest] = true
	}
	assert.Len(t, digests, seeds)
	for command, field := range map[string]string{"status": `"counts":`, "why": `"blockers":`, "plan": `"findings":`} {
		assert.True(t, strings.Contains(trace.String(), field), "nothing of %s was digested", command)
	}
}
