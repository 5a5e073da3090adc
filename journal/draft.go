package journal

import (
	"errors"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
)

// draftCommitSize limits how much of a draft is kept in memory. A segment of the default size fits
// in one transaction, which leaves no free pages in the file.
const draftCommitSize = 64 << 20

// draft is a segment file that is still being written, under a temporary name.
type draft struct {
	db          *bolt.DB
	header      header
	pending     []entry
	pendingSize int
}

// writeSegment atomically creates or replaces a segment file, and returns its size.
func (j *Journal) writeSegment(h header, t tip, fill func(*draft) error) (size int64, err error) {
	path := segmentPath(j.dir, h.number)
	temporary := path + temporarySuffix
	if err := removeIfPresent(temporary); err != nil {
		return 0, err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(temporary)
		}
	}()
	// Nothing reads a draft before the fsync below. NoGrowSync also keeps bbolt from padding the file.
	db, err := bolt.Open(temporary, fileMode, &bolt.Options{
		Timeout: time.Nanosecond, PageSize: pageSize, InitialMmapSize: mappedSize,
		NoSync: true, NoGrowSync: true, NoStatistics: true,
	})
	if err != nil {
		return 0, err
	}
	d := &draft{db: db, header: h}
	if err = fill(d); err == nil {
		err = d.commit(t)
	}
	if err := errors.Join(err, db.Close()); err != nil {
		return 0, err
	}
	if err := syncPath(temporary); err != nil {
		return 0, err
	}
	info, err := os.Stat(temporary)
	if err != nil {
		return 0, err
	}
	if err := os.Rename(temporary, path); err != nil {
		return 0, err
	}
	return info.Size(), j.lock.sync()
}

func (d *draft) add(e entry) error {
	d.pending = append(d.pending, e)
	if d.pendingSize += len(e.value); d.pendingSize < draftCommitSize {
		return nil
	}
	return d.commit(tip{})
}

func (d *draft) commit(t tip) error {
	entries := d.pending
	d.pending, d.pendingSize = nil, 0
	return d.db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte(bucketName))
		if err != nil {
			return err
		}
		if err := bucket.Put(headerKey, d.header.encode()); err != nil {
			return err
		}
		return put(bucket, entries, t)
	})
}
