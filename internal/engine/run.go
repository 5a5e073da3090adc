package engine

import (
	"cmp"
	"iter"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// maxBatch limits the inputs of one Step, and so its memory and how long the first input waits.
const maxBatch = 4096

// Run calls Step whenever inputs arrive or a timer is due, and at least every BeatInterval, until inputs is closed or the log fails.
// Inputs that are sent in one slice are handled in the same batch. publish gets the output of each
// Step that recorded events, and must not block.
func (e *Engine) Run(inputs <-chan []event.Input, publish func(Output)) (err error) {
	// rotated is nil unless a rotation is in progress.
	var rotated chan error
	defer func() {
		if rotated != nil {
			err = cmp.Or(err, <-rotated)
		}
	}()
	timer := time.NewTimer(BeatInterval)
	defer timer.Stop()
	for open := true; open; {
		var batch []event.Input
		select {
		case batch, open = <-inputs:
		case <-timer.C:
		case failure := <-rotated:
			if rotated = nil; failure != nil {
				return failure
			}
		}
		for open && len(inputs) > 0 && len(batch) < maxBatch {
			batch = append(batch, <-inputs...)
		}
		at := Now()
		at.Frozen = e.freezeDetector.Beat(at)
		out, err := e.Step(at, batch)
		if err != nil {
			return err
		}
		if len(out.Batch) > 0 {
			publish(out)
			e.freezeDetector.Published(out.State.Synced())
		}
		if rotated == nil {
			if rotate := e.Rotation(); rotate != nil {
				rotated = make(chan error, 1)
				go func(ended chan<- error) { ended <- rotate() }(rotated)
			}
		}
		timer.Reset(min(cmp.Or(out.Wake, BeatInterval), BeatInterval) - (Now().Elapsed - at.Elapsed))
	}
	return nil
}

// UpToDate is [FreezeDetector.UpToDate] for an engine that Run drives. It is safe for concurrent use.
func (e *Engine) UpToDate() bool { return e.freezeDetector.UpToDate(Now()) }

// Discard is the Log of an engine that keeps no journal.
type Discard struct{}

// Append does nothing.
func (Discard) Append([][]byte) error { return nil }

// Full is never true.
func (Discard) Full() bool { return false }

// Rotate does nothing.
func (Discard) Rotate(uint64, iter.Seq2[[]byte, error]) error { return nil }
