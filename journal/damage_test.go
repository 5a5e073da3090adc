package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
)

// sampleJournal writes and closes a journal that uses every part of the format: a segment with an inline bucket,
// a sealed segment with overflow pages, and a newest segment with a branch page, stale pages and a cluster frame.
func sampleJournal(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	j := openWriter(t, dir, Options{})
	require.NoError(t, j.Append(batch("a", "b")))
	rotate(t, j, "ab")
	require.NoError(t, appendNoise(j, 10, 140))
	rotate(t, j, "one", "two")
	require.NoError(t, appendNoise(j, 6, 100))
	require.NoError(t, j.Bind("blue"))
	require.NoError(t, appendNoise(j, 6, 100))
	require.NoError(t, j.Close())
	return dir
}

// readResult is the outcome of one way to read a journal.
type readResult struct {
	seen []string
	err  error
}

// readEveryWay returns the results of opening the journal, of several reads, and last of Verify.
func readEveryWay(dir string) []readResult {
	j, err := OpenReadOnly(dir)
	if err != nil {
		return []readResult{{err: err}}
	}
	defer func() { _ = j.Close() }()
	info := j.Info()
	results := []readResult{{seen: []string{fmt.Sprint(info.ID, info.Cluster, info.First, info.Last, info.Head)}}}
	add := func(read func(uint64, func(Record) error) error, sequence uint64) {
		var r readResult
		r.err = read(sequence, func(record Record) error {
			r.seen = append(r.seen, formatRecord(record))
			return nil
		})
		results = append(results, r)
	}
	add(j.Scan, 0)
	add(j.Scan, 60)
	add(j.Restore, 0)
	add(j.Restore, 20)
	return append(results, readResult{err: j.Verify("")})
}

// requireNoMisread requires each read either to be correct, or to return a correct prefix and then an
// error that names the file. Verify must fail if any other read did. It reports whether any failed.
func requireNoMisread(t *testing.T, want []readResult, dir string, number uint64, what string) (failed bool) {
	t.Helper()
	got := readEveryWay(dir)
	for i, r := range got {
		expected := want[i].seen
		if r.err != nil {
			failed = true
			require.ErrorIs(t, r.err, errDamage, what)
			require.ErrorContains(t, r.err, segmentName(number), what)
			expected = expected[:min(len(r.seen), len(expected))]
		}
		require.True(t, slices.Equal(expected, r.seen), "%s: reading %d differs", what, i)
	}
	require.Equal(t, failed, got[len(got)-1].err != nil, what)
	return failed
}

// Set ROLLBOOK_EXHAUSTIVE to flip every bit of every file, which takes many minutes.
func TestFlippedBitIsAnErrorOrHarmless(t *testing.T) {
	t.Parallel()
	exhaustive := os.Getenv("ROLLBOOK_EXHAUSTIVE") != ""
	for number := uint64(1); number <= 3; number++ {
		t.Run(segmentName(number), func(t *testing.T) {
			t.Parallel()
			dir := sampleJournal(t)
			want := readEveryWay(dir)
			original := readFolder(t, dir)[segmentName(number)]
			file, err := os.OpenFile(segmentPath(dir, number), os.O_WRONLY, 0)
			require.NoError(t, err)
			defer func() { require.NoError(t, file.Close()) }()
			flips, errs := 0, 0
			for at, b := range original {
				for bit := range 8 {
					// A page's structure is at its start; the rest is frames or padding.
					inPage := at % pageSize
					sampled := inPage < 64 && bit < 2 || bit == at%8 && (inPage < 256 || b != 0 && at%5 == 0)
					if !sampled && !exhaustive {
						continue
					}
					_, err := file.WriteAt([]byte{b ^ 1<<bit}, int64(at))
					require.NoError(t, err)
					if flips++; requireNoMisread(t, want, dir, number, fmt.Sprintf("byte %d, bit %d", at, bit)) {
						errs++
					}
					_, err = file.WriteAt([]byte{b}, int64(at))
					require.NoError(t, err)
				}
			}
			t.Logf("%d flips, %d of them errors", flips, errs)
			assert.Positive(t, errs)
		})
	}
}

