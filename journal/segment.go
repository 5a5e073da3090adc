package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
)

const (
	format         = 1
	headerSize     = 76
	tipSize        = 45
	maxClusterSize = 1024
)

// The header's key sorts before every frame. The tip's sorts after them, so that an append usually
// rewrites only one leaf page.
var (
	headerKey = []byte{0x00}
	tipKey    = []byte{0xFF}
)

type hash = [sha256.Size]byte

// segment is what is known of one file without reading its frames.
type segment struct {
	header
	tip
	size int64
	// live is set while this process writes the file.
	live *liveFile
}

// header is written once, and ties a segment to its journal and to the segment before it.
type header struct {
	id       uuid.UUID
	number   uint64
	base     uint64 // the last sequence before this segment
	created  time.Time
	prevHash hash // the last hash of the previous segment
	cluster  string
}

// position is a point in a segment's chain, between two frames.
type position struct {
	last   uint64
	frames uint32
	head   hash
}

// tip records where a segment ends. Without it, losing frames from the end would go unnoticed.
type tip struct {
	position
	sealed bool
}

// start is the position before the first frame.
func (h header) start() position {
	encoded := h.encode()
	return position{last: h.base, head: hash(encoded[len(encoded)-sha256.Size:])}
}

func (h header) encode() []byte {
	b := binary.BigEndian.AppendUint32(nil, format)
	b = append(b, h.id[:]...)
	b = binary.BigEndian.AppendUint64(b, h.number)
	b = binary.BigEndian.AppendUint64(b, h.base)
	b = binary.BigEndian.AppendUint64(b, uint64(h.created.UnixNano()))
	b = append(b, h.prevHash[:]...)
	return withDigest(append(b, h.cluster...))
}

// newerFormat is the error for a segment written in a later format version.
type newerFormat uint32

func (f newerFormat) Error() string {
	return fmt.Sprintf("it has format %d, and this version of rollbook reads format %d; use a newer rollbook", uint32(f), format)
}

// decodeHeader checks the digest first, so that a flipped bit is not mistaken for a newer format.
func decodeHeader(value []byte) (header, error) {
	b, ok := withoutDigest(value)
	if !ok || len(b) < 4 {
		return header{}, errors.New("its header fails its checksum")
	}
	version := binary.BigEndian.Uint32(b)
	if version > format {
		return header{}, newerFormat(version)
	}
	if version != format || len(b) < headerSize || len(b) > headerSize+maxClusterSize {
		return header{}, errors.New("its header is invalid")
	}
	return header{
		id:       uuid.UUID(b[4:]),
		number:   binary.BigEndian.Uint64(b[20:]),
		base:     binary.BigEndian.Uint64(b[28:]),
		created:  time.Unix(0, int64(binary.BigEndian.Uint64(b[36:]))),
		prevHash: hash(b[44:]),
		cluster:  string(b[headerSize:]),
	}, nil
}

func (t tip) encode() []byte {
	b := binary.BigEndian.AppendUint64(nil, t.last)
	b = binary.BigEndian.AppendUint32(b, t.frames)
	b = append(b, t.head[:]...)
	if t.sealed {
		return withDigest(append(b, 1))
	}
	return withDigest(append(b, 0))
}

func decodeTip(value []byte) (tip, error) {
	b, ok := withoutDigest(value)
	if !ok || len(b) != tipSize {
		return tip{}, errors.New("its tip fails its checksum")
	}
	end := position{last: binary.BigEndian.Uint64(b), frames: binary.BigEndian.Uint32(b[8:]), head: hash(b[12:])}
	return tip{position: end, sealed: b[44] != 0}, nil
}

func withDigest(b []byte) []byte {
	sum := sha256.Sum256(b)
	return append(b, sum[:]...)
}

func withoutDigest(b []byte) ([]byte, bool) {
	n := len(b) - sha256.Size
	if n < 0 {
		return nil, false
	}
	return b[:n], sha256.Sum256(b[:n]) == hash(b[n:])
}

// readHeaderAndTip returns the segment without reading its frames.
func (f pageFile) readHeaderAndTip() (s segment, err error) {
	root, err := f.bucket()
	if err != nil {
		return s, err
	}
	value, err := root.get(headerKey, "header")
	if err != nil {
		return s, err
	}
	if s.header, err = decodeHeader(value); err != nil {
		return s, err
	}
	if value, err = root.get(tipKey, "tip"); err != nil {
		return s, err
	}
	if s.tip, err = decodeTip(value); err != nil {
		return s, err
	}
	info, err := f.file.Stat()
	if err != nil {
		return s, err
	}
	s.size = info.Size()
	return s, nil
}
