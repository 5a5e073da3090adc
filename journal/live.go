package journal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// mappedSize costs only address space. It is large because bbolt waits for all readers
	// before it enlarges its mapping.
	mappedSize = 256 << 20
	// The file grows by a sixteenth at a time, within these bounds. Growing costs an fsync, but
	// bbolt's default of 16 MiB would be far more than a small journal needs.
	minGrowth, maxGrowth = 16 << 10, 1 << 20
)

// liveFile is the newest segment, open in bbolt.
type liveFile struct {
	path   string
	opened os.FileInfo
	size   atomic.Int64
	// faulted is set once bbolt has panicked. After that, its locks may never be released.
	faulted atomic.Bool

	// using is read-locked by every transaction, and write-locked by close.
	using sync.RWMutex
	db    *bolt.DB
}

// openLive opens a segment in bbolt. The file must have been verified, because bbolt trusts it.
func openLive(path string) (*liveFile, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	l := &liveFile{path: path, opened: info}
	l.db, err = bolt.Open(path, fileMode, &bolt.Options{Timeout: time.Nanosecond, InitialMmapSize: mappedSize, NoStatistics: true})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is %w by another process", path, ErrInUse)
	}
	if err != nil {
		return nil, err
	}
	l.size.Store(info.Size())
	return l, nil
}

// recovering runs a call into bbolt, and turns a panic or a memory fault into an error. Those
// happen when the disk fails or another program changes the file.
func (l *liveFile) recovering(call func() error) (err error) {
	if l.faulted.Load() {
		return fmt.Errorf("%s was damaged while in use", l.path)
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			l.faulted.Store(true)
			err = fmt.Errorf("%s was damaged while in use: %v", l.path, cause)
		}
	}()
	return call()
}

// stat updates l.size. It fails if the file was replaced or truncated, because writes
// to the open file would then be lost.
func (l *liveFile) stat() error {
	info, err := os.Stat(l.path)
	if err != nil {
		return err
	}
	if !os.SameFile(info, l.opened) || info.Size() < l.size.Load() {
		return fmt.Errorf("%s was replaced or truncated while in use", l.path)
	}
	l.size.Store(info.Size())
	return nil
}

// commit stores the entries and the new tip in one durable transaction.
func (l *liveFile) commit(entries []entry, end position) error {
	l.using.RLock()
	defer l.using.RUnlock()
	if err := l.stat(); err != nil {
		return err
	}
	l.db.AllocSize = int(min(max(l.size.Load()/16, minGrowth), maxGrowth))
	err := l.recovering(func() error {
		return l.db.Update(func(tx *bolt.Tx) error {
			return put(tx.Bucket([]byte(bucketName)), entries, tip{position: end})
		})
	})
	if err != nil {
		return err
	}
	return l.stat()
}

func put(bucket *bolt.Bucket, entries []entry, t tip) error {
	bucket.FillPercent = 1
	for _, e := range entries {
		if err := bucket.Put(e.key.encode(), e.value); err != nil {
			return err
		}
	}
	return bucket.Put(tipKey, t.encode())
}

// view runs a read transaction. If the file has been closed, it does nothing and reports false. A
// closed file does not change, so it can be read without a transaction.
func (l *liveFile) view(read func(*bolt.Tx) error) (open bool, err error) {
	l.using.RLock()
	defer l.using.RUnlock()
	if l.db == nil {
		return false, nil
	}
	return true, l.recovering(func() error { return l.db.View(read) })
}

// pin calls read inside a read transaction, which keeps bbolt from reusing the pages that read can reach.
func (l *liveFile) pin(file *os.File, read func(pageFile) error) (open bool, err error) {
	return l.view(func(tx *bolt.Tx) error {
		root := uint64(tx.Cursor().Bucket().Root())
		return read(pageFile{file: file, root: root, freelist: unknownFreelist, pages: uint64(tx.Size()) / pageSize})
	})
}

func (l *liveFile) copyTo(w io.Writer) (open bool, err error) {
	return l.view(func(tx *bolt.Tx) error {
		_, err := tx.WriteTo(w)
		return err
	})
}

func (l *liveFile) close() error {
	if l.faulted.Load() {
		return nil
	}
	l.using.Lock()
	defer l.using.Unlock()
	db := l.db
	if db == nil {
		return nil
	}
	l.db = nil
	return db.Close()
}
