package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const (
	segmentSuffix   = ".segment"
	temporarySuffix = ".tmp"
	// stagingFolder holds a backup while Unpack checks it.
	stagingFolder = "unpacking"

	fileMode   = 0o640
	folderMode = 0o750
)

func segmentName(number uint64) string { return fmt.Sprintf("%010d%s", number, segmentSuffix) }

func segmentPath(dir string, number uint64) string { return filepath.Join(dir, segmentName(number)) }

func segmentNumber(name string) (uint64, bool) {
	number, err := strconv.ParseUint(strings.TrimSuffix(name, segmentSuffix), 10, 64)
	return number, err == nil && number > 0 && name == segmentName(number)
}

// listing is the journal's files in a folder. Other files are ignored.
type listing struct {
	segments  []uint64
	leftovers []string
	// summaries has each one's size, by its digest.
	summaries map[string]int64
	// written is true if a writer has ever opened a journal here.
	written   bool
	unpacking bool
}

func listFolder(dir string) (listing, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return listing{}, fmt.Errorf("cannot read journal %s: %w", dir, err)
	}
	l := listing{summaries: map[string]int64{}}
	for _, e := range entries {
		name, temporary := strings.CutSuffix(e.Name(), temporarySuffix)
		number, isSegment := segmentNumber(name)
		digest, isSummary := summaryDigest(name)
		switch {
		case temporary && (isSegment || isSummary || name == writerNote):
			l.leftovers = append(l.leftovers, filepath.Join(dir, e.Name()))
		case isSegment:
			l.segments = append(l.segments, number)
		case isSummary:
			l.summaries[digest] = sizeOf(filepath.Join(dir, name))
		case e.Name() == writerNote:
			l.written = true
		case e.Name() == stagingFolder:
			l.unpacking = true
		}
	}
	return l, nil
}

// makeFolder is os.MkdirAll with an fsync for each new directory.
func makeFolder(dir string) error {
	dir = filepath.Clean(dir)
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return syscall.ENOTDIR
	}
	parent := filepath.Dir(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, folderMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncPath(parent)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// openRegular opens a regular file for reading. It does not block if the path is a named pipe.
func openRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// volumeSpace returns the total and free bytes of the volume that contains dir. Both are zero if they are unknown.
func volumeSpace(dir string) (total, free int64) {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil {
		return 0, 0
	}
	bytes := func(blocks uint64) int64 { return int64(min(float64(blocks)*float64(stat.Bsize), 1<<60)) }
	return bytes(stat.Blocks), bytes(stat.Bavail)
}
