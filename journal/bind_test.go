package journal

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAwaitBindChangesNoFileUntilTheClusterIsConfirmed(t *testing.T) {
	written, dir := threeSegments(t)
	require.NoError(t, errors.Join(written.Bind("blue"), written.Close()))
	leftover := segmentPath(dir, 4) + temporarySuffix
	require.NoError(t, os.WriteFile(leftover, []byte("unfinished"), fileMode))
	require.NoError(t, os.WriteFile(filepath.Join(dir, writerNote), []byte("pid 1 on host earlier\n"), fileMode))
	before := readFolder(t, dir)

	j := openWriter(t, dir, Options{RetainSize: 1, AwaitBind: true})
	assert.Len(t, visited(t, j.Scan, 1), 6)
	assert.ErrorContains(t, j.Append(batch("g")), "until Bind")
	assert.ErrorContains(t, rotateNow(j), "until Bind")
	assert.ErrorContains(t, j.Bind("green"), `belongs to cluster "blue"`)
	_, err := Open(dir, Options{RetainSize: 1})
	assert.ErrorIs(t, err, ErrInUse)
	require.NoError(t, j.Close())
	assert.ErrorIs(t, j.Bind("blue"), errClosed)
	assert.Equal(t, before, readFolder(t, dir))

	j = openWriter(t, dir, Options{RetainSize: 1, AwaitBind: true})
	require.NoError(t, j.Bind("blue"))
	assert.Equal(t, 1, j.Info().Segments)
	assert.NoFileExists(t, leftover)
	assert.NotContains(t, lastWriter(dir), "earlier")
	require.NoError(t, j.Append(batch("g")))
	assert.NoError(t, j.Verify(""))
}

func TestVerifyRecordsSeesEveryRecordAndNamesTheSegmentOfABadOne(t *testing.T) {
	j, _ := threeSegments(t)
	require.NoError(t, j.Bind("blue"))
	verify := func(_ uint64, check func(Record) error) error { return j.VerifyRecords("", check) }
	assert.Equal(t, []string{"1:a", "2:b.", "s2:ab.", "3:c", "4:d.", "5:e.", "s5:abc", "s5:de.", "6:f."}, visited(t, verify, 0))

	err := j.VerifyRecords("", func(r Record) error {
		if r.Snapshot {
			return assert.AnError
		}
		return nil
	})
	assert.ErrorIs(t, err, assert.AnError)
	assert.ErrorContains(t, err, segmentName(2))
}
