package main

import (
	"errors"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/projector"
)

// measureRotations writes the ceiling's snapshot while the records are appended one by one.
func (c ceiling) measureRotations(j *journal.Journal, records [][]byte) error {
	var times, waits []float64
	for range c.repeats {
		s, err := history.Restore(j, 0)
		if err != nil {
			return err
		}
		began, rotated := time.Now(), make(chan error, 1)
		go func() { rotated <- j.Rotate(s.Sequence, event.EncodeAll(projector.Restate(s))) }()
		var longest time.Duration
		for i := 0; err == nil && len(rotated) == 0; i++ {
			asked := time.Now()
			err = j.Append([][]byte{records[i%len(records)]})
			longest = max(longest, time.Since(asked))
		}
		if err := errors.Join(err, <-rotated); err != nil {
			return err
		}
		times, waits = append(times, milliseconds(time.Since(began))), append(waits, milliseconds(longest))
	}
	c.add(c.title+"a rotation", times, "ms", target{})
	c.add(c.title+"the longest that an append takes beside it", waits, "ms", target{})
	return nil
}
