package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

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

// decompressor decompresses groups, and reuses its buffers for each.
type decompressor struct {
	decoder          *zstd.Decoder
	stream, expanded []byte
}

// expand returns the group's records, each prefixed by its length. It checks that their number and
// size match the frames' headers.
func (x *decompressor) expand(g *group) (records []byte, err error) {
	if x.decoder == nil {
		x.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecoderMaxWindow(windowSize), zstd.WithDecoderMaxMemory(2*maxGroupSize))
		if err != nil {
			return nil, err
		}
	}
	x.stream = x.stream[:0]
	for i := range g.frames {
		x.stream = append(x.stream, g.frames[i].payload...)
	}
	if len(x.stream) > 0 {
		// The buffer's capacity is what stops a decompression bomb. The 32 extra bytes let zstd copy whole words.
		limit := int(g.expandedSize) + 32
		x.stream, x.expanded = append(x.stream, lastBlock...), slices.Grow(x.expanded[:0], limit)
		if records, err = x.decoder.DecodeAll(x.stream, x.expanded[:0:limit]); err != nil {
			return nil, fmt.Errorf("its records do not decompress: %w", err)
		}
	}
	if uint64(len(records)) != g.expandedSize {
		return nil, errors.New("its records have the wrong size")
	}
	rest := records
	for i := range g.frames {
		f := &g.frames[i]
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
	for i := range g.frames {
		f := &g.frames[i]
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
