package journal

import (
	"errors"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
)

// writeSegment atomically creates or replaces a segment file, and returns its size.
func (j *Journal) writeSegment(h header, t tip, entries []entry) (size int64, err error) {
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
	// Nothing reads the file before the fsync below. NoGrowSync also keeps bbolt from padding the file.
	db, err := bolt.Open(temporary, fileMode, &bolt.Options{
		Timeout: time.Nanosecond, PageSize: pageSize, InitialMmapSize: mappedSize,
		NoSync: true, NoGrowSync: true, NoStatistics: true,
	})
	if err != nil {
		return 0, err
	}
	// A single transaction leaves no free pages in the file.
	err = db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte(bucketName))
		if err != nil {
			return err
		}
		return errors.Join(bucket.Put(headerKey, h.encode()), put(bucket, entries, t))
	})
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
