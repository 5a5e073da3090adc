package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
)

// Each folder has a journal from a test on real nodes, and what the running controller gave as its impact.
// That test has compared the evictions with the witness's.
func TestJournalsFromRealNodesReadAsTheyDidWhenRecorded(t *testing.T) {
	dirs, err := filepath.Glob("testdata/nodes/*")
	require.NoError(t, err)
	require.NotEmpty(t, dirs)
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			read := func(args ...string) string {
				result := invoke(t, append(args, "--journal", filepath.Join(dir, "journal"))...)
				require.Zero(t, result.code, "rollbook %v: %s", args, result.stderr)
				return result.stdout
			}
			read("journal", "verify")
			assert.Regexp(t, `DrainedFirst +held +[1-9]`, read("audit"))

			text, err := os.ReadFile(filepath.Join(dir, "impact.json"))
			require.NoError(t, err)
			var recorded, now client.Impact
			require.NoError(t, json.Unmarshal(text, &recorded))
			require.NoError(t, json.Unmarshal([]byte(read("impact", "-o", "json")), &now))
			require.NotEmpty(t, recorded.Workloads)
			assert.Equal(t, recorded.Runs, now.Runs)
			assert.Equal(t, recorded.Workloads, now.Workloads)
			assert.Equal(t, recorded.NodeSeconds, now.NodeSeconds)
			assert.Equal(t, recorded.DeviceSeconds, now.DeviceSeconds)
			assert.Equal(t, recorded.Blockers, now.Blockers)
			assert.Equal(t, recorded.Summaries, now.Summaries)
		})
	}
}
