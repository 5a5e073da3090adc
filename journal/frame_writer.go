package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/klauspost/compress/zstd"
)

// A frame or a group ends once it has this many bytes of records. A larger group compresses better,
// but a reader has to decompress all of it even to get one record.
const (
	frameTarget = 128 << 10
	groupTarget = 1 << 20
)

// framer compresses batches into frames, which chain.extend then links. The frames of a group are one
// zstd stream that is flushed after each frame, so even a tiny batch benefits from the batches before it.
type framer struct {
	encoder    *zstd.Encoder
	compressed bytes.Buffer

	// frames are the finished frames of the current batch. pending has the count records that are not in a frame yet.
	frames  []frame
	pending []byte
	count   uint64

	groupKind   kind
	groupSize   int
	groupFrames int // 0 when the next frame starts a group
}

// newFramer returns a framer tuned for the kind of frame that it will mostly write. Ordinary
// records skip entropy coding: most batches are tiny, and a Huffman table for each would double the
// time to read them while saving only a seventh of their size.
func newFramer(mostly kind) (*framer, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(windowSize),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithNoEntropyCompression(mostly == recordsKind))
	return &framer{encoder: encoder}, err
}

func (w *framer) batch(k kind, records [][]byte) ([]frame, error) {
	for _, record := range records {
		if err := w.add(k, record); err != nil {
			return nil, err
		}
	}
	return w.end(k)
}

// add appends a copy of the record to the current batch.
func (w *framer) add(k kind, record []byte) error {
	if len(record) > maxRecordSize {
		return fmt.Errorf("a record of %d bytes is over the limit of %d", len(record), maxRecordSize)
	}
	if len(w.pending) >= frameTarget {
		if err := w.flush(frame{kind: k}); err != nil {
			return err
		}
	}
	w.pending = append(binary.AppendUvarint(w.pending, uint64(len(record))), record...)
	w.count++
	return nil
}

// end finishes the current batch and returns its frames.
func (w *framer) end(k kind) ([]frame, error) {
	err := w.flush(frame{kind: k, endsBatch: true})
	frames := w.frames
	w.frames = nil
	return frames, err
}

// endGroup makes the next frame start a new group.
func (w *framer) endGroup() { w.groupFrames = 0 }

func (w *framer) flush(f frame) error {
	w.compressed.Reset()
	if w.groupFrames == 0 || w.groupFrames == maxGroupFrames || w.groupSize >= groupTarget || w.groupKind != f.kind {
		f.startsGroup = true
		w.groupKind, w.groupSize, w.groupFrames = f.kind, 0, 0
		w.encoder.Reset(&w.compressed)
	}
	if _, err := w.encoder.Write(w.pending); err != nil {
		return err
	}
	if err := w.encoder.Flush(); err != nil {
		return err
	}
	f.count, f.expandedSize, f.payload = w.count, uint64(len(w.pending)), bytes.Clone(w.compressed.Bytes())
	w.frames = append(w.frames, f)
	w.groupSize += len(w.pending)
	w.groupFrames++
	w.pending, w.count = w.pending[:0], 0
	return nil
}
