package journal

import "bytes"

const (
	recentSize = 1 << 20
	// recordOverhead is counted for each cached record, so that the number of empty records is limited too.
	recordOverhead = 64
)

// recent caches the last records that this process appended. Each open event stream asks for them ten
// times a second, and reading one from the file means decompressing its whole group, which takes some 3 ms.
//
// Older copies of a recent stay valid without a lock, because with only appends beyond the lengths of their slices.
type recent struct {
	records []Record
	size    int
}

// with returns r plus a batch whose last record has sequence last, and without the oldest records that do not fit.
func (r recent) with(batch [][]byte, last uint64) recent {
	for i, record := range batch {
		left := len(batch) - 1 - i
		r.records = append(r.records, Record{Sequence: last - uint64(left), Data: bytes.Clone(record), EndsBatch: left == 0})
		r.size += len(record) + recordOverhead
		for r.size > recentSize {
			r.records, r.size = r.records[1:], r.size-len(r.records[0].Data)-recordOverhead
		}
	}
	return r
}

// from returns the records from a sequence on, or nil if that sequence is not cached.
func (r recent) from(sequence uint64) []Record {
	if len(r.records) == 0 || sequence < r.records[0].Sequence || sequence-r.records[0].Sequence >= uint64(len(r.records)) {
		return nil
	}
	return r.records[sequence-r.records[0].Sequence:]
}
