package journal

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDefaults(t *testing.T) {
	assert.Equal(t, Options{SegmentSize: 8 << 20, RetainSize: 8 << 30}, Options{}.withDefaults(10<<30))
	assert.Equal(t, Options{SegmentSize: 1 << 20, RetainSize: 8 << 20}, Options{RetainSize: 1 << 30}.withDefaults(10<<20))
	assert.Equal(t, Options{SegmentSize: 1 << 20, RetainSize: 8 << 20}, Options{RetainSize: 8 << 20}.withDefaults(0))
}

func TestSegmentIsNotFullUntilRecordsExceedSnapshot(t *testing.T) {
	dir := t.TempDir()
	j := openWriter(t, dir, Options{SegmentSize: 1000})
	require.NoError(t, appendNoise(j, 1, 400))
	assert.True(t, j.Full())
	require.NoError(t, rotateNow(j, noise(0, 3000)))
	require.NoError(t, appendNoise(j, 2, 400))
	assert.False(t, j.Full())

	require.NoError(t, j.Close())
	j = openWriter(t, dir, Options{SegmentSize: 1000})
	assert.False(t, j.Full())
	require.NoError(t, appendNoise(j, 1, 400))
	assert.True(t, j.Full())
}

func TestRetainSize(t *testing.T) {
	const limit = 300 << 10
	dir := t.TempDir()
	j := openWriter(t, dir, Options{RetainSize: limit})
	first := j.Info()
	for range 20 {
		require.NoError(t, appendNoise(j, 1, 14<<10))
		require.True(t, j.Full())
		rotate(t, j, "state")
		assert.LessOrEqual(t, j.Info().Size, int64(limit))
	}
	info := j.Info()
	assert.Greater(t, info.Segments, 2)
	assert.Len(t, readFolder(t, dir), info.Segments+1)
	assert.Len(t, visited(t, j.Scan, 1), int(info.Last-info.First+1))
	assert.Len(t, visited(t, j.Restore, info.First-1), 1)
	_, err := collect(j.Restore, 1)
	assert.ErrorContains(t, err, "retention has dropped 1")
	assert.ErrorContains(t, j.Verify(first.Head), "retention has dropped")
	held, err := j.Holds(first.Last, first.Head)
	require.NoError(t, err)
	assert.True(t, held)

	require.NoError(t, j.Close())
	assert.Equal(t, 1, openWriter(t, dir, Options{RetainSize: 1}).Info().Segments, "the newest always stays")
}

func TestRetainAgeAppliesToAnIdleJournal(t *testing.T) {
	j := openWriter(t, t.TempDir(), Options{RetainAge: 24 * time.Hour})
	now := time.Now()
	j.now = func() time.Time { return now }
	require.NoError(t, j.Append(batch("a")))
	assert.False(t, j.Full())

	now = now.Add(7 * time.Hour)
	require.True(t, j.Full())
	rotate(t, j, "a")
	now = now.Add(23 * time.Hour)
	assert.False(t, j.Full())
	assert.EqualValues(t, 1, j.Info().First)

	now = now.Add(time.Hour)
	require.True(t, j.Full())
	rotate(t, j, "a")
	assert.False(t, j.Full())
	assert.EqualValues(t, 2, j.Info().First)
}
