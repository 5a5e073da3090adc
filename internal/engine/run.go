package engine

import (
	"cmp"
	"iter"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// maxBatch limits the inputs of one Step, and so its memory and how long the first input waits.
const maxBatch = 4096

// idleInterval is the longest time between calls of Step. It lets retention by age work on an idle
// journal, and writes no event.
const idleInterval = 10 * time.Second

// Run calls Step whenever inputs arrive or a timer is due, until inputs is closed or the log fails.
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
	began := time.Now()
	timer := time.NewTimer(idleInterval)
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
		now := time.Now()
		out, err := e.Step(Instant{Wall: event.TimeOf(now), Elapsed: now.Sub(began)}, batch)
		if err != nil {
			return err
		}
		if len(out.Batch) > 0 {
			publish(out)
		}
		if rotated == nil {
			if rotate := e.Rotation(); rotate != nil {
				rotated = make(chan error, 1)
				go func(ended chan<- error) { ended <- rotate() }(rotated)
			}
		}
		timer.Reset(min(cmp.Or(out.Wake, idleInterval), idleInterval) - time.Since(now))
	}
	return nil
}

// Discard is the Log of an engine that keeps no journal.
type Discard struct{}

// Append does nothing.
func (Discard) Append([][]byte) error { return nil }

// Full is never true.
func (Discard) Full() bool { return false }

// Rotate does nothing.
func (Discard) Rotate(uint64, iter.Seq2[[]byte, error]) error { return nil }
