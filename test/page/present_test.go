package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestOldDataIsSaidToBeOldWhereverThePageIsScrolled(t *testing.T) {
	startAgo(t, time.Minute)
	fixture := querytest.New(t)
	var nodes []string
	for i := range 96 {
		nodes = append(nodes, fmt.Sprintf("a-node-with-a-name-that-fills-its-tile-%02d", i))
	}
	fixture.Queue(nodes...)
	// While hung is locked, the server accepts requests and answers none.
	var hung sync.RWMutex
	routes := api.NewHandler(fixture.View, fixture.Journal)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The worst case is a stream that says nothing, since all that it says makes the page load sooner.
		if strings.HasSuffix(r.URL.Path, "/stream") {
			<-r.Context().Done()
			return
		}
		hung.RLock()
		hung.RUnlock() //nolint:gocritic,staticcheck // It only waits for the lock.
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b := newBrowser(t)
	b.stopClock()
	b.open(server.URL)
	b.waitText("#mode", "^Live$")
	b.waitMatch("(scrollTo(0, 500), scrollY)", "^500$")

	hung.Lock()
	resume := sync.OnceFunc(hung.Unlock)
	defer resume()
	b.advanceClock(10 * time.Second)
	require.Equal(t, "Disconnected", evaluate[string](b, "document.getElementById('mode').innerText"))
	b.waitText("#error", `^What is shown is from .* UTC, .* rollbook does not answer$`)
	b.waitInView("#mode", "#error", "#slider")
	resume()
	b.waitText("#mode", "^Live$")

	fixture.Append(&event.Lease{})
	b.advanceClock(pollPause)
	b.waitText("#mode", "^Not synced$")
	b.waitInView("#mode", "#warning")
	assert.Positive(t, evaluate[float64](b, "scrollY"))
}

func TestOpenSpansRunToNowInAQuietCluster(t *testing.T) {
	startAgo(t, 76*time.Second)
	fixture := querytest.New(t)
	fixture.Queue("n1")
	fixture.Append(querytest.Progress(rollout, "n1", event.Draining, event.Reason{Code: event.DisruptionBudget, Via: "web"}))
	b := newBrowser(t)
	b.open(serve(t, fixture))
	// The last event is from the span's first second, so only the time since then makes it minutes long.
	b.waitText("button.row time", `^\d+m`)
	b.waitText("#costs tbody", `^Draining 1 \d+m`)
	first := evaluate[string](b, "document.querySelector('button.row time').innerText")
	b.waitMatch(fmt.Sprintf("document.querySelector('button.row time').innerText !== %q", first), "^true$")
}
