package audit_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/projector"
)

const recorded = "../query/testdata/recorded/format1/journal"

func open(t testing.TB, dir string) *journal.Journal {
	j, err := journal.OpenReadOnly(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, j.Close()) })
	return j
}

func checked(r *audit.Report, p audit.Promise) (n int) {
	for _, c := range r.Checks {
		if c.Promise == p {
			n = c.Checked
		}
	}
	return n
}

func TestRecordedJournalPassesBeforeAndAfterRetention(t *testing.T) {
	whole, err := audit.Journal(t.Context(), open(t, recorded), audit.Scope{})
	require.NoError(t, err)
	assert.Empty(t, whole.Findings)
	assert.Equal(t, 1, checked(whole, audit.Replay), "two segments have one snapshot between them")
	assert.Positive(t, checked(whole, audit.DrainedFirst))
	require.NotEmpty(t, whole.Gaps)
	assert.Equal(t, audit.Downtime, whole.Gaps[0].Kind)

	dir := filepath.Join(t.TempDir(), "journal")
	require.NoError(t, os.CopyFS(dir, os.DirFS(recorded)))
	require.NoError(t, os.Remove(filepath.Join(dir, "0000000001.segment")))
	rest, err := audit.Journal(t.Context(), open(t, dir), audit.Scope{})
	require.NoError(t, err)
	assert.Empty(t, rest.Findings)
	require.NotEmpty(t, rest.Gaps)
	assert.Equal(t, audit.Retention, rest.Gaps[0].Kind)
	assert.Equal(t, rest.First.Sequence-1, rest.Gaps[0].To.Sequence)
	assertSameRuns(t, whole, rest)
}

// assertSameRuns checks that both reports have every run, and that only the second says that it lacks events of the first run.
func assertSameRuns(t *testing.T, whole, rest *audit.Report) {
	runs := slices.Clone(rest.Runs)
	assert.Equal(t, runs[0].Started <= rest.Gaps[0].To.Time, runs[0].Partial || runs[0].Gone)
	for i := range runs {
		runs[i].Partial, runs[i].Gone = false, false
	}
	assert.Equal(t, whole.Runs, runs)
}

// rewrite copies the recorded journal with one snapshot, which is taken while further batches are
// appended. forge may change the copied records at the snapshot's end.
func rewrite(t *testing.T, through int, forge func(repeats [][]byte) [][]byte) string {
	var batches [][][]byte
	var batch [][]byte
	require.NoError(t, open(t, recorded).Scan(1, func(r journal.Record) error {
		if batch = append(batch, bytes.Clone(r.Data)); r.EndsBatch {
			batches, batch = append(batches, batch), nil
		}
		return nil
	}))
	dir := t.TempDir()
	j, err := journal.Open(dir, journal.Options{})
	require.NoError(t, err)
	through = through * len(batches) / 100
	const lag = 12
	for _, batch := range batches[:through+lag] {
		require.NoError(t, j.Append(batch))
	}
	s, err := history.Restore(j, uint64(len(slices.Concat(batches[:through]...))))
	require.NoError(t, err)
	asOf, snapshot := s.Sequence, event.EncodeAll(projector.Restate(s))
	if restated := snapshot; forge != nil {
		asOf, snapshot = j.Info().Last, func(yield func([]byte, error) bool) {
			restated(yield)
			for _, record := range forge(slices.Concat(batches[through : through+lag]...)) {
				yield(record, nil)
			}
		}
	}
	require.NoError(t, j.Rotate(asOf, snapshot))
	for _, batch := range batches[through+lag:] {
		require.NoError(t, j.Append(batch))
	}
	require.NoError(t, j.Close())
	return dir
}

