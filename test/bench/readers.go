package main

import (
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rollbook/rollbook/test/bench/standin"
	"github.com/rollbook/rollbook/test/host"
)

// startReaders starts clients that each, on a connection of its own, keep requesting what status or why shows.
// stop returns how long the answers took.
func (c ceiling) startReaders(ctx context.Context) (stop func() ([]time.Duration, error)) {
	reading, cancel := context.WithCancel(ctx)
	var readers errgroup.Group
	waits := make([][]time.Duration, c.readers)
	for i := range c.readers {
		url := c.controller.url + "/api/v1/rollouts"
		if i%2 == 1 {
			url = c.controller.url + "/api/v1/nodes/" + standin.NodeName(i*c.ceilingNodes/c.readers)
		}
		readers.Go(func() error {
			client := &http.Client{Transport: new(http.Transport)}
			defer client.CloseIdleConnections()
			// The first reader does not wait, so there is always an answer.
			for delay := c.readerPause * time.Duration(i) / time.Duration(c.readers); delay == 0 && waits[i] == nil || pause(reading, delay) == nil; delay = c.readerPause {
				began := time.Now()
				if err := host.Get(ctx, client, url); err != nil {
					return err
				}
				waits[i] = append(waits[i], time.Since(began))
			}
			return nil
		})
	}
	return func() ([]time.Duration, error) {
		cancel()
		err := readers.Wait()
		return slices.Concat(waits...), err
	}
}
