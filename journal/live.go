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
	// mappedSize is address space only. bbolt waits for every reader before it maps more.
	mappedSize = 256 << 20
	// The file grows by a sixteenth, within these bounds. Each step costs an fsync,
	// but bbolt's own 16 MiB would dwarf a small journal.
	minGrowth, maxGrowth = 16 << 10, 1 << 20
)

// liveFile is the newest segment, open in bbolt.
type liveFile struct {
	path   string
	opened os.FileInfo
	size   atomic.Int64
	// faulted is set once bbolt has panicked. It may hold its locks for ever from then on.
	faulted atomic.Bool

	// using is held shared by every transaction, and exclusively to close.
	using sync.RWMutex
	db    *bolt.DB
	// file is bbolt's own descriptor.
	file *os.File
}

// openLive must be given a file that has been checked.
func openLive(path string) (*liveFile, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	l := &liveFile{path: path, opened: info}
	l.db, err = bolt.Open(path, fileMode, &bolt.Options{
		Timeout: time.Nanosecond, InitialMmapSize: mappedSize, NoStatistics: true,
		OpenFile: func(name string, flag int, mode os.FileMode) (file *os.File, err error) {
			l.file, err = os.OpenFile(name, flag, mode)
			return l.file, err
		},
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is %w by another process", path, ErrInUse)
	}
	if err != nil {
		return nil, err
	}
	l.size.Store(info.Size())
	return l, nil
}

// guard calls into bbolt, and turns a panic or a fault in its mapping into an error.
// Those happen when the disk fails or another program changes the file.
func (l *liveFile) guard(call func() error) (err error) {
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

// stat fails if the file is no longer the one that was opened, since a write to it would be lost.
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
	before := l.size.Load()
	l.db.AllocSize = int(min(max(before/16, minGrowth), maxGrowth))
	err := l.guard(func() error {
		return l.db.Update(func(tx *bolt.Tx) error {
			return put(tx.Bucket([]byte(bucketName)), entries, tip{position: end})
		})
	})
	if err == nil {
		err = l.stat()
	}
	if err != nil || l.size.Load() == before {
		return err
	}
	return l.guard(func() error { return l.db.View(l.fillGrowth) })
}

// fillGrowth writes the hole that bbolt has grown the file by. Otherwise each batch
// would have the file system find blocks for its pages, and its fsync wait for that to be recorded.
func (l *liveFile) fillGrowth(tx *bolt.Tx) error {
	// It only saves time. If the volume is full, the batch that needs the room says so.
	_, _ = l.file.WriteAt(make([]byte, max(0, l.size.Load()-tx.Size())), tx.Size())
	return nil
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

// view runs a read transaction. It reports false, and does nothing, once the file is closed:
// from then on the file does not change.
func (l *liveFile) view(read func(*bolt.Tx) error) (open bool, err error) {
	l.using.RLock()
	defer l.using.RUnlock()
	if l.db == nil {
		return false, nil
	}
	return true, l.guard(func() error { return l.db.View(read) })
}

// pin calls read while a transaction keeps bbolt from reusing the pages that read can reach.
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
