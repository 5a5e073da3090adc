package journal

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newEntryWriter returns a function that encodes each small batch as the next entry of one chain.
func newEntryWriter(t testing.TB) func([][]byte) entry {
	w, err := newFramer(recordsKind)
	require.NoError(t, err)
	var links chain
	return func(records [][]byte) entry {
		frames, err := w.batch(recordsKind, records)
		require.NoError(t, err)
		return links.extend(frames)[0]
	}
}

// FuzzFrames recomputes the hashes of its input, which would otherwise never reach the decompressor.
func FuzzFrames(f *testing.F) {
	store := newEntryWriter(f)
	var stored []byte
	for _, records := range [][][]byte{batch("a"), batch("", "node-1 node-1 node-1"), batch(strings.Repeat("node-1", 100))} {
		stored = append(stored, store(records).value...)
		f.Add(slices.Clone(stored))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		var (
			g     group
			at    position
			count uint64
		)
		for len(b) > 0 {
			next, rest, err := cutFrame(b)
			if err != nil {
				return
			}
			if len(g.frames) == 0 {
				at.head, g.key.group = next.prevHash, groupOf(next.kind, at)
			}
			next.link(at, frameKey{group: g.key.group, index: at.frames})
			if g.add(next, at) != nil {
				return
			}
			at, b, count = next.end, rest, count+next.count
		}
		records, err := g.expand()
		if err != nil {
			return
		}
		require.NoError(t, g.each(records, func(Record) error {
			count--
			return nil
		}))
		require.Zero(t, count)
	})
}

func TestGroupEndsAtItsFrameLimit(t *testing.T) {
	store := newEntryWriter(t)
	for i := range uint64(maxGroupFrames + 1) {
		require.Equal(t, 1+i/maxGroupFrames*maxGroupFrames, store(batch("a")).key.group)
	}
}

// testdata/format1 represents journals that users already have. Never regenerate it.
func TestFormat1StillReads(t *testing.T) {
	j := openWriter(t, copyFolder(t, "testdata/format1"), Options{})
	assert.NoError(t, j.Verify("a8c5250e3c64c00b36afb9e0822d2605f5f30df1410926b4cb782c72d10dd2a3"))
	assert.Equal(t, "blue", j.Info().Cluster)
	assert.Equal(t, []string{"1:a", "2:b.", "3:c", "4:d.", "5:e.", "6:f."}, visited(t, j.Scan, 0))
	assert.Equal(t, []string{"s5:abc", "s5:de.", "6:f."}, visited(t, j.Restore, 0))
	assert.NoError(t, j.Append(batch("g")))
}