// A stale page is valid by itself, and has an older tip that matches its frames.
func TestPointerToAnyOtherPageIsAnError(t *testing.T) {
	dir := sampleJournal(t)
	path := segmentPath(dir, 3)
	var (
		pointers []uint64
		count    uint64
	)
	patch(t, path, func(_ []byte, pages pageFile) {
		root, err := pages.bucket()
		require.NoError(t, err)
		count = pages.pages
		pointers = append(pointers, pages.root*pageSize+pageHeaderSize+elementSize+uint64(len(bucketName)))
		for i := range uint64(root.count) {
			pointers = append(pointers, root.id*pageSize+pageHeaderSize+i*elementSize+8)
		}
	})
	original := readFolder(t, dir)[segmentName(3)]
	for _, at := range pointers {
		for id := range count + 1 {
			b := slices.Clone(original)
			native.PutUint64(b[at:], id)
			require.NoError(t, os.WriteFile(path, b, fileMode))
			assert.Equal(t, bytes.Equal(b, original), readEveryWay(dir)[0].err == nil, "byte %d points to page %d", at, id)
		}
	}
}

func TestTruncationIsAnErrorOrHarmless(t *testing.T) {
	dir := sampleJournal(t)
	want, files := readEveryWay(dir), readFolder(t, dir)
	for number := uint64(1); number <= 3; number++ {
		path, original := segmentPath(dir, number), files[segmentName(number)]
		for size := len(original) - 1; size >= 0; size -= 1 + size%512 {
			require.NoError(t, os.Truncate(path, int64(size)))
			failed := requireNoMisread(t, want, dir, number, fmt.Sprintf("%d bytes", size))
			assert.True(t, failed || number == 3, "a sealed file has nothing to spare")
		}
		require.NoError(t, os.WriteFile(path, original, fileMode))
	}
}

func patch(t *testing.T, path string, edit func(b []byte, pages pageFile)) {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	pages, err := readMeta(file)
	require.NoError(t, err)
	b, err := os.ReadFile(path)
	require.NoError(t, err)
	edit(b, pages)
	require.NoError(t, os.WriteFile(path, b, fileMode))
}

func update(t *testing.T, path string, edit func(*bolt.Bucket) error) {
	t.Helper()
	db, err := bolt.Open(path, fileMode, nil)
	require.NoError(t, err)
	err = db.Update(func(tx *bolt.Tx) error { return edit(tx.Bucket([]byte(bucketName))) })
	require.NoError(t, errors.Join(err, db.Close()))
}

// appendFrame stores f with a valid hash, whatever its content.
func appendFrame(t *testing.T, dir string, f frame) {
	t.Helper()
	s, err := readSegment(segmentPath(dir, 3), 3)
	require.NoError(t, err)
	key := frameKey{group: s.last + 1, index: s.frames}
	f.startsGroup, f.endsBatch = true, true
	f.link(s.position, key)
	update(t, segmentPath(dir, 3), func(b *bolt.Bucket) error { return put(b, []entry{{key, f.stored}}, tip{position: f.end}) })
}

func zstdBomb(t *testing.T) []byte {
	t.Helper()
	var stream bytes.Buffer
	encoder, err := zstd.NewWriter(&stream, zstd.WithEncoderCRC(false), zstd.WithWindowSize(windowSize))
	require.NoError(t, err)
	_, err = encoder.Write([]byte{0})
	require.NoError(t, errors.Join(err, encoder.Flush()))
	// Each of these blocks repeats a byte 128 Ki times: 12 GiB in all.
	return append(stream.Bytes(), bytes.Repeat([]byte{0x02, 0x00, 0x10, 0x00}, 100_000)...)
}

