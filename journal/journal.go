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
	// SegmentSize is how many stored bytes of records make a segment full. The default is 8 MiB,
	// or an eighth of the size that is retained if that is less.
	SegmentSize int64
	// RetainSize limits the bytes of all segments together.
	RetainSize int64
	// RetainAge is how long a segment is kept after it was sealed.
	RetainAge time.Duration
}

// Record is one record as a visitor sees it.
type Record struct {
	// Sequence numbers the record. In a snapshot it is that of the last record before the segment.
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
	// First and Last are the sequences that can be read. With none, First is Last+1.
	First, Last uint64
	// Head is the end of the chain, a SHA-256 in hex. Bind and Rotate move it and leave Last alone.
	Head     string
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

	// rotating is held for the whole of a rotation, and is taken before writing.
	rotating sync.Mutex
	// writing is held across fsyncs, so nothing that reads may take it.
	writing sync.Mutex
	framer  *framer
	chain   chain
	refusal error
}

// contents lists what is durable. A published value is never changed.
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

func (c *contents) oldest() segment {
	if len(c.older) > 0 {
		return c.older[0]
	}
	return c.newest
}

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
		Size:     c.size(),
		Segments: len(c.older) + 1,
	}
}

// Holder identifies this hold on the journal. If an earlier process had the same value, it locked
// the same folder under the same running kernel, so it has let go of it. Where the kernel's boot
// cannot be identified, and for a reader, the value is unique.
func (j *Journal) Holder() string { return j.holder }

// amend publishes a changed copy of the contents, beside the appends that do the same.
func (j *Journal) amend(change func(*contents)) {
	j.writing.Lock()
	defer j.writing.Unlock()
	c := *j.contents.Load()
	change(&c)
	j.contents.Store(&c)
}

// Close waits for a rotation to end, and releases the journal. Reads that are under way fail.
// Closing twice is harmless.
func (j *Journal) Close() error {
	j.rotating.Lock()
	defer j.rotating.Unlock()
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.closed.Swap(true) {
		return nil
	}
	j.refusal = errClosed
	var err error
	if live := j.contents.Load().newest.live; live != nil {
		err = live.close()
	}
	return errors.Join(err, j.lock.release())
}
