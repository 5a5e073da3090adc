package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/semaphore"
)

// scrapeTimeout is Prometheus' own default.
const scrapeTimeout = 10 * time.Second

// Handler serves the metrics. Scrapes take turns, because the ops address has no authentication.
// TimeoutHandler collects each answer in memory, so a turn does not wait for a client that is slow to read.
func (m *Metrics) Handler() http.Handler {
	turn, scrape := semaphore.NewWeighted(1), promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	return http.TimeoutHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if turn.Acquire(r.Context(), 1) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		defer turn.Release(1)
		scrape.ServeHTTP(w, r)
	}), scrapeTimeout, "too many scrapes are waiting; try again")
}

// CountRequests counts the API's answers by their status.
func (m *Metrics) CountRequests(api http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests, api)
}
