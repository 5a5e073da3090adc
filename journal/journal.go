package journal

import (
	"encoding/hex"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Options are the writer's settings. The zero value keeps everything, up to 80% of the volume.
type Options struct {
	// SegmentSize is how many stored bytes of records make a segment full. The default is 8 MiB, or
	// an eighth of RetainSize if that is less.
	SegmentSize int64
	// RetainSize limits the bytes of all segments and summaries together.
	RetainSize int64
	// RetainAge is how long a segment is kept after it was sealed.
	RetainAge time.Duration
	// AwaitBind keeps a journal that belongs to a cluster exactly as it is until Bind has confirmed that cluster.
	// Until then it is locked and can be read, but retention waits, and Append and Rotate fail.
	AwaitBind bool
}

// Record is one record, as Scan and Restore pass it to their callback.
type Record struct {
	// Sequence is the record's number. For a snapshot record, it is the number of the last record before the segment.
	Sequence uint64
	// Data is valid only during the visit, and must not be changed.
	Data []byte
	// Snapshot marks a record of the snapshot that starts a segment.
	Snapshot bool
	// EndsBatch marks the last record of a batch or of a snapshot.
	EndsBatch bool
}

// Info describes a journal as of its last durable write.
type Info struct {
	ID     string
	Format int
	// Cluster is empty until Bind.
	Cluster string
	// First and Last are the range of sequences that can be read. If it is empty, First is Last+1.
	First, Last uint64
	// Head is the last hash of the chain, a SHA-256 in hex. Bind and Rotate change it without changing Last.
	Head string
	// Size is the bytes of the segments and the summaries.
	Size     int64
	Segments int
}

// Journal is an open journal. Its methods are safe for concurrent use.
type Journal struct {
	dir     string
	lock    *folderLock
	holder  string
	options Options
	now     func() time.Time

	contents atomic.Pointer[contents]
	closed   atomic.Bool
	// awaitsBind is set while Options.AwaitBind holds writes back.
	awaitsBind atomic.Bool
	// keepFrom is the sequence that KeepFrom was last given.
	keepFrom     atomic.Uint64
	summaryBytes atomic.Int64

	// summarizing is held while a summary is added or removed. Lock it before rotating.
	summarizing sync.Mutex
	// rotating is held during a whole rotation. Lock it before writing.
	rotating sync.Mutex
	// writing is held during fsyncs, so readers must never lock it. It guards the fields below.
	writing  sync.Mutex
	framer   *framer
	chain    chain
	writeErr error
}

// contents describes what is on disk. Once stored in Journal.contents, a value is never modified.
type contents struct {
	older   []segment
	newest  segment
	cluster string
	// snapshotBytes and recordBytes are the stored sizes of the two parts of the newest segment.
	snapshotBytes, recordBytes int64
	recent                     recent
}

func (c *contents) segments() []segment {
	return append(slices.Clip(c.older), c.newest)
}

// segment returns a segment by its index, which is 0 for the oldest.
func (c *contents) segment(i int) segment {
	if i < len(c.older) {
		return c.older[i]
	}
	return c.newest
}

func (c *contents) oldest() segment { return c.segment(0) }

func (c *contents) size() int64 {
	size := c.newest.size
	for i := range c.older {
		size += c.older[i].size
	}
	return size
}

// Info describes the journal. It does no I/O and never waits for the writer.
func (j *Journal) Info() Info {
	c := j.contents.Load()
	return Info{
		ID:       c.newest.id.String(),
		Format:   format,
		Cluster:  c.cluster,
		First:    c.oldest().base + 1,
		Last:     c.newest.last,
		Head:     hex.EncodeToString(c.newest.head[:]),
		Size:     c.size() + j.summaryBytes.Load(),
		Segments: len(c.older) + 1,
	}
}

// Holder identifies this lock on the journal. Two processes get the same value only if they locked
// the same folder during the same boot of the machine, which proves that the earlier one has
// released it. The value is random for a reader, and if the boot cannot be identified.
func (j *Journal) Holder() string { return j.holder }

// Frozen returns a read-only journal that ends where j ends now, for a reader whose several passes must
// agree. Use it only while j is open. It does not hold retention back: reading a deleted segment fails.
func (j *Journal) Frozen() *Journal {
	frozen := &Journal{dir: j.dir, holder: uniqueIdentity(), now: j.now, writeErr: errReadOnly}
	frozen.contents.Store(j.contents.Load())
	frozen.summaryBytes.Store(j.summaryBytes.Load())
	return frozen
}

// updateContents replaces j.contents with a changed copy. It takes j.writing so that it
// cannot undo a concurrent append.
func (j *Journal) updateContents(change func(*contents)) {
	j.writing.Lock()
	defer j.writing.Unlock()
	c := *j.contents.Load()
	change(&c)
	j.contents.Store(&c)
}

// Close waits for any rotation to end, and unlocks the journal. Reads that are in
// progress fail. Closing twice is harmless.
func (j *Journal) Close() error {
	j.summarizing.Lock()
	defer j.summarizing.Unlock()
	j.rotating.Lock()
	defer j.rotating.Unlock()
	j.writing.Lock()
	defer j.writing.Unlock()
	// A frozen journal has no lock or file of its own.
	if j.closed.Swap(true) || j.lock == nil {
		return nil
	}
	j.writeErr = errClosed
	var err error
	if live := j.contents.Load().newest.live; live != nil {
		err = live.close()
	}
	return errors.Join(err, j.lock.release())
}
