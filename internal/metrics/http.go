package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/semaphore"
)

const (
	// scrapeTimeout is Prometheus' own default.
	scrapeTimeout = 10 * time.Second
	// maxScrapes limits how many scrapes run at once, because the ops address has no authentication.
	maxScrapes = 8
)

// Handler serves the metrics. A scrape past the limit waits for its turn. TimeoutHandler collects
// each answer in memory, so a turn does not last for as long as a client takes to read.
func (m *Metrics) Handler() http.Handler {
	turn, scrape := semaphore.NewWeighted(maxScrapes), promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{CoalesceGather: true})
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
