package sim

import (
	"errors"
	"hash/crc64"
	"iter"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/projector"
)

// volume is a journal in memory. It keeps the records that retention would drop, for comparison.
type volume struct {
	records [][]byte
	// snapshot stands for the first snapshotAt records.
	snapshot   [][]byte
	snapshotAt int
}

// backup returns a copy that later appends do not reach.
func (v volume) backup() volume {
	v.records = slices.Clip(v.records)
	return v
}

// restore builds the state from the last snapshot and the records after it, as a start does.
func (v volume) restore() (*state.State, error) {
	return state.Build(func(s *state.State) error {
		for _, record := range v.snapshot {
			e, err := event.Decode(uint64(v.snapshotAt), record)
			if err != nil {
				return err
			}
			projector.Apply(s, e)
		}
		return v.replayOnto(s)
	})
}

// replayOnto applies the records that s has not had.
func (v volume) replayOnto(s *state.State) error {
	for _, record := range v.records[s.Sequence:] {
		e, err := event.Decode(s.Sequence+1, record)
		if err != nil {
			return err
		}
		projector.Apply(s, e)
	}
	return nil
}

func (v volume) contains(c *event.Command) bool {
	if c.Issued == 0 || c.Issued > uint64(len(v.records)) {
		return false
	}
	e, err := event.Decode(c.Issued, v.records[c.Issued-1])
	written, ok := e.Body.(*event.Command)
	return err == nil && ok && written.ID == c.ID
}

var (
	errDisk   = errors.New("the disk failed")
	checksums = crc64.MakeTable(crc64.ECMA)
)

// disk is the engine.Log on the world's volume.
type disk struct{ *World }

func (d disk) Append(records [][]byte) error {
	if d.injects(CrashBeforeAppend) {
		return errDisk
	}
	d.volume.records = append(d.volume.records, records...)
	for _, record := range records {
		d.result.Digest = crc64.Update(d.result.Digest, checksums, record)
	}
	d.result.Events += len(records)
	return nil
}

func (d disk) Full() bool { return len(d.volume.records)-d.volume.snapshotAt >= d.segmentSize }

func (d disk) Rotate(through uint64, snapshot iter.Seq2[[]byte, error]) error {
	d.cover("snapshot")
	var records [][]byte
	for record, err := range snapshot {
		if err != nil {
			return err
		}
		records = append(records, slices.Clone(record))
	}
	d.volume.snapshot, d.volume.snapshotAt = records, int(through)
	return nil
}
