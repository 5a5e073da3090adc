package api

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/rollbook/rollbook/internal/query"
)

const (
	// queueTimeout is half of what the command line waits for an answer.
	queueTimeout = 15 * time.Second
	// stalledAfter replaces writeTimeout while a request waits for the memory that a client's answer takes up.
	stalledAfter = 3 * time.Second
	maxPause     = 10 * time.Second
)

// queues has one queue for each kind of request, so that a flood of one kind does not delay the others.
// docs/api.md lists their limits.
type queues struct {
	status, lists, impact, past, events, streams, verifications *queue
}

func newQueues() queues {
	pausing := new(atomic.Int64)
	return queues{
		status: newQueue("requests for status", pausing, limits{requests: 256, timeout: queueTimeout, memory: 8 << 20}),
		lists:  newQueue("requests for node lists and timelines", pausing, limits{requests: 128, timeout: queueTimeout, memory: 32 << 20, cores: 1}),
		impact: newQueue("requests for impact", pausing, limits{requests: 32, timeout: queueTimeout, memory: 8 << 20, cores: 2}),
		past:   newQueue("requests for past states", pausing, limits{requests: 64, timeout: queueTimeout, memory: 8 << 20, cores: 2}),
		events: newQueue("requests for events", pausing, limits{requests: 128, timeout: queueTimeout, memory: 32 << 20, cores: 1}),
		// A stream that has begun cannot be refused, so it waits for as long as it takes.
		streams: newQueue("streams", pausing, limits{requests: maxStreams, memory: 8 << 20, cores: 1}),
		// One verification can take minutes.
		verifications: newQueue("verifications", pausing, limits{requests: 4, memory: 1 << 20, cores: 1}),
	}
}

type limits struct {
	// requests is how many may be waiting or have their turn.
	requests int
	// timeout is how long a request may wait. 0 means for ever.
	timeout time.Duration
	// memory is how many bytes of answers may be on their way to clients before the next request
	// has to wait. An answer's size is not known in advance, so the last one can go past it.
	memory int
	// cores is how many cores one answer keeps busy. It is 0 if answers cost so little that the queue need not pause.
	cores int64
}

// queue bounds the CPU time and the memory of the requests in it. It builds one answer at a
// time, in order of arrival, and only while those that are still being sent leave room.
//
// A request reads the state and the journal only during its turn. While it waits it holds
// nothing, and afterwards only bytes, so no client can keep an old state or a file in use.
type queue struct {
	name string
	limits
	turn   *semaphore.Weighted
	queued atomic.Int64
	// pausing counts the queues that are pausing. They all share it.
	pausing *atomic.Int64

	mu sync.Mutex
	// sending has the memory of each answer that has been built and not yet sent.
	sending map[*deadlineWriter]int
}

func newQueue(name string, pausing *atomic.Int64, l limits) *queue {
	return &queue{name: name, limits: l, pausing: pausing, turn: semaphore.NewWeighted(1), sending: map[*deadlineWriter]int{}}
}

// answer waits for the request's turn, and responds with the body that build returns.
func (q *queue) answer(w http.ResponseWriter, r *http.Request, mediaType string, build func() ([]byte, error)) error {
	out := &deadlineWriter{to: w}
	defer q.sent(out)
	body, err := q.build(r.Context(), out, build)
	if err == nil {
		out.respond(http.StatusOK, mediaType, body)
	}
	return err
}

// build waits for a turn and calls build. The result counts against the queue's memory until sent is called with out.
func (q *queue) build(ctx context.Context, out *deadlineWriter, build func() ([]byte, error)) ([]byte, error) {
	defer q.queued.Add(-1)
	if q.queued.Add(1) > int64(q.requests) {
		return nil, busy(fmt.Sprintf("%d %s are under way, which is the limit", q.requests, q.name))
	}
	if err := q.awaitTurn(ctx); err != nil {
		return nil, err
	}
	defer q.endTurn(time.Now())
	body, err := build()
	if err != nil {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	out.markProgress()
	q.sending[out] = cap(body)
	return body, nil
}

func (q *queue) sent(out *deadlineWriter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.sending, out)
}

func (q *queue) awaitTurn(ctx context.Context) error {
	if q.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, q.timeout, busy(fmt.Sprintf("this request waited %s behind other %s", q.timeout, q.name)))
		defer cancel()
	}
	if q.turn.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	if wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) { return q.makeRoom(), nil }) != nil {
		q.turn.Release(1)
		return context.Cause(ctx)
	}
	return nil
}

// makeRoom reports whether there is memory for another answer. If there is not, it disconnects the
// clients that have stalled. Their memory is free once their handlers have returned.
func (q *queue) makeRoom() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	used := 0
	for _, size := range q.sending {
		used += size
	}
	if used < q.memory {
		return true
	}
	for out := range q.sending {
		if out.sinceProgress() >= stalledAfter {
			out.setDeadline(time.Now())
		}
	}
	return false
}

// endTurn lets the next request start after a pause, which leaves CPU time for the engine: goroutines have no
// priorities. The more queues are pausing, the longer the pause, so that together they keep less than one core
// busy. There is no pause unless another request is waiting, so a client that is alone is never slowed down.
func (q *queue) endTurn(began time.Time) {
	if q.cores == 0 || q.queued.Load() == 1 {
		q.turn.Release(1)
		return
	}
	pause := time.Since(began) * time.Duration(q.cores*q.pausing.Add(1))
	time.AfterFunc(min(pause, maxPause), func() {
		q.pausing.Add(-1)
		q.turn.Release(1)
	})
}

func busy(cause string) error {
	return query.Problem(http.StatusTooManyRequests, "rollbook is busy: "+cause+
		"; try again shortly, and if it goes on, look for a client that sends many requests or does not read the answers")
}
