package journal

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/google/uuid"
)

// Open opens the journal in dir for writing, and creates the folder and the journal if needed. It
// never waits for a lock: if the journal is open elsewhere, the error wraps ErrInUse. It verifies the
// newest segment fully, and the header and tip of the others. If it finds damage, it changes no file.
func Open(dir string, o Options) (*Journal, error) {
	if dir == "" {
		return nil, errors.New("the journal's folder is not named")
	}
	if o.SegmentSize < 0 || o.RetainSize < 0 || o.RetainAge < 0 {
		return nil, fmt.Errorf("journal %s: a segment size, retained size or retained age cannot be negative", dir)
	}
	if err := makeFolder(dir); err != nil {
		return nil, writeFailed(dir, err)
	}
	lock, err := lockFolder(dir, syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	volume, _ := volumeSpace(dir)
	j := &Journal{dir: dir, lock: lock, options: o.withDefaults(volume), now: time.Now}
	if err := j.start(); err != nil {
		_ = lock.release()
		return nil, err
	}
	j.holder = lock.identity(j.contents.Load().newest.id)
	return j, nil
}

func (j *Journal) start() error {
	l, err := listFolder(j.dir)
	if err != nil {
		return err
	}
	if j.framer, err = newFramer(recordsKind); err != nil {
		return err
	}
	if len(l.segments) == 0 && !l.written && !l.unpacking {
		if _, err := j.createSegment(header{id: uuid.New(), number: 1, created: j.now()}, j.framer); err != nil {
			return writeFailed(j.dir, err)
		}
		l.segments = []uint64{1}
	}
	if err := j.load(l); err != nil {
		return err
	}
	if err := j.openNewest(); err != nil {
		return writeFailed(j.dir, err)
	}
	if j.options.AwaitBind && j.contents.Load().cluster != "" {
		j.awaitsBind.Store(true)
		return nil
	}
	if err := j.takeOver(); err != nil {
		_ = j.contents.Load().newest.live.close()
		return writeFailed(j.dir, err)
	}
	return nil
}

// openNewest opens the newest segment for writing, which does not change it.
func (j *Journal) openNewest() error {
	c := *j.contents.Load()
	// The last writer may have died before its fsync. Make what was just read durable before anyone acts on it.
	path := segmentPath(j.dir, c.newest.number)
	err := errors.Join(syncPath(path), j.lock.sync())
	if err != nil {
		return err
	}
	if c.newest.live, err = openLive(path); err != nil {
		return err
	}
	j.chain = chain{at: c.newest.position}
	j.contents.Store(&c)
	return nil
}

// takeOver makes a writer's first changes to the folder: it finishes what a crash interrupted, and applies retention.
func (j *Journal) takeOver() error {
	l, err := listFolder(j.dir)
	if err != nil {
		return err
	}
	for _, path := range l.leftovers {
		if err := removeIfPresent(path); err != nil {
			return err
		}
	}
	// Apply retention before sealing, because a full volume may need the space that it frees.
	if err := j.retain(); err != nil {
		return err
	}
	if err := j.sealOlder(); err != nil {
		return err
	}
	return recordWriter(j.dir)
}

// OpenReadOnly opens a journal that no writer has open, and keeps writers out until Close. It
// never writes or creates a file. If the journal is in use, the error wraps ErrInUse.
func OpenReadOnly(dir string) (*Journal, error) {
	lock, err := lockFolder(dir, syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	j := &Journal{dir: dir, lock: lock, holder: uniqueIdentity(), now: time.Now, writeErr: errReadOnly}
	l, err := listFolder(dir)
	if err == nil {
		err = j.load(l)
	}
	if err != nil {
		_ = lock.release()
		return nil, err
	}
	return j, nil
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
