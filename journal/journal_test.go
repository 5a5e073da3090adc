package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNewJournalIsEmpty(t *testing.T) {
	j := openWriter(t, filepath.Join(t.TempDir(), "a", "b"), Options{})
	require.NoError(t, j.Append(nil))
	info := j.Info()
	assert.Equal(t, Info{ID: info.ID, Format: 1, First: 1, Head: info.Head, Size: info.Size, Segments: 1}, info)
	assert.Empty(t, visited(t, j.Restore, 0))
	assert.Empty(t, visited(t, j.Scan, 0))
	assert.False(t, j.Full())
	assert.NoError(t, j.Verify(info.Head))
}

func TestRestoreAndScan(t *testing.T) {
	writer, dir := threeSegments(t)
	check := func(j *Journal) {
		assert.Equal(t, []string{"s5:abc", "s5:de.", "6:f."}, visited(t, j.Restore, 0))
		assert.Equal(t, []string{"1:a", "2:b."}, visited(t, j.Restore, 2))
		assert.Equal(t, []string{"s2:ab.", "3:c", "4:d."}, visited(t, j.Restore, 3))
		assert.Equal(t, []string{"1:a", "2:b.", "3:c", "4:d.", "5:e.", "6:f."}, visited(t, j.Scan, 0))
		assert.Equal(t, []string{"4:d.", "5:e.", "6:f."}, visited(t, j.Scan, 4))
		assert.Empty(t, visited(t, j.Scan, 7))
		_, err := collect(j.Restore, 7)
		assert.ErrorContains(t, err, "ends at sequence 6")
		assert.NoError(t, j.Verify(""))
	}
	check(writer)
	info := writer.Info()
	require.NoError(t, writer.Close())
	reader := openReader(t, dir)
	check(reader)
	assert.Equal(t, info, reader.Info())
}

func TestCallbackErrorIsReturnedUnwrapped(t *testing.T) {
	j, _ := threeSegments(t)
	enough := errors.New("enough")
	assert.Same(t, enough, j.Scan(0, func(Record) error { return enough }))
	assert.Same(t, enough, j.Restore(0, func(Record) error { return enough }))
}

func TestLargeBatchSpansFramesAndGroups(t *testing.T) {
	j := openWriter(t, t.TempDir(), Options{})
	records := make([][]byte, 150_000)
	for i := range records {
		records[i] = fmt.Appendf(nil, "record %020d", i+1)
	}
	records[70_000] = noise(1, maxRecordSize)
	require.NoError(t, j.Append(records))
	require.NoError(t, j.Append(batch("next")))
	check := func() {
		next := uint64(1)
		require.NoError(t, j.Restore(5, func(r Record) error {
			if r.Sequence != next || !slices.Equal(r.Data, records[next-1]) || r.EndsBatch != (next == 150_000) {
				return fmt.Errorf("record %d differs", next)
			}
			next++
			return nil
		}))
		assert.EqualValues(t, 150_001, next)
		assert.Equal(t, []string{"150000:record 00000000000000150000.", "150001:next."}, visited(t, j.Scan, 150_000))
	}
	check()
	require.NoError(t, rotateNow(j, records...))
	check()
	assert.NoError(t, j.Verify(""))
}

func TestFailedAppendIsFinal(t *testing.T) {
	j, dir := threeSegments(t)
	err := j.Append([][]byte{[]byte("g"), make([]byte, maxRecordSize+1)})
	require.ErrorContains(t, err, "over the limit")
	assert.Equal(t, err, j.Append(batch("h")))
	assert.Equal(t, err, rotateNow(j))
	require.NoError(t, j.Close())
	assert.EqualValues(t, 6, openWriter(t, dir, Options{}).Info().Last)
}

