package journal

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"
)

const (
	maxBackupFiles = 1 << 20
	tarTrailerSize = 1024
)

// Unpack turns a tar from Backup into a journal in dir, which must be new or empty. It verifies the segments
// before putting them in place. If it fails, dir is left as it was. A damaged summary is copied as it is,
// so that one old file does not cost the backup of everything else. Verify and ReadSummary report it.
func Unpack(r io.Reader, dir string) error {
	_, err := os.Lstat(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err = makeFolder(dir); err == nil {
		err = unpack(r, dir)
	}
	if err == nil {
		return nil
	}
	if isNew {
		_ = os.Remove(dir)
	}
	return fmt.Errorf("cannot unpack the backup into %s: %w", dir, err)
}

// unpack extracts into a subfolder of dir and not a sibling, because dir may be a mount point.
func unpack(r io.Reader, dir string) (err error) {
	lock, err := lockFolder(dir, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer func() { _ = lock.release() }()
	if err := checkEmpty(dir); err != nil {
		return err
	}
	staging := filepath.Join(dir, stagingFolder)
	if err := makeFolder(staging); err != nil {
		return err
	}
	var names []string
	defer func() {
		if err != nil {
			for _, name := range names {
				_ = os.Remove(filepath.Join(dir, name))
			}
			_ = os.RemoveAll(staging)
		}
	}()
	if names, err = extract(r, staging); err != nil {
		return err
	}
	if err := verifyFolder(staging); err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Rename(filepath.Join(staging, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	// Open refuses the journal while the staging folder exists, so remove that only once the renames are on disk.
	if err := lock.sync(); err != nil {
		return err
	}
	if err := os.Remove(staging); err != nil {
		return err
	}
	return lock.sync()
}

func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.Name() != "lost+found" {
			return fmt.Errorf("the folder is not empty (it holds %q); choose a new or empty one", e.Name())
		}
	}
	return nil
}

func verifyFolder(dir string) error {
	j, err := OpenReadOnly(dir)
	if err != nil {
		return err
	}
	return errors.Join(j.verifySegments("", nil), j.Close())
}

func extract(r io.Reader, dir string) (names []string, err error) {
	// archive/tar returns io.EOF both for a complete tar and for one that was truncated between two
	// files. source counts down the bytes that are read, which shows whether the trailer was there.
	source := &io.LimitedReader{R: r, N: math.MaxInt64}
	archive := tar.NewReader(source)
	for {
		before := source.N
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if len(names) > 0 && before-source.N >= tarTrailerSize {
				return names, nil
			}
			return nil, errors.New("the backup is empty or cut short")
		}
		if err != nil {
			return nil, fmt.Errorf("reading the backup: %w", err)
		}
		_, isSegment := segmentNumber(h.Name)
		_, isSummary := summaryDigest(h.Name)
		if !isSegment && !isSummary || h.Typeflag != tar.TypeReg {
			return nil, fmt.Errorf("the backup holds %.80q, which is not a segment file or a summary", h.Name)
		}
		if len(names) == maxBackupFiles {
			return nil, fmt.Errorf("the backup holds more than %d files", maxBackupFiles)
		}
		if total, free := volumeSpace(dir); total > 0 && h.Size > free {
			return nil, fmt.Errorf("%s needs %d bytes, and the volume has %d free", h.Name, h.Size, free)
		}
		if err := extractFile(archive, filepath.Join(dir, h.Name)); err != nil {
			return nil, fmt.Errorf("%s: %w", h.Name, err)
		}
		names = append(names, h.Name)
	}
}

func extractFile(r io.Reader, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, r); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