func TestOpenReportsDamageAndChangesNothing(t *testing.T) {
	original, other := sampleJournal(t), sampleJournal(t)
	newest := func(edit func(b []byte, pages pageFile, root node)) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			patch(t, segmentPath(dir, 3), func(b []byte, pages pageFile) {
				root, err := pages.bucket()
				require.NoError(t, err)
				require.EqualValues(t, branchPage, root.flags)
				edit(b, pages, root)
			})
		}
	}
	remove := func(numbers ...uint64) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			for _, number := range numbers {
				require.NoError(t, os.Remove(segmentPath(dir, number)))
			}
		}
	}
	replace := func(number uint64, content []byte) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			require.NoError(t, os.WriteFile(segmentPath(dir, number), content, fileMode))
		}
	}
	for name, c := range map[string]struct {
		damage func(*testing.T, string)
		want   string
	}{
		"first meta page":  {newest(func(b []byte, _ pageFile, _ node) { b[64]++ }), "3.segment is damaged: meta page 0 is invalid"},
		"second meta page": {newest(func(b []byte, _ pageFile, _ node) { b[pageSize+64]++ }), "meta page 1 is invalid"},
		"cycle": {newest(func(b []byte, _ pageFile, root node) {
			native.PutUint64(b[root.id*pageSize+pageHeaderSize+8:], root.id)
		}), "part of a cycle"},
		"free list": {newest(func(b []byte, pages pageFile, root node) {
			native.PutUint64(b[pages.freelist*pageSize+pageHeaderSize:], root.id)
		}), "used twice"},
		"record": {newest(func(b []byte, _ pageFile, _ node) {
			copy(b, bytes.ReplaceAll(b, noise(40, 100)[:20], noise(41, 20)))
		}), "3.segment is damaged at sequence 39: the hash chain is broken"},
		"empty":          {replace(3, nil), "3.segment is damaged: the file is empty"},
		"foreign":        {replace(2, readFolder(t, other)[segmentName(2)]), "2.segment is from another journal"},
		"misnamed":       {replace(2, readFolder(t, original)[segmentName(1)]), "it was written as 0000000001.segment"},
		"middle missing": {remove(2), "2.segment is missing, with the records from sequence 3"},
		"newest missing": {remove(3), "3.segment is missing, with the records from sequence 33"},
		"all missing":    {remove(1, 2, 3), "all its segments are missing"},
		"false length":   {func(t *testing.T, dir string) { appendFrame(t, dir, frame{count: 1, expandedSize: 1 << 40}) }, "at sequence 69: a frame is invalid"},
		"compressed bomb": {func(t *testing.T, dir string) {
			appendFrame(t, dir, frame{count: 1, expandedSize: 100, payload: zstdBomb(t)})
		}, "at sequence 69: its records do not decompress"},
		"newer format": {func(t *testing.T, dir string) {
			update(t, segmentPath(dir, 3), func(b *bolt.Bucket) error {
				return b.Put(headerKey, withDigest(binary.BigEndian.AppendUint32(nil, format+1)))
			})
		}, "it has format 2, and this version of rollbook reads format 1"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyFolder(t, original)
			c.damage(t, dir)
			require.NoError(t, os.WriteFile(segmentPath(dir, 4)+temporarySuffix, nil, fileMode))
			before := readFolder(t, dir)
			_, err := Open(dir, Options{RetainSize: 1})
			assert.ErrorContains(t, err, c.want)
			_, err = OpenReadOnly(dir)
			assert.ErrorContains(t, err, c.want)
			assert.Equal(t, before, readFolder(t, dir))
		})
	}
}

func TestPipeInPlaceOfASegment(t *testing.T) {
	dir := sampleJournal(t)
	require.NoError(t, syscall.Mkfifo(segmentPath(dir, 4), fileMode))
	_, err := OpenReadOnly(dir)
	assert.ErrorContains(t, err, "not a regular file")
}

func TestDamageWhileTheWriterRuns(t *testing.T) {
	for name, damage := range map[string]func(string) error{
		"removed":   os.Remove,
		"truncated": func(path string) error { return os.Truncate(path, 0) },
		"zeroed":    func(path string) error { return os.WriteFile(path, make([]byte, 1<<20), fileMode) },
	} {
		t.Run(name, func(t *testing.T) {
			j, dir := threeSegments(t)
			require.NoError(t, damage(segmentPath(dir, 3)))
			assert.ErrorContains(t, j.Verify(""), segmentName(3))
			assert.ErrorContains(t, j.Append(batch("g")), segmentName(3))
		})
	}
}
