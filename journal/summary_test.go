package journal

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func addSummary(t *testing.T, j *Journal, text string) string {
	digest, err := j.AddSummary([]byte(text))
	require.NoError(t, err)
	return digest
}

func TestASummaryIsCountedOutlastsRetentionAndIsInABackup(t *testing.T) {
	const limit = 400 << 10
	dir, text := t.TempDir(), strings.Repeat("x", limit/4)
	j := openWriter(t, dir, Options{RetainSize: limit})
	before := j.Info().Size
	digest := addSummary(t, j, text)
	assert.Equal(t, digest, addSummary(t, j, text))
	assert.Equal(t, before+limit/4, j.Info().Size)
	for range 20 {
		require.NoError(t, appendNoise(j, 1, 14<<10))
		rotate(t, j, "state")
		assert.LessOrEqual(t, j.Info().Size, int64(limit))
	}
	require.Greater(t, j.Info().First, uint64(1))

	var backup bytes.Buffer
	require.NoError(t, j.Backup(&backup))
	restored := t.TempDir()
	require.NoError(t, Unpack(&backup, restored))
	j = openWriter(t, restored, Options{})
	data, err := j.ReadSummary(digest)
	require.NoError(t, err)
	assert.Equal(t, text, string(data))

	before = j.Info().Size
	require.NoError(t, j.RemoveSummary(digest))
	assert.Equal(t, before-limit/4, j.Info().Size)
	_, err = j.ReadSummary(digest)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestADamagedSummaryIsNamedAndDoesNotStopTheWriter(t *testing.T) {
	dir := t.TempDir()
	j := openWriter(t, dir, Options{})
	digest := addSummary(t, j, "failed")
	require.NoError(t, j.Close())
	require.NoError(t, os.WriteFile(filepath.Join(dir, digest+summarySuffix), []byte("passed"), fileMode))

	j = openWriter(t, dir, Options{})
	require.NoError(t, j.Append(batch("a")))
	_, err := j.ReadSummary(digest)
	assert.ErrorContains(t, err, digest+".summary is damaged")
	assert.ErrorContains(t, j.Verify(""), digest+".summary is damaged")
}

func TestASummaryThatCannotBeWrittenDoesNotStopTheWriter(t *testing.T) {
	dir := t.TempDir()
	j := openWriter(t, dir, Options{})
	require.NoError(t, os.Mkdir(filepath.Join(dir, digestOf([]byte("a"))+summarySuffix+temporarySuffix), folderMode))
	_, err := j.AddSummary([]byte("a"))
	require.Error(t, err)
	require.NoError(t, j.Append(batch("a")))
	assert.Len(t, readFolder(t, dir), 2, "a segment, and the writer's note")
}

func TestHalfOfASummaryIsRemovedAtTheNextStart(t *testing.T) {
	dir := t.TempDir()
	half := filepath.Join(dir, digestOf([]byte("whole"))+summarySuffix+temporarySuffix)
	require.NoError(t, os.WriteFile(half, []byte("who"), fileMode))
	summaries, _, err := openWriter(t, dir, Options{}).Summaries()
	require.NoError(t, err)
	assert.Empty(t, summaries)
	assert.NoFileExists(t, half)
}

func TestOnlyTheWriterChangesSummariesAndOnlyInItsFolder(t *testing.T) {
	j := openWriter(t, t.TempDir(), Options{})
	_, err := j.ReadSummary("../other")
	assert.ErrorContains(t, err, "is not the digest of a summary")
	assert.ErrorContains(t, j.RemoveSummary("../other"), "is not the digest of a summary")
	_, err = j.Frozen().AddSummary([]byte("a"))
	assert.ErrorIs(t, err, errReadOnly)
}

func TestKeepFromStopsRetainAgeAndNotRetainSize(t *testing.T) {
	dir, options := t.TempDir(), Options{RetainAge: time.Hour, AwaitBind: true}
	keepingAll := func() *Journal {
		j := openWriter(t, dir, options)
		j.KeepFrom(1)
		require.NoError(t, j.Bind("cluster"))
		return j
	}
	j := keepingAll()
	now := time.Now().Add(-3 * time.Hour)
	j.now = func() time.Time { return now }
	for _, record := range []string{"a", "b", "c"} {
		require.NoError(t, j.Append(batch(record)))
		rotate(t, j, record)
	}
	assert.Zero(t, j.Expiring())
	require.NoError(t, j.Close())

	j = keepingAll()
	assert.EqualValues(t, 1, j.Info().First)
	assert.EqualValues(t, 3, j.Expiring())
	require.NoError(t, j.Append(batch("d")))
	assert.False(t, j.Full(), "a rotation would delete nothing")
	j.KeepFrom(2)
	require.True(t, j.Full())
	rotate(t, j, "c")
	assert.EqualValues(t, 2, j.Info().First)
	require.NoError(t, j.Close())

	options.RetainSize = 1
	assert.EqualValues(t, 5, keepingAll().Info().First)
}

func TestARecordIsExpiringForSeveralRotationsBeforeRetainSizeDeletesIt(t *testing.T) {
	j := openWriter(t, t.TempDir(), Options{RetainSize: 4 << 20})
	quiet, warned := 0, 0
	for j.Info().First == 1 {
		if j.Expiring() == 0 {
			quiet++
		} else {
			warned++
		}
		require.NoError(t, appendNoise(j, 4, 43<<10))
		rotate(t, j, "state")
	}
	assert.GreaterOrEqual(t, quiet, 2)
	assert.GreaterOrEqual(t, warned, 3)
}

func TestAFrozenJournalEndsWhereItDid(t *testing.T) {
	j := openWriter(t, t.TempDir(), Options{})
	require.NoError(t, j.Append(batch("a")))
	frozen, want := j.Frozen(), visited(t, j.Restore, 0)
	require.NoError(t, j.Append(batch("b")))
	assert.Equal(t, want, visited(t, frozen.Restore, 0))
	rotate(t, j, "ab")
	assert.Equal(t, want, visited(t, frozen.Restore, 0), "its segment is sealed now")

	require.NoError(t, frozen.Close())
	assert.NoError(t, j.Append(batch("c")))
}
