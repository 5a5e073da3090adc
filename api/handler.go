package api

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/query/impact"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
)

const prefix = "/api/v1"

type server struct {
	reader  *history.Reader
	impact  *impact.Reader
	journal *journal.Journal
	queues  queues
	// backups and streams limit how many such requests are open at once.
	backups, streams *semaphore.Weighted
	// shutdowns holds a channel for each *http.Server, which is closed when that shuts down.
	shutdowns sync.Map
}

// NewHandler returns the API and the page. view returns the latest read-only state, and never nil.
// The handler follows the journal in the background until that is closed. If no controller
// writes the journal, pass nil for view; each response then has the header Rollbook-Replay.
func NewHandler(view func() *state.State, j *journal.Journal) http.Handler {
	s := &server{journal: j, impact: impact.NewReader(j), queues: newQueues(), backups: semaphore.NewWeighted(maxBackups), streams: semaphore.NewWeighted(maxStreams)}
	if view == nil {
		s.reader = history.NewStoppedReader(j)
	} else {
		s.reader = history.NewReader(j, view)
		go s.reader.Follow()
	}
	mux := http.NewServeMux()
	var paths []string
	for _, e := range s.endpoints() {
		mux.Handle(prefix+e.path, route(e.answer, e.parameters...))
		paths = append(paths, e.path)
	}
	mux.Handle("/api/", noRoute("the routes under "+prefix+" are "+strings.Join(paths, ", ")))
	mux.Handle("/", pageHandler())
	return loopbackOnly(readOnly(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if view == nil {
			w.Header().Set("Rollbook-Replay", "true")
		}
		mux.ServeHTTP(w, r)
	})))
}

func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if address, err := netip.ParseAddr(host); !strings.EqualFold(host, "localhost") && (err != nil || !address.IsLoopback()) {
			writeError(w, query.Problem(http.StatusForbidden, fmt.Sprintf("Host %q is refused: this API answers only as localhost or a loopback address", r.Host)))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// NewOpsHandler returns /healthz, which passes while the process serves, and
// /readyz, which passes while ready returns nil. It accepts any Host, because
// the kubelet probes the pod's address.
func NewOpsHandler(ready func() error) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/healthz", probe(func() error { return nil }))
	mux.Handle("/readyz", probe(ready))
	mux.Handle("/", noRoute("this is the ops address, with /healthz, /readyz and /metrics; the API is at the --listen address"))
	return readOnly(mux)
}

func probe(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			writeError(w, query.Problem(http.StatusServiceUnavailable, err.Error()))
			return
		}
		write(w, http.StatusOK, "text/plain; charset=utf-8", []byte("ok"))
	})
}