func TestBind(t *testing.T) {
	j, dir := threeSegments(t)
	before := j.Info()
	require.Error(t, j.Bind(""))
	require.NoError(t, j.Bind("blue"))
	assert.NotEqual(t, before.Head, j.Info().Head, "the identity is part of the chain")
	for range 2 {
		require.NoError(t, j.Close())
		j = openWriter(t, dir, Options{RetainSize: 1})
		assert.Equal(t, "blue", j.Info().Cluster)
		assert.NoError(t, j.Bind("blue"))
		assert.ErrorContains(t, j.Bind("green"), `belongs to cluster "blue", and this is cluster "green"`)
		rotate(t, j)
	}
	assert.Equal(t, before.Last, j.Info().Last)
}

func TestHeads(t *testing.T) {
	j, dir := threeSegments(t)
	copied := copyFolder(t, dir)
	shared := j.Info()
	require.NoError(t, j.Append(batch("g")))
	later := j.Info()
	holds := func(j *Journal, i Info) bool {
		held, err := j.Holds(i.Last, i.Head)
		require.NoError(t, err)
		return held
	}
	assert.NoError(t, j.Verify(strings.ToUpper(shared.Head[:16])))
	assert.ErrorContains(t, j.Verify(shared.Head[:15]), "16 to 64 hex digits")
	assert.False(t, holds(j, Info{Last: later.Last, Head: shared.Head}))

	older := openWriter(t, copied, Options{})
	assert.True(t, holds(older, shared))
	assert.False(t, holds(older, later))
	require.NoError(t, older.Append(batch("another g")))
	assert.False(t, holds(older, later), "the copy has gone its own way")
	assert.ErrorContains(t, older.Verify(later.Head), "does not pass through")
}

func TestLocking(t *testing.T) {
	j, dir := threeSegments(t)
	_, err := Open(dir, Options{})
	require.ErrorIs(t, err, ErrInUse)
	assert.ErrorContains(t, err, fmt.Sprintf("in use by pid %d on host ", os.Getpid()))
	_, err = OpenReadOnly(dir)
	require.ErrorIs(t, err, ErrInUse)

	require.NoError(t, j.Close())
	assert.ErrorIs(t, j.Append(batch("g")), errClosed)
	assert.ErrorIs(t, j.Verify(""), errClosed)
	openReader(t, dir)
	openReader(t, dir)
	_, err = Open(dir, Options{})
	require.ErrorIs(t, err, ErrInUse)
	assert.ErrorContains(t, err, "by a reader")
}

func TestHolder(t *testing.T) {
	if bootID() == "" {
		t.Skip("the kernel has no boot ID")
	}
	j, dir := threeSegments(t)
	require.NoError(t, j.Close())
	assert.Equal(t, j.Holder(), openWriter(t, dir, Options{}).Holder())
	assert.NotEqual(t, j.Holder(), openWriter(t, copyFolder(t, dir), Options{}).Holder())
}

func TestReadOnlyWritesNothing(t *testing.T) {
	j, dir := threeSegments(t)
	require.NoError(t, j.Close())
	require.NoError(t, os.WriteFile(segmentPath(dir, 4)+temporarySuffix, []byte("half"), 0o400))
	require.NoError(t, os.Chmod(dir, 0o500))
	t.Cleanup(func() { require.NoError(t, os.Chmod(dir, 0o700)) })
	before := readFolder(t, dir)

	reader := openReader(t, dir)
	assert.NoError(t, reader.Verify(""))
	assert.NoError(t, reader.Backup(new(strings.Builder)))
	assert.ErrorIs(t, reader.Append(batch("g")), errReadOnly)
	assert.ErrorIs(t, reader.Bind("blue"), errReadOnly)
	assert.ErrorIs(t, rotateNow(reader), errReadOnly)
	assert.Equal(t, before, readFolder(t, dir))
}

func TestOpenRejectsPathsThatAreNotJournals(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for _, path := range []string{dir, file, filepath.Join(dir, "absent")} {
		_, err := OpenReadOnly(path)
		assert.ErrorContains(t, err, path+" is not a journal")
	}
	_, err := Open(file, Options{})
	assert.ErrorContains(t, err, "choose a path that is a folder")
	_, err = Open(dir, Options{RetainAge: -1})
	assert.ErrorContains(t, err, "negative")
	assert.Len(t, readFolder(t, dir), 1)
}
