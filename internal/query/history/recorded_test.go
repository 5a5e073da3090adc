package history

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/projector"
)

// answer is the fields of a list of rollouts or nodes that must never change.
// Messages may be reworded, and fields may be added.
type answer struct {
	Sequence uint64
	Items    []struct {
		Name, Phase, Reason, Target, Since string
		Run                                int
		Counts                             map[string]int
	}
}

func requireSameAnswer[T any](t *testing.T, path string, now T) {
	t.Helper()
	var recorded, read answer
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &recorded))
	require.NotEmpty(t, recorded.Items)
	text, err = json.Marshal(now)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &read))
	// A later release may add a phase, in which no node of an older journal is.
	for i, item := range read.Items[:min(len(read.Items), len(recorded.Items))] {
		maps.DeleteFunc(item.Counts, func(phase string, count int) bool {
			_, known := recorded.Items[i].Counts[phase]
			return !known && count == 0
		})
	}
	require.Equal(t, recorded, read)
}

func TestRecordedJournalsReadBackAsTheLiveAPIAnswered(t *testing.T) {
	dirs, err := filepath.Glob("../testdata/recorded/*")
	require.NoError(t, err)
	require.NotEmpty(t, dirs)
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			// A copy is opened for writing, as an upgraded controller would.
			copied := t.TempDir()
			require.NoError(t, os.CopyFS(copied, os.DirFS(filepath.Join(dir, "journal"))))
			j, err := journal.Open(copied, journal.Options{})
			require.NoError(t, err)
			defer func() { require.NoError(t, j.Close()) }()
			require.NoError(t, j.Verify(""))
			require.Greater(t, j.Info().Segments, 1)

			restored, err := Restore(j, 0)
			require.NoError(t, err)
			rollouts, err := query.Rollouts(restored, query.Page{})
			require.NoError(t, err)
			requireSameAnswer(t, filepath.Join(dir, "rollouts.json"), rollouts)
			nodes, err := query.Nodes(restored, rollouts.Items[0].Name, query.Page{})
			require.NoError(t, err)
			requireSameAnswer(t, filepath.Join(dir, "nodes.json"), nodes)

			whole := state.New()
			require.NoError(t, j.Scan(1, func(r journal.Record) error {
				e, err := event.Decode(r.Sequence, r.Data)
				if err == nil {
					projector.Apply(whole, e)
				}
				return err
			}))
			if filepath.Base(dir) == "format1" {
				// That release wrote no setbacks into its snapshots, so only the events show them.
				halted := whole.Runs.Get("", rollouts.Items[0].Name)[0]
				require.Equal(t, [2]int{1, 1}, [2]int{halted.Setbacks.Failures, halted.Setbacks.Halts})
				halted.Setbacks = event.Setbacks{}
			}
			require.Equal(t, slices.Collect(projector.Restate(whole)), slices.Collect(projector.Restate(restored)),
				"the last snapshot and its tail differ from the fold of every event")
		})
	}
}

func TestRestoreGivesTheAnswersOfTheLiveStateAcrossASnapshot(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	earlier := fixture.View()
	require.NoError(t, fixture.Journal.Rotate(earlier.Sequence, event.EncodeAll(projector.Restate(earlier))))
	fixture.Append(querytest.Progress("gpu-driver", "n2", event.Failed, querytest.CrashLoop))
	for upTo, live := range map[uint64]*state.State{0: fixture.View(), earlier.Sequence: earlier} {
		restored, err := Restore(fixture.Journal, upTo)
		require.NoError(t, err)
		want, err := query.Rollouts(live, query.Page{})
		require.NoError(t, err)
		got, err := query.Rollouts(restored, query.Page{})
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
