package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
)

// Limits of the format. They bound what a reader allocates.
const (
	maxRecordSize  = 8 << 20
	maxGroupSize   = 12 << 20 // applies to both the compressed and the uncompressed size
	maxGroupFrames = 4096
	windowSize     = 1 << 20
)

const (
	frameKeySize = 12
	checkSize    = 4
)

// kind says what a frame holds. It is the low two bits of the frame's first byte.
type kind byte

const (
	recordsKind kind = iota
	snapshotKind
	clusterKind
)

const (
	kindMask        = 0x03
	endsBatchFlag   = 0x04
	startsGroupFlag = 0x08
)

var errInvalidFrame = errors.New("a frame is invalid")

// frameKey orders frames, and lets a reader find the start of the group that holds a sequence.
type frameKey struct {
	group uint64 // the sequence of the group's first record, or 0 in the snapshot
	index uint32 // the frame's number within the segment
}

func (k frameKey) encode() []byte {
	b := binary.BigEndian.AppendUint64(make([]byte, 0, frameKeySize), k.group)
	return binary.BigEndian.AppendUint32(b, k.index)
}

func decodeFrameKey(b []byte) (frameKey, bool) {
	if len(b) != frameKeySize {
		return frameKey{}, false
	}
	return frameKey{group: binary.BigEndian.Uint64(b), index: binary.BigEndian.Uint32(b[8:])}, true
}

// frame is a batch, or part of a large one, and one link of the chain.
type frame struct {
	kind                   kind
	endsBatch, startsGroup bool
	// prevHash is the hash before this frame. It is stored only in the first frame of a group, so
	// that a reader can begin checking the chain at any group.
	prevHash hash
	count    uint64
	// expandedSize is the uncompressed size of the records, each prefixed by its length as a uvarint.
	expandedSize uint64
	// payload is the frame's part of the group's zstd stream, in whole blocks.
	payload []byte

	stored []byte
	end    position
}

// advance returns the position after frame f. body is the frame's stored bytes without the trailing checksum.
func (p position) advance(key frameKey, f *frame, body []byte) position {
	sum := sha256.New()
	_, _ = sum.Write(p.head[:])
	_, _ = sum.Write(key.encode())
	_, _ = sum.Write(body)
	sum.Sum(p.head[:0])
	p.frames++
	if f.kind == recordsKind {
		p.last += f.count
	}
	return p
}

// link encodes the frame as the one that follows position at. It sets f.stored and f.end.
func (f *frame) link(at position, key frameKey) {
	b := make([]byte, 1, len(f.payload)+64)
	b[0] = byte(f.kind)
	if f.endsBatch {
		b[0] |= endsBatchFlag
	}
	if f.startsGroup {
		b[0] |= startsGroupFlag
		b = append(b, at.head[:]...)
	}
	b = binary.AppendUvarint(b, f.count)
	b = binary.AppendUvarint(b, f.expandedSize)
	b = binary.AppendUvarint(b, uint64(len(f.payload)))
	b = append(b, f.payload...)
	f.end = at.advance(key, f, b)
	f.stored = append(b, f.end.head[:checkSize]...)
}

// check verifies that the stored frame follows position at. It sets f.end.
func (f *frame) check(at position, key frameKey) error {
	n := len(f.stored) - checkSize
	f.end = at.advance(key, f, f.stored[:n])
	if f.startsGroup && f.prevHash != at.head || !bytes.Equal(f.stored[n:], f.end.head[:checkSize]) {
		return errors.New("the hash chain is broken")
	}
	return nil
}

// cutFrame parses the frame at the start of b.
func cutFrame(b []byte) (f frame, rest []byte, err error) {
	if len(b) == 0 || b[0]&^(kindMask|endsBatchFlag|startsGroupFlag) != 0 || kind(b[0]&kindMask) > clusterKind {
		return f, nil, errInvalidFrame
	}
	f = frame{kind: kind(b[0] & kindMask), endsBatch: b[0]&endsBatchFlag != 0, startsGroup: b[0]&startsGroupFlag != 0}
	rest = b[1:]
	if f.startsGroup {
		if len(rest) < sha256.Size {
			return f, nil, errInvalidFrame
		}
		f.prevHash, rest = hash(rest), rest[sha256.Size:]
	}
	var sizes [3]uint64
	for i := range sizes {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > maxGroupSize {
			return f, nil, errInvalidFrame
		}
		sizes[i], rest = size, rest[n:]
	}
	f.count, f.expandedSize = sizes[0], sizes[1]
	if sizes[2]+checkSize > uint64(len(rest)) || f.count == 0 && f.kind != snapshotKind {
		return f, nil, errInvalidFrame
	}
	f.payload, rest = rest[:sizes[2]], rest[sizes[2]+checkSize:]
	f.stored = b[:len(b)-len(rest)]
	return f, rest, nil
}
