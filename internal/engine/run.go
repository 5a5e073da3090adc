package engine

import (
	"cmp"
	"iter"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// maxBatch bounds the inputs of one step, and with them its memory and the wait of the first.
const maxBatch = 4096

// quietCheck is how often a journal that nothing is written to gets to age out. It writes no event.
const quietCheck = 10 * time.Second

// Run steps on each input and each timer until inputs is closed or the log
// fails. The inputs of one slice go into one batch. publish must not block.
func (e *Engine) Run(inputs <-chan []event.Input, publish func(Output)) (err error) {
	// rotated is nil unless a rotation is under way.
	var rotated chan error
	defer func() {
		if rotated != nil {
			err = cmp.Or(err, <-rotated)
		}
	}()
	began := time.Now()
	timer := time.NewTimer(quietCheck)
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
			rotated = start(e.Rotation())
		}
		timer.Reset(min(cmp.Or(out.Wake, quietCheck), quietCheck) - time.Since(now))
	}
	return nil
}

// start returns where the work's outcome will be, or nil if there is no work.
func start(work func() error) chan error {
	if work == nil {
		return nil
	}
	ended := make(chan error, 1)
	go func() { ended <- work() }()
	return ended
}

// Discard is the Log of an engine that keeps no journal.
type Discard struct{}

// Append does nothing.
func (Discard) Append([][]byte) error { return nil }

// Full is never true.
func (Discard) Full() bool { return false }

// Rotate does nothing.
func (Discard) Rotate(uint64, iter.Seq2[[]byte, error]) error { return nil }
