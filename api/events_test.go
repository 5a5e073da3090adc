package api_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func openStream(t *testing.T, server *httptest.Server, query, lastEventID string) (status int, lines *bufio.Scanner) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/api/v1/events/stream"+query, nil)
	require.NoError(t, err)
	request.Header.Set("Last-Event-ID", lastEventID)
	answer, err := server.Client().Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = answer.Body.Close() })
	return answer.StatusCode, bufio.NewScanner(answer.Body)
}

func TestAStreamContinuesWithNewEvents(t *testing.T) {
	fixture, h := midRun(t)
	_, c := serve(t, h)
	var ids []string
	enough := errors.New("enough")
	err := c.Stream(t.Context(), client.EventQuery{Node: "n2", Type: "decision,fact.pod-seen"}, func(e cloudevent.Event) error {
		require.NoError(t, e.Validate())
		switch ids = append(ids, e.ID()); len(ids) {
		case 2:
			fixture.Append(querytest.Node("n2"), querytest.Progress("gpu-driver", "n2", event.Failed, querytest.CrashLoop))
		case 3:
			return enough
		}
		return nil
	})
	require.ErrorIs(t, err, enough)
	assert.Equal(t, []string{"14", "18", "24"}, ids)
}

func TestAStreamResumesAfterTheLastEventID(t *testing.T) {
	_, h := midRun(t)
	server, _ := serve(t, h)
	for last, want := range map[string]string{"": "id: 20", "7": "id: 8", "00000000000000000021": "id: 22", "23": "replaced", "x": "sequence number"} {
		_, lines := openStream(t, server, "?since=20", last)
		require.True(t, lines.Scan())
		assert.Contains(t, lines.Text(), want)
	}
}

func TestStreamsAreLimitedAndEndWithTheirServer(t *testing.T) {
	_, h := midRun(t)
	server, c := serve(t, h)
	for range 256 {
		status, _ := openStream(t, server, "", "22")
		require.Equal(t, http.StatusOK, status)
	}
	assertProblem(t, get(h, "/api/v1/events/stream"), http.StatusTooManyRequests, "256 streams")
	_, err := c.Rollouts(t.Context())
	require.NoError(t, err)

	require.NoError(t, server.Config.Shutdown(t.Context()))
	assert.Equal(t, http.StatusOK, send(h, http.MethodHead, "localhost", "/api/v1/events/stream").Code)
}

// stalledReader blocks every write until its context ends.
type stalledReader struct {
	http.ResponseWriter
	ctx     context.Context
	stalled chan struct{}
}

func (r stalledReader) Write([]byte) (int, error) {
	close(r.stalled)
	<-r.ctx.Done()
	return 0, r.ctx.Err()
}

func TestAStalledReaderBlocksNeitherTheWriterNorOtherReaders(t *testing.T) {
	fixture, h := midRun(t)
	for _, route := range []string{"events/stream", "events", "runs/gpu-driver/1", "nodes/n2?at=22", "rollouts?at=15"} {
		reader := stalledReader{httptest.NewRecorder(), t.Context(), make(chan struct{})}
		go h.ServeHTTP(reader, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/api/v1/"+route, nil))
		<-reader.stalled
	}
	// Enough to make the file grow, which a reader inside bbolt would block.
	for range 20 {
		fixture.Append(&event.View{Kind: event.Jobs, Detail: randomText(1 << 16)})
	}
	for _, route := range []string{"runs/gpu-driver/1", "nodes/n2", "rollouts?at=8"} {
		assert.Equal(t, http.StatusOK, get(h, "/api/v1/"+route).Code, route)
	}
}

func randomText(length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(rand.Text())
	}
	return text.String()
}
