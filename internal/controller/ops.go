package controller

import (
	"errors"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/metrics"
	"github.com/rollbook/rollbook/internal/sink"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
)

// sinkGrace is how long a stop waits for the last events to be delivered.
const sinkGrace = time.Second

// instrument sets up the sink, if there is one, and the metrics.
func (c *controller) instrument() (err error) {
	sources := metrics.Sources{Version: c.Version, Journal: c.Journal, Leading: c.leadingView}
	if c.Sink != "" {
		c.sink, err = sink.New(sink.Options{URL: c.Sink, Journal: c.Journal, Dir: c.JournalDir, Version: c.Version, Log: c.Log})
		if err != nil {
			return err
		}
		sources.Sink = c.sink.Stats
	}
	c.metrics = metrics.New(sources)
	return nil
}

// leadingView returns the view while this process holds the Lease, and else nil.
func (c *controller) leadingView() *state.State {
	// The restored view may say that the last process led.
	if view := c.view.Load(); c.lease.Held() && view.Leading && view.Sequence > c.restored {
		return view
	}
	return nil
}

// ready returns why rollbook is not deciding, if it is not.
func (c *controller) ready() error {
	if rival := c.lease.Rival(); rival != "" {
		return fmt.Errorf("the Lease is held by %s", rival)
	}
	view := c.leadingView()
	if view == nil {
		return errors.New("the Lease is not held")
	}
	for i, kind := range event.Kinds[:event.RequiredKinds] {
		if !view.Views[i].Synced {
			return fmt.Errorf("the view of %s is not synced", kind)
		}
	}
	return nil
}

func (c *controller) opsHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", c.metrics.Handler())
	mux.Handle("/", api.NewOpsHandler(c.ready))
	return mux
}

// timedJournal measures the engine's writes.
type timedJournal struct {
	*journal.Journal
	metrics *metrics.Metrics
}

func (j timedJournal) Append(records [][]byte) error {
	defer j.metrics.TimeAppend()()
	return j.Journal.Append(records)
}

func (j timedJournal) Rotate(through uint64, snapshot iter.Seq2[[]byte, error]) error {
	defer j.metrics.TimeRotation()()
	return j.Journal.Rotate(through, snapshot)
}
