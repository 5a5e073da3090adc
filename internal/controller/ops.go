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

// sinkGrace is how long a shutdown waits for the last events to be delivered.
const sinkGrace = time.Second

// setUpSinkAndMetrics creates the sink, if there is one, and the metrics.
func (c *controller) setUpSinkAndMetrics() (err error) {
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
	// The state that was restored from the journal may still say that the previous process is leading.
	if view := c.view.Load(); c.lease.Held() && view.Leading && view.Sequence > c.restored {
		return view
	}
	return nil
}

// ready returns an error that says why rollbook is not making decisions, or nil if it is.
func (c *controller) ready() error {
	if other := c.lease.Rival(); other != "" {
		return fmt.Errorf("the Lease is held by %s", other)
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
