package responder

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/internal/state"
)

// A look at all requests that finds nothing to do is followed by a pause, because a busy cluster has a new state all the time.
// It lasts idleFactor times as long as the look did, within these bounds.
const (
	idleFactor    = 10
	shortestPause = 20 * time.Millisecond
	longestPause  = 500 * time.Millisecond
)

// Responder answers requests from the states that it is given.
type Responder struct {
	client  dynamic.NamespaceableResourceInterface
	log     *slog.Logger
	view    atomic.Pointer[state.State]
	changed chan struct{}
}

// New returns a Responder that writes nothing until Run. It sends no request.
func New(cfg *rest.Config, log *slog.Logger) (*Responder, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.RateLimiter, cfg.QPS, cfg.Burst = nil, 100, 100
	client, err := dynamic.NewForConfig(cfg)
	if err != nil {
		return nil, fmt.Errorf("cannot make a client for NodeMaintenance objects: %w", err)
	}
	r := &Responder{client: client.Resource(slim.NodeMaintenanceResource), log: log, changed: make(chan struct{}, 1)}
	// The state that a journal restores may call itself synced, and be days old.
	r.view.Store(state.New())
	return r, nil
}

// Publish takes a read-only state that is on disk. It does no I/O.
func (r *Responder) Publish(view *state.State) {
	r.view.Store(view)
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Run answers until ctx ends. It is called once for each term of the Lease. mayAct is asked before each write.
func (r *Responder) Run(ctx context.Context, mayAct func() bool) {
	queue, failures := schedule{}, failureLog{log: r.log}
	w := writer{client: r.client, latest: r.view.Load, mayAct: mayAct}
	for ctx.Err() == nil {
		began := time.Now()
		due := queue.next(r.view.Load(), began)
		if len(due) == 0 {
			r.wait(ctx, min(max(idleFactor*time.Since(began), shortestPause), longestPause), queue.isEmpty())
			continue
		}
		results := make([]result, len(due))
		var writing sync.WaitGroup
		for i, request := range due {
			writing.Go(func() { results[i] = w.answer(ctx, request.fact) })
		}
		writing.Wait()
		queue.record(due, results, time.Now())
		if ctx.Err() == nil {
			failures.note(due, results, r.view.Load().Process.User)
		}
	}
}

// wait returns after the pause, once the state has changed or, unless there are no requests, when a retry or a message may be due.
func (r *Responder) wait(ctx context.Context, pause time.Duration, empty bool) {
	var later <-chan time.Time
	if !empty {
		later = time.After(firstBackoff)
	}
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	select {
	case <-r.changed:
	case <-later:
	case <-ctx.Done():
	}
}
