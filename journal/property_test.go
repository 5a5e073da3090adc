package journal

import (
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// model is a journal in memory. Each segment is its snapshot, then its records.
type model struct {
	segments [][]Record
	last     uint64
	heads    []Info
}

func (m *model) add(records [][]byte, snapshot bool) {
	if snapshot {
		m.segments = append(m.segments, nil)
	}
	newest := &m.segments[len(m.segments)-1]
	for i, data := range records {
		if !snapshot {
			m.last++
		}
		*newest = append(*newest, Record{Sequence: m.last, Data: data, Snapshot: snapshot, EndsBatch: i == len(records)-1})
	}
}

func (m *model) scan(from uint64) (seen []string) {
	for _, r := range slices.Concat(m.segments...) {
		if !r.Snapshot && r.Sequence >= from {
			seen = append(seen, formatRecord(r))
		}
	}
	return seen
}

func (m *model) restore(upTo uint64) (seen []string) {
	i := slices.IndexFunc(m.segments, func(s []Record) bool {
		return slices.ContainsFunc(s, func(r Record) bool { return !r.Snapshot && r.Sequence == upTo })
	})
	if upTo == 0 {
		i = len(m.segments) - 1
	}
	for _, r := range m.segments[i] {
		seen = append(seen, formatRecord(r))
		if upTo != 0 && r.Sequence >= upTo && r.EndsBatch {
			break
		}
	}
	return seen
}

// defaultFlag sets one of rapid's flags, unless the command line did.
func defaultFlag(t *testing.T, name, value string) {
	t.Helper()
	if f := flag.Lookup(name); f.Value.String() == f.DefValue {
		require.NoError(t, f.Value.Set(value))
	}
}

func TestJournalMatchesItsModel(t *testing.T) {
	t.Parallel()
	defaultFlag(t, "rapid.seed", "1")
	defaultFlag(t, "rapid.checks", "10")
	sizes := rapid.SampledFrom([]int{0, 0, 1, 1, 60, 60, 127, 128, 400, 400, 400, pageSize, frameTarget, groupTarget / 2})
	records := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) []byte {
		return noise(rapid.Uint64Range(0, 3).Draw(t, "seed"), sizes.Draw(t, "size"))
	}), 0, 5)
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(parent, "")
		require.NoError(t, err)
		j, err := Open(dir, Options{})
		require.NoError(t, err)
		defer func() { require.NoError(t, j.Close()) }()
		m := model{segments: make([][]Record, 1), heads: []Info{j.Info()}}
		appendBatch := func(t *rapid.T) {
			b := records.Draw(t, "batch")
			require.NoError(t, j.Append(b))
			m.add(b, false)
		}
		t.Repeat(map[string]func(*rapid.T){
			"append":      appendBatch,
			"append more": appendBatch,
			"bind":        func(t *rapid.T) { require.NoError(t, j.Bind("blue")) },
			"rotate": func(t *rapid.T) {
				b, meanwhile := records.Draw(t, "snapshot"), records.Draw(t, "meanwhile")
				require.NoError(t, j.Rotate(m.last, snapshotOf(b, func() error { return j.Append(meanwhile) })))
				m.add(meanwhile, false)
				m.add(slices.Concat(b, meanwhile), true)
			},
			"reopen": func(t *rapid.T) {
				before := j.Info()
				require.NoError(t, j.Close())
				j, err = Open(dir, Options{})
				require.NoError(t, err)
				require.Equal(t, before, j.Info())
			},
			"read": func(t *rapid.T) {
				sequence := rapid.Uint64Range(0, m.last).Draw(t, "sequence")
				seen, err := collect(j.Scan, sequence)
				require.NoError(t, err)
				require.True(t, slices.Equal(m.scan(sequence), seen))
				seen, err = collect(j.Restore, sequence)
				require.NoError(t, err)
				require.True(t, slices.Equal(m.restore(sequence), seen))
			},
			"": func(t *rapid.T) {
				m.heads = append(m.heads, j.Info())
				require.Equal(t, m.last, j.Info().Last)
				a, b := rapid.SampledFrom(m.heads).Draw(t, "a"), rapid.SampledFrom(m.heads).Draw(t, "b")
				held, err := j.Holds(a.Last, b.Head)
				require.NoError(t, err)
				require.Equal(t, a.Last == b.Last, held)
			},
		})
		require.NoError(t, j.Verify(rapid.SampledFrom(m.heads).Draw(t, "head").Head))
	})
}
