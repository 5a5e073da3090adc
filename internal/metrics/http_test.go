package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

// stalledScraper blocks every write until its test ends.
type stalledScraper struct {
	http.ResponseWriter
	t       *testing.T
	stalled chan struct{}
}

func (s stalledScraper) Write([]byte) (int, error) {
	s.stalled <- struct{}{}
	<-s.t.Context().Done()
	return 0, s.t.Context().Err()
}

func TestStalledScrapersLockNobodyOut(t *testing.T) {
	h, stalled := midRun(t).metrics.Handler(), make(chan struct{})
	for range 20 {
		go h.ServeHTTP(stalledScraper{httptest.NewRecorder(), t, stalled}, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		<-stalled
	}
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	assert.Contains(t, answer.Body.String(), "rollbook_build_info")
}

func TestTheAPIsRefusalsAreCounted(t *testing.T) {
	c := midRun(t)
	c.assertLines(`rollbook_api_requests_total{code="429"} 0`)
	busy := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) })
	c.metrics.CountRequests(busy).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/api/v1/events", nil))
	c.assertLines(`rollbook_api_requests_total{code="429"} 1`)
}
