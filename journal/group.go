package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// lastBlock is an empty final zstd block, which the reader appends to end the stream. The writer
// stores none, because it cannot know which frame will be the group's last.
var lastBlock = []byte{1, 0, 0}

// group is consecutive frames of one kind that are compressed as one stream. Readers always
// decompress a group from its start.
type group struct {
	key                      frameKey
	frames                   []frame
	storedSize, expandedSize uint64
}

func (g *group) kind() kind { return g.frames[0].kind }

// add checks that f follows position at, and appends it.
func (g *group) add(f frame, at position) error {
	if err := f.check(at, frameKey{group: g.key.group, index: at.frames}); err != nil {
		return err
	}
	if f.startsGroup != (len(g.frames) == 0) ||
		f.startsGroup && g.key.group != groupOf(f.kind, at) ||
		!f.startsGroup && f.kind != g.kind() {
		return errors.New("a frame is out of place")
	}
	g.storedSize += uint64(len(f.stored))
	g.expandedSize += f.expandedSize
	if len(g.frames) == maxGroupFrames || max(g.storedSize, g.expandedSize) > maxGroupSize {
		return errors.New("a group of frames is too large")
	}
	g.frames = append(g.frames, f)
	return nil
}

// packed returns the whole group as one entry, as a sealed segment stores it.
func (g *group) packed() entry {
	value := make([]byte, 0, g.storedSize)
	for i := range g.frames {
		value = append(value, g.frames[i].stored...)
	}
	return entry{key: g.key, value: value}
}

// sharedDecoder is safe for concurrent use. It stops a decompression bomb at the capacity of the buffer that it is given.
var sharedDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(windowSize), zstd.WithDecoderMaxMemory(2*maxGroupSize))
})

// expand returns the group's records, each prefixed by its length. It checks that their number and
// size match the frames' headers.
func (g *group) expand() (records []byte, err error) {
	decoder, err := sharedDecoder()
	if err != nil {
		return nil, err
	}
	stream := make([]byte, 0, g.storedSize)
	for _, f := range g.frames {
		stream = append(stream, f.payload...)
	}
	if len(stream) > 0 {
		// The 32 extra bytes let zstd copy whole words.
		if records, err = decoder.DecodeAll(append(stream, lastBlock...), make([]byte, 0, g.expandedSize+32)); err != nil {
			return nil, fmt.Errorf("its records do not decompress: %w", err)
		}
	}
	if uint64(len(records)) != g.expandedSize {
		return nil, errors.New("its records have the wrong size")
	}
	rest := records
	for _, f := range g.frames {
		if !containsRecords(rest[:f.expandedSize], f.count) {
			return nil, errors.New("a record has an invalid length")
		}
		rest = rest[f.expandedSize:]
	}
	return records, nil
}

func containsRecords(b []byte, count uint64) bool {
	for range count {
		size, n := binary.Uvarint(b)
		if n <= 0 || size > uint64(len(b)-n) {
			return false
		}
		b = b[n+int(size):]
	}
	return len(b) == 0
}

// cutRecord splits the first record off the result of expand.
func cutRecord(records []byte) (record, rest []byte) {
	size, n := binary.Uvarint(records)
	end := n + int(size)
	return records[n:end:end], records[end:]
}

// each visits the group's records. records is the result of expand.
func (g *group) each(records []byte, visit func(Record) error) error {
	for _, f := range g.frames {
		for left := f.count; left > 0; left-- {
			r := Record{Sequence: f.end.last, Snapshot: f.kind == snapshotKind, EndsBatch: f.endsBatch && left == 1}
			if f.kind == recordsKind {
				r.Sequence -= left - 1
			}
			r.Data, records = cutRecord(records)
			if err := visit(r); err != nil {
				return err
			}
		}
	}
	return nil
}
