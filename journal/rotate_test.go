package journal

import (
	"errors"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestSnapshotEndsWithWhatWasAppendedSince(t *testing.T) {
	j, _ := threeSegments(t)
	require.NoError(t, j.Append(batch("g")))
	require.NoError(t, j.Rotate(6, snapshotOf(batch("abcdef"), func() error {
		return errors.Join(j.Append(batch("h", "i")), j.Bind("blue"))
	})))
	require.NoError(t, j.Append(batch("j")))
	assert.Equal(t, []string{"s9:abcdef", "s9:g", "s9:h", "s9:i.", "10:j."}, visited(t, j.Restore, 0))
	assert.Equal(t, []string{"7:g.", "8:h", "9:i.", "10:j."}, visited(t, j.Scan, 7))
	assert.Equal(t, "blue", j.Info().Cluster)
	assert.NoError(t, j.Verify(""))
}

// Each record contains its own sequence, and each snapshot the sequence that it was taken at. So
// whatever the timing, a restore must count up without a gap.
func TestRotationDuringAppendsLosesNothing(t *testing.T) {
	dir := t.TempDir()
	j := openWriter(t, dir, Options{RetainSize: 200 << 10})
	number := func(n uint64) [][]byte { return batch(strconv.FormatUint(n, 10)) }
	var rotated atomic.Bool
	var appends errgroup.Group
	appends.Go(func() (err error) {
		for err == nil && !rotated.Load() {
			err = j.Append(number(j.Info().Last + 1))
		}
		return err
	})
	counts := func(j *Journal) {
		var want uint64
		require.NoError(t, j.Restore(0, func(r Record) error {
			got, err := strconv.ParseUint(string(r.Data), 10, 64)
			if want != 0 || !r.Snapshot {
				assert.Equal(t, want, got)
			}
			if r.EndsBatch {
				assert.Equal(t, r.Sequence, got)
			}
			want = got + 1
			return err
		}))
	}
	for range 30 {
		through := j.Info().Last
		require.NoError(t, j.Rotate(through, snapshotOf(number(through), func() error { return nil })))
		counts(j)
	}
	rotated.Store(true)
	require.NoError(t, appends.Wait())
	info := j.Info()
	require.NoError(t, j.Close())
	reader := openReader(t, dir)
	assert.Equal(t, info, reader.Info())
	assert.NoError(t, reader.Verify(info.Head))
	counts(reader)
}

func TestFailedRotationIsFinalAndLeavesNoSegment(t *testing.T) {
	for want, fail := range map[string]func(*Journal) error{
		"half a snapshot": func(j *Journal) error {
			return j.Rotate(6, snapshotOf(batch("abc"), func() error { return errors.New("half a snapshot") }))
		},
		"as of sequence 4 is outside": func(j *Journal) error { return j.Rotate(4, nil) },
		"as of sequence 7 is outside": func(j *Journal) error { return j.Rotate(7, nil) },
	} {
		j, dir := threeSegments(t)
		before := readFolder(t, dir)
		err := fail(j)
		require.ErrorContains(t, err, want)
		assert.Equal(t, err, j.Append(batch("g")))
		assert.Equal(t, before, readFolder(t, dir))
	}
}
