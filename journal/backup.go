package journal

import (
	"archive/tar"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
)

// Backup writes the summaries and then the segments, oldest first, as a tar archive. It contains every batch that was durable at
// the time of the call. If the journal is open for writing, the volume needs room for a temporary copy of the newest segment.
func (j *Journal) Backup(w io.Writer) error {
	if err := j.backup(w); err != nil {
		return fmt.Errorf("cannot back up journal %s: %w", j.dir, err)
	}
	return nil
}

func (j *Journal) backup(w io.Writer) error {
	opened, err := j.openForBackup()
	if err != nil {
		return err
	}
	defer opened.close()
	archive := tar.NewWriter(w)
	// The summaries are listed after the segments were opened, so they include each that those name.
	if err := j.archiveSummaries(archive); err != nil {
		return err
	}
	for _, r := range opened {
		if err := r.archive(archive); err != nil {
			return err
		}
		// An open file keeps its space on the volume after retention has deleted it.
		_ = r.file.Close()
	}
	if j.closed.Load() {
		return errClosed
	}
	return archive.Close()
}

// openForBackup opens every segment as a file that will not change while it is read.
func (j *Journal) openForBackup() (readers, error) {
	for {
		opened, err := j.openReaders(allSegments)
		if err != nil {
			return nil, err
		}
		newest := &opened[len(opened)-1]
		if newest.live == nil {
			return opened, nil
		}
		copied, err := j.copyLive(newest)
		// If Rotate closed the segment before it could be copied, the file may be sealed by now. A
		// journal must not end in a sealed segment, so start again.
		if err == nil && (copied || j.contents.Load().newest.number == newest.number) {
			return opened, nil
		}
		opened.close()
		if err != nil {
			return nil, err
		}
	}
}

// copyLive switches r from the live segment to a private copy of it. That keeps bbolt's read transaction
// short, however slowly the backup is received. It reports false if the writer has already closed the segment.
func (j *Journal) copyLive(r *reader) (copied bool, err error) {
	// If the process dies before the file is unlinked, Open removes it because of its suffix.
	path := segmentPath(j.dir, rand.Uint64()|1<<63) + temporarySuffix
	tempFile, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return false, err
	}
	if err = os.Remove(path); err == nil {
		copied, err = r.live.copyTo(tempFile)
	}
	unused := tempFile
	if copied {
		unused, r.file = r.file, tempFile
	}
	_ = unused.Close()
	return copied, err
}

func (r reader) archive(archive *tar.Writer) error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	err = archive.WriteHeader(&tar.Header{Name: segmentName(r.number), Mode: fileMode, Size: info.Size(), ModTime: info.ModTime()})
	if err != nil {
		return err
	}
	_, err = io.CopyN(archive, io.NewSectionReader(r.file, 0, info.Size()), info.Size())
	return err
}

func (j *Journal) archiveSummaries(archive *tar.Writer) error {
	return j.eachSummary(func(digest string, data []byte) error {
		err := archive.WriteHeader(&tar.Header{Name: digest + summarySuffix, Mode: fileMode, Size: int64(len(data)), ModTime: j.now()})
		if err == nil {
			_, err = archive.Write(data)
		}
		return err
	})
}
