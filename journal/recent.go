package journal

import "slices"

// recentSize is half of the most bytes of records that the writer keeps at hand.
const recentSize = 512 << 10

// recent is the last records that this process appended. Whoever follows the journal asks for those
// all the time, and reading one from the file means decompressing its whole group.
//
// A published value stays as it is, since a batch is added only beyond what that value can reach.
type recent struct {
	records []Record
	// data holds the last of the records, which number count. The others are in the buffer before it.
	data  []byte
	count int
}

// with adds a batch that ends at a sequence, and forgets the older buffer once the newer has no room.
func (r recent) with(batch [][]byte, last uint64) recent {
	size := 0
	for _, record := range batch {
		// The extra byte bounds the number of empty records.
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

// from returns the records from a sequence on, or nil if that one is not among them.
func (r recent) from(sequence uint64) []Record {
	if len(r.records) == 0 || sequence < r.records[0].Sequence || sequence-r.records[0].Sequence >= uint64(len(r.records)) {
		return nil
	}
	return r.records[sequence-r.records[0].Sequence:]
}
