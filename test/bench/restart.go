package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollbook/rollbook/journal"
)

// measureRestarts times a new process until its API answers from the rebuilt state. The API server is
// unavailable meanwhile, so the state can come only from the journal.
func (c ceiling) measureRestarts(ctx context.Context, dir string, from uint64, kubeconfig string) error {
	last, events, err := c.fillSegment(dir, from)
	if err != nil {
		return err
	}
	var times []float64
	for i := range c.repeats {
		began := time.Now()
		restarted, err := c.startController(ctx, fmt.Sprintf("restart-%d", i), dir, kubeconfig)
		if err != nil {
			return err
		}
		err = restarted.until(ctx, func(ctx context.Context) error {
			list, err := restarted.api.Rollouts(ctx)
			if err == nil && (list.Sequence < last || len(list.Items) != 1 || list.Items[0].Nodes != c.ceilingNodes) {
				return fmt.Errorf("the state is not that of sequence %d: %+v", last, *list)
			}
			return err
		})
		times = append(times, time.Since(began).Seconds())
		if err == nil {
			used, _ := restarted.usage()
			c.logf("restarted with %s of CPU time and %.0f MiB resident", used.cpu, used.resident)
			err = restarted.stop(ctx)
		}
		if restarted.kill(); err != nil {
			return err
		}
	}
	c.add(fmt.Sprintf("%srestart from a snapshot and a full segment of %s events", c.title, number(float64(events))), times, "s", atMost(2))
	return nil
}

// fillSegment makes the journal as slow to restart from as it can get: a snapshot of the whole
// cluster, then the rollout's own events over and over until rotation is due.
func (c ceiling) fillSegment(dir string, from uint64) (last, events uint64, err error) {
	j, err := journal.Open(dir, journal.Options{SegmentSize: c.segment})
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	records, err := recordsOf(j, from)
	if err != nil {
		return 0, 0, err
	}
	if err := c.measureRotations(j, records); err != nil {
		return 0, 0, err
	}
	base := j.Info().Last
	batches := slices.Collect(slices.Chunk(records, 100))
	for i := 0; !j.Full(); i++ {
		if err := j.Append(batches[i%len(batches)]); err != nil {
			return 0, 0, err
		}
	}
	return j.Info().Last, j.Info().Last - base, nil
}
