package sink

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
	cloudhttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/journal"
)

func (r *fixture) appendLarge(size int) {
	record, err := event.Encode(event.Event{Time: 1, Body: &event.Budget{Ref: event.Ref{Name: "large"}, Selector: &event.Selector{
		Requirements: []event.Requirement{{Key: "app", Operator: event.In, Values: []string{strings.Repeat("v", size)}}},
	}}})
	require.NoError(r.t, err)
	require.NoError(r.t, r.journal.Append([][]byte{record}))
}

func TestAnEventThatIsTooLargeForTheReceiverArrivesWithoutItsData(t *testing.T) {
	for name, c := range map[string]struct {
		refuse   http.HandlerFunc
		failures uint64
	}{
		"413":                 {answer(http.StatusRequestEntityTooLarge, "Server", "proxy"), 0},
		"400":                 {answer(http.StatusBadRequest, "Server", "proxy"), largeAttempts - 1},
		"a closed connection": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, largeAttempts - 1},
	} {
		t.Run(name, func(t *testing.T) {
			received := make(chan *cloudevent.Event, 2)
			receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if request.ContentLength > safeSize {
					c.refuse(w, request)
					return
				}
				e, err := cloudhttp.NewEventFromHTTPRequest(request)
				assert.NoError(t, err)
				received <- e
			}))
			defer receiver.Close()
			r := newFixture(t, journal.Options{})
			r.appendLarge(safeSize + 1)
			r.append(1)
			s, err := New(Options{URL: receiver.URL, Journal: r.journal, Dir: r.dir, Log: slog.New(slog.DiscardHandler)})
			require.NoError(t, err)
			s.after = func(time.Duration) <-chan time.Time { return time.After(0) }
			r.deliver(s)

			large, next := <-received, <-received
			assert.Empty(t, large.Data())
			assert.Equal(t, "/api/v1/events?limit=1&since=1", large.Extensions()["dataref"])
			assert.Contains(t, large.Extensions()["summary"], "large")
			assert.NotEmpty(t, next.Data())
			assert.Equal(t, Stats{Delivered: 2, Failures: c.failures}, s.Stats())
		})
	}
}

func TestALargeEventKeepsItsDataAfterAShortOutage(t *testing.T) {
	r := newFixture(t, journal.Options{})
	unavailable := answer(http.StatusServiceUnavailable, "Server", "proxy")
	r.refusals = []http.HandlerFunc{unavailable, unavailable}
	r.appendLarge(safeSize + 1)
	assert.Equal(t, span(1, 1), r.deliver(r.sink()))
	assert.NotContains(t, r.log.String(), "without its data")
}

func TestAPageOfLargeEventsEndsEarly(t *testing.T) {
	r := newFixture(t, journal.Options{})
	for range 3 {
		r.appendLarge(pageBytes / 2)
	}
	page, _ := r.sink().read()
	assert.Len(t, page, 2)
}
