package api

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
)

const (
	maxStreams = 256
	// streamPage is how many events a stream reads at once. It limits the memory that a stalled stream uses.
	streamPage = 200
	// pollInterval is how often a stream checks for new events. The journal's writer does not notify readers.
	pollInterval = 100 * time.Millisecond
	// heartbeat keeps proxies from closing a quiet stream, and detects a client that has gone.
	heartbeat = 15 * time.Second
)

func eventQuery(r *http.Request) client.EventQuery {
	given := r.URL.Query()
	return client.EventQuery{Node: given.Get("node"), Rollout: given.Get("rollout"), Type: given.Get("type"), Since: given.Get("since")}
}

func (s *server) events(w http.ResponseWriter, r *http.Request) error {
	asked, err := pageOf(r)
	if err != nil {
		return err
	}
	q, arrived := eventQuery(r), time.Now()
	q.Limit, q.Continue = asked.Limit, asked.Continue
	return s.queues.events.answer(w, r, batchType, func() ([]byte, error) {
		page, err := history.Events(r.Context(), s.journal, q, arrived)
		if err != nil {
			return nil, err
		}
		encoded := make([][]byte, len(page.Items))
		for i, e := range page.Items {
			if encoded[i], err = history.EventJSON(e); err != nil {
				return nil, err
			}
		}
		// A CloudEvents batch is a bare array, which leaves only headers for the token.
		w.Header().Set("Rollbook-Continue", page.Continue)
		if page.More {
			parameters := r.URL.Query()
			parameters.Set("continue", page.Continue)
			w.Header().Set("Link", fmt.Sprintf(`<%s/events?%s>; rel="next"`, prefix, parameters.Encode()))
		}
		return slices.Concat([]byte("["), bytes.Join(encoded, []byte(",\n")), []byte("]")), nil
	})
}

func (s *server) stream(w http.ResponseWriter, r *http.Request) error {
	if !s.streams.TryAcquire(1) {
		w.Header().Set("Retry-After", "5")
		return query.Problem(http.StatusTooManyRequests, fmt.Sprintf("%d streams are open, which is the limit; close one, or poll /events", maxStreams))
	}
	defer s.streams.Release(1)
	q, opened := eventQuery(r), time.Now()
	q.Limit = streamPage
	if last := strings.TrimSpace(r.Header.Get("Last-Event-ID")); last != "" {
		sequence, err := strconv.ParseUint(last, 10, 63)
		if err != nil {
			return query.Problem(http.StatusBadRequest, fmt.Sprintf("Last-Event-ID %q is not the id of an event: give its sequence number", printable.Clip(last, 100)))
		}
		q.Since, q.Continue = "", history.Token(s.journal.Info().ID, sequence+1)
	}
	ctx, cancel := s.untilShutdown(r)
	defer cancel()
	out := &deadlineWriter{to: w}
	defer s.queues.streams.sent(out)
	for wrote := opened; ; {
		end, more := s.journal.Info().Last, false
		text, err := s.queues.streams.build(ctx, out, func() ([]byte, error) {
			page, err := history.Events(ctx, s.journal, q, opened)
			if err != nil {
				return nil, err
			}
			q.Continue, more = page.Continue, page.More
			return formatEvents(page)
		})
		switch {
		case err != nil && out.started:
			// The status was already sent. The client will reconnect with its Last-Event-ID, and get the error then.
			return nil
		case err != nil:
			return err
		case !out.started:
			setType(w, streamType)
			w.Header().Set("X-Accel-Buffering", "no")
			if r.Method == http.MethodHead {
				return nil
			}
		}
		if len(text) > 0 || !out.started || time.Since(wrote) >= heartbeat {
			if len(text) == 0 {
				text = []byte(":\n\n")
			}
			if !out.send(text) {
				return nil
			}
			wrote = time.Now()
		}
		s.queues.streams.sent(out)
		if !more && !s.awaitEvents(ctx, end, wrote.Add(heartbeat)) {
			return nil
		}
	}
}

func formatEvents(page *client.EventPage) (text []byte, err error) {
	for _, e := range page.Items {
		encoded, err := history.EventJSON(e)
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "id: %s\ndata: %s\n\n", e.ID(), encoded)
	}
	return text, nil
}

// awaitEvents waits until the journal goes past a sequence or the deadline comes. It returns false if ctx ends first.
func (s *server) awaitEvents(ctx context.Context, past uint64, deadline time.Time) bool {
	err := wait.PollUntilContextCancel(ctx, pollInterval, false, func(context.Context) (bool, error) {
		return s.journal.Info().Last > past || time.Now().After(deadline), nil
	})
	return err == nil
}

// untilShutdown returns a context that ends with the request, or when its server shuts down.
// Otherwise Shutdown would wait for a stream for ever.
func (s *server) untilShutdown(r *http.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(r.Context())
	if served, ok := ctx.Value(http.ServerContextKey).(*http.Server); ok {
		entry, known := s.shutdowns.LoadOrStore(served, make(chan struct{}))
		down, _ := entry.(chan struct{})
		if !known {
			served.RegisterOnShutdown(sync.OnceFunc(func() { close(down) }))
		}
		go func() {
			select {
			case <-down:
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	return ctx, cancel
}
