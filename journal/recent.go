package journal

import "slices"

// recentSize is the size of each of recent's two buffers.
const recentSize = 512 << 10

// recent caches the last records that this process appended. Readers that follow the journal ask
// for them constantly, and reading one from the file means decompressing its whole group.
//
// Older copies of a recent stay valid without a lock, because with only appends beyond the lengths of their slices.
type recent struct {
	records []Record
	// data is the newer buffer, and has the last count records. The others point into the older buffer.
	data  []byte
	count int
}

// with returns r plus a batch whose last record has sequence last. When the newer buffer is full,
// it drops the older one and starts another.
func (r recent) with(batch [][]byte, last uint64) recent {
	size := 0
	for _, record := range batch {
		// Count an extra byte per record, so that the number of empty records is limited too.
		size += len(record) + 1
	}
	if size > recentSize {
		return recent{}
	}
	if len(r.data)+r.count+size > cap(r.data) {
		r = recent{records: slices.Clone(r.records[len(r.records)-r.count:]), data: make([]byte, 0, recentSize)}
	}
	r.count += len(batch)
	for i, record := range batch {
		from, left := len(r.data), len(batch)-1-i
		r.data = append(r.data, record...)
		r.records = append(r.records, Record{Sequence: last - uint64(left), Data: slices.Clip(r.data[from:]), EndsBatch: left == 0})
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