func TestSnapshotTakenDuringAppendsPassesBeforeAndAfterRetention(t *testing.T) {
	want := state.New()
	require.NoError(t, open(t, recorded).Scan(1, func(r journal.Record) error {
		e, err := event.Decode(r.Sequence, r.Data)
		if err == nil {
			projector.Apply(want, e)
		}
		return err
	}))
	for _, percent := range []int{10, 30, 50, 70} {
		dir := rewrite(t, percent, nil)
		whole, err := audit.Journal(t.Context(), open(t, dir), audit.Scope{})
		require.NoError(t, err)
		assert.Empty(t, whole.Findings)
		assert.Equal(t, 1, checked(whole, audit.Replay))

		require.NoError(t, os.Remove(filepath.Join(dir, "0000000001.segment")))
		j := open(t, dir)
		rest, err := audit.Journal(t.Context(), j, audit.Scope{})
		require.NoError(t, err)
		assert.Empty(t, rest.Findings)
		assertSameRuns(t, whole, rest)
		assert.Less(t, rest.First.Sequence, j.Info().First, "the repeated events are judged too")
		assert.Equal(t, rest.First.Sequence-1, rest.Gaps[0].To.Sequence)

		got, err := history.Restore(j, 0)
		require.NoError(t, err)
		assert.Equal(t, slices.Collect(projector.Restate(want)), slices.Collect(projector.Restate(got)))
	}
}

func TestASnapshotThatRepeatsOtherEventsIsFound(t *testing.T) {
	report, err := audit.Journal(t.Context(), open(t, rewrite(t, 50, func(repeats [][]byte) [][]byte {
		repeats[1] = repeats[0]
		return repeats
	})), audit.Scope{})
	require.NoError(t, err)
	require.Len(t, report.Findings, 1)
	assert.Equal(t, audit.Replay, report.Findings[0].Promise)
	assert.Contains(t, report.Findings[0].Detail, "repeats this event otherwise")
}

// fleet writes the journal of a version rollout over 5,000 nodes with 30 pods each.
func fleet(b *testing.B) string {
	dir := b.TempDir()
	j, err := journal.Open(dir, journal.Options{})
	require.NoError(b, err)
	var records [][]byte
	s := &scenario{nodes: map[string]event.Node{}, record: func(e event.Event) {
		record, err := event.Encode(e)
		require.NoError(b, err)
		if records = append(records, record); len(records) == 5000 {
			require.NoError(b, j.Append(records))
			records = nil
		}
	}}
	s.emit(&event.Rollout{Ref: event.Ref{Name: "os", UID: "os"}, Spec: event.Spec{
		Version: &event.VersionSpec{}, Mode: event.Drain, MaxParallel: event.Amount{Value: 1}, MaxUnavailable: event.Amount{Value: 1},
		Topology: []event.Topology{{Key: "zone", OneAtATime: true}},
	}})
	const nodes, pods = 5000, 30
	podOf := func(node string, i int) event.Ref {
		return event.Ref{Namespace: "apps", Name: fmt.Sprint(node, "-", i), UID: event.UID(fmt.Sprint("uid-", node, "-", i))}
	}
	for n := range nodes {
		name := fmt.Sprint("node-", n)
		s.nodes[name] = event.Node{Ref: event.Ref{Name: name, UID: event.UID(name)}, Ready: true, Labels: event.Labels{{Key: "zone", Value: fmt.Sprint(n % 3)}}}
		s.emit(new(s.nodes[name]))
		for i := range pods {
			s.emit(&event.Pod{Ref: podOf(name, i), Node: name, Controller: "ReplicaSet", Ready: true})
		}
	}
	for n := range nodes {
		name := fmt.Sprint("node-", n)
		s.upgrade(name)
		for i := range pods {
			s.emit(&event.Gone{Kind: event.Pods, Ref: podOf(name, i), Node: name})
		}
	}
	require.NoError(b, j.Append(records))
	require.NoError(b, j.Close())
	return dir
}

func BenchmarkAgainstReplay(b *testing.B) {
	j := open(b, fleet(b))
	b.Run("replay", func(b *testing.B) {
		for b.Loop() {
			s := state.New()
			require.NoError(b, j.Scan(1, func(r journal.Record) error {
				e, err := event.Decode(r.Sequence, r.Data)
				if err == nil {
					projector.Apply(s, e)
				}
				return err
			}))
		}
	})
	b.Run("audit", func(b *testing.B) {
		for b.Loop() {
			report, err := audit.Journal(b.Context(), j, audit.Scope{})
			require.NoError(b, err)
			require.True(b, report.Passed)
			require.Len(b, report.Upgrades, 5000)
		}
	})
}
