package journal

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func openWriter(t testing.TB, dir string, o Options) *Journal {
	t.Helper()
	j, err := Open(dir, o)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, j.Close()) })
	return j
}

func openReader(t testing.TB, dir string) *Journal {
	t.Helper()
	j, err := OpenReadOnly(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, j.Close()) })
	return j
}

func batch(texts ...string) (records [][]byte) {
	for _, text := range texts {
		records = append(records, []byte(text))
	}
	return records
}

func rotate(t testing.TB, j *Journal, snapshot ...string) {
	t.Helper()
	require.NoError(t, rotateNow(j, batch(snapshot...)...))
}

func rotateNow(j *Journal, snapshot ...[]byte) error {
	return j.Rotate(j.Info().Last, snapshotOf(snapshot, func() error { return nil }))
}

// snapshotOf yields the records, calls meanwhile, and yields its error if there is one.
func snapshotOf(records [][]byte, meanwhile func() error) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
		if err := meanwhile(); err != nil {
			yield(nil, err)
		}
	}
}

// collect formats each record as "sequence:data". A snapshot record gets the prefix "s", and the
// last of a batch the suffix ".".
func collect(read func(uint64, func(Record) error) error, sequence uint64) (seen []string, err error) {
	err = read(sequence, func(r Record) error {
		seen = append(seen, formatRecord(r))
		return nil
	})
	return seen, err
}

func formatRecord(r Record) string {
	text := fmt.Sprintf("%d:%s", r.Sequence, r.Data)
	if r.Snapshot {
		text = "s" + text
	}
	if r.EndsBatch {
		text += "."
	}
	return text
}

func visited(t testing.TB, read func(uint64, func(Record) error) error, sequence uint64) []string {
	t.Helper()
	seen, err := collect(read, sequence)
	require.NoError(t, err)
	return seen
}

// noise returns incompressible data that depends only on the seed.
func noise(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(random.Uint32())
	}
	return b
}

// appendNoise appends batches of three records, each the noise of its sequence.
func appendNoise(j *Journal, batches, size int) error {
	for range batches {
		last := j.Info().Last
		if err := j.Append([][]byte{noise(last+1, size), noise(last+2, size), noise(last+3, size)}); err != nil {
			return err
		}
	}
	return nil
}

func readFolder(t testing.TB, dir string) map[string][]byte {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string][]byte{}
	for _, e := range entries {
		files[e.Name()], err = os.ReadFile(filepath.Join(dir, e.Name()))
		require.NoError(t, err)
	}
	return files
}

func copyFolder(t testing.TB, dir string) string {
	t.Helper()
	target := t.TempDir()
	require.NoError(t, os.CopyFS(target, os.DirFS(dir)))
	return target
}

// threeSegments writes a, b | c, d, e | f with the snapshots "ab" and "abc", "de".
func threeSegments(t testing.TB) (*Journal, string) {
	t.Helper()
	dir := t.TempDir()
	j := openWriter(t, dir, Options{})
	require.NoError(t, j.Append(batch("a", "b")))
	rotate(t, j, "ab")
	require.NoError(t, j.Append(batch("c", "d")))
	require.NoError(t, j.Append(batch("e")))
	rotate(t, j, "abc", "de")
	require.NoError(t, j.Append(batch("f")))
	return j, dir
}
