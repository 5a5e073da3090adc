package journal

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func backupOf(t *testing.T, j *Journal) []byte {
	t.Helper()
	var archive bytes.Buffer
	require.NoError(t, j.Backup(&archive))
	return archive.Bytes()
}

func unpacked(t *testing.T, archive []byte) *Journal {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "restored")
	require.NoError(t, Unpack(bytes.NewReader(archive), dir))
	return openWriter(t, dir, Options{})
}

func TestBackupRestores(t *testing.T) {
	j, dir := threeSegments(t)
	want, live := visited(t, j.Scan, 0), backupOf(t, j)
	require.NoError(t, j.Close())
	for _, archive := range [][]byte{live, backupOf(t, openReader(t, dir))} {
		restored := unpacked(t, archive)
		assert.Equal(t, j.Info().Head, restored.Info().Head)
		require.NoError(t, restored.Append(batch("g")))
		assert.Equal(t, append(want, "7:g."), visited(t, restored.Scan, 0))
		assert.NoError(t, restored.Verify(""))
	}
}

func TestUnpackRefuses(t *testing.T) {
	j, dir := threeSegments(t)
	valid := backupOf(t, j)
	tarOf := func(headers ...tar.Header) []byte {
		var b bytes.Buffer
		w := tar.NewWriter(&b)
		for _, h := range headers {
			require.NoError(t, w.WriteHeader(&h))
		}
		return append(b.Bytes(), make([]byte, tarTrailerSize)...)
	}
	flipped := slices.Clone(valid)
	flipped[512+64]++
	for name, c := range map[string]struct {
		archive []byte
		want    string
	}{
		"nothing":    {nil, "empty or cut short"},
		"no tar":     {noise(1, 2000), "invalid tar header"},
		"cut":        {valid[:5000], "unexpected EOF"},
		"no trailer": {valid[:len(valid)-tarTrailerSize], "cut short"},
		"damaged":    {flipped, "meta page 0"},
		"path":       {tarOf(tar.Header{Name: "../" + segmentName(1)}), "not a segment file"},
		"link":       {tarOf(tar.Header{Name: segmentName(1), Typeflag: tar.TypeSymlink, Linkname: "x"}), "not a segment file"},
		"twice":      {tarOf(tar.Header{Name: segmentName(1)}, tar.Header{Name: segmentName(1)}), "file exists"},
		"huge":       {tarOf(tar.Header{Name: segmentName(1), Size: 1 << 62}), "and the volume has"},
	} {
		t.Run(name, func(t *testing.T) {
			empty := t.TempDir()
			for _, target := range []string{empty, filepath.Join(empty, "new")} {
				assert.ErrorContains(t, Unpack(bytes.NewReader(c.archive), target), c.want)
				assert.Empty(t, readFolder(t, empty))
			}
		})
	}
	assert.ErrorContains(t, Unpack(bytes.NewReader(valid), copyFolder(t, dir)), "not empty")
}

// churn writes enough to reuse pages, seal segments and drop all that came before.
func churn(j *Journal) error {
	for range 3 {
		if err := errors.Join(appendNoise(j, 20, childRecord), rotateNow(j)); err != nil {
			return err
		}
	}
	return nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

// The writer does all its work inside the reader's callback, so the test hangs if a reader blocks the writer.
func TestStalledReadersDoNotBlockTheWriter(t *testing.T) {
	j := openWriter(t, t.TempDir(), Options{SegmentSize: 1000, RetainSize: 64 << 10})
	require.NoError(t, errors.Join(appendNoise(j, 2, childRecord), j.Bind("starts a group"), appendNoise(j, 2, childRecord)))
	want, stall := visited(t, j.Scan, 0), sync.OnceValue(func() error { return churn(j) })
	var seen []string
	require.NoError(t, j.Scan(0, func(r Record) error {
		seen = append(seen, formatRecord(r))
		return stall()
	}))
	assert.Equal(t, want, seen)
	assert.Greater(t, j.Info().First, uint64(len(want)))

	var archive bytes.Buffer
	before, stall := j.Info(), sync.OnceValue(func() error { return churn(j) })
	require.NoError(t, j.Backup(io.MultiWriter(&archive, writerFunc(func(b []byte) (int, error) { return len(b), stall() }))))
	assert.Equal(t, before.Head, unpacked(t, archive.Bytes()).Info().Head)
}

func TestConcurrentReadersAndWriter(t *testing.T) {
	t.Parallel()
	j := openWriter(t, t.TempDir(), Options{SegmentSize: 1000, RetainSize: 128 << 10})
	check := func(r Record) error {
		if !bytes.Equal(r.Data, noise(r.Sequence, childRecord)) {
			return fmt.Errorf("record %d differs", r.Sequence)
		}
		return nil
	}
	done := make(chan struct{})
	var readers sync.WaitGroup
	for _, read := range []func() error{
		func() error { return errors.Join(j.Scan(0, check), j.Scan(j.Info().Last, check), j.Restore(0, check)) },
		func() error { return j.Verify("") },
		func() error {
			var archive bytes.Buffer
			return errors.Join(j.Backup(&archive), Unpack(&archive, t.TempDir()))
		},
	} {
		readers.Go(func() {
			for assert.NoError(t, read()) {
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	for range 3 {
		assert.NoError(t, churn(j))
	}
	close(done)
	readers.Wait()
}
