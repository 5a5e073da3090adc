package api_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
)

func TestAPageOfLargeEventsEndsEarlyAndLosesNone(t *testing.T) {
	fixture, h := midRun(t)
	_, c := serve(t, h)
	const large = 8
	for range large {
		fixture.Append(&event.View{Kind: event.Jobs, Detail: strings.Repeat("x", 3<<19)})
	}
	first, err := c.Events(t.Context(), client.EventQuery{Since: "23"})
	require.NoError(t, err)
	assert.Len(t, first.Items, 6)
	assert.True(t, first.More)
	rest, err := c.Events(t.Context(), client.EventQuery{Continue: first.Continue})
	require.NoError(t, err)
	assert.Len(t, rest.Items, large-6)
	assert.False(t, rest.More)
}

func TestReadersOfEventsThatDoNotReadAreRefusedAndDelayNoOtherRoute(t *testing.T) {
	fixture, h := midRun(t)
	for range 4 {
		fixture.Append(&event.View{Kind: event.Jobs, Detail: strings.Repeat("x", 1<<20)})
	}
	ctx, leave := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer leave()
	const count = 200
	refusals := make(chan *httptest.ResponseRecorder, count)
	for range count {
		readers.Go(func() {
			reader := stallsUnlessRefused{httptest.NewRecorder(), ctx}
			h.ServeHTTP(reader, httptest.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/api/v1/events", nil))
			refusals <- reader.ResponseRecorder
		})
	}
	refusal := <-refusals
	assertProblem(t, refusal, http.StatusTooManyRequests, "128 requests for events are under way")
	assert.Equal(t, "1", refusal.Header().Get("Retry-After"))
	for _, route := range []string{"rollouts", "nodes/n2", "rollouts/gpu-driver/nodes", "runs/gpu-driver/1", "rollouts?at=15", "journal/verify", "journal/backup"} {
		assert.Equal(t, http.StatusOK, get(h, "/api/v1/"+route).Code, route)
	}
}

// stallsUnlessRefused reads an error, and blocks any other write until its context ends.
type stallsUnlessRefused struct {
	*httptest.ResponseRecorder
	ctx context.Context
}

func (r stallsUnlessRefused) Write(p []byte) (int, error) {
	if r.Code != http.StatusOK {
		return r.ResponseRecorder.Write(p)
	}
	<-r.ctx.Done()
	return 0, r.ctx.Err()
}

func TestDozensOfPagesAndFollowersAreAllAnswered(t *testing.T) {
	_, h := midRun(t)
	_, c := serve(t, h)
	var users sync.WaitGroup
	for range 60 {
		for _, route := range []string{"journal", "runs", "rollouts", "nodes/n2", "rollouts/gpu-driver/nodes", "runs/gpu-driver/1", "events", "rollouts?at=15"} {
			users.Go(func() {
				assert.Equal(t, http.StatusOK, get(h, "/api/v1/"+route).Code, route)
			})
		}
		users.Go(func() {
			err := c.Stream(t.Context(), client.EventQuery{}, func(cloudevent.Event) error { return context.Canceled })
			assert.Equal(t, context.Canceled, err)
		})
	}
	users.Wait()
}
