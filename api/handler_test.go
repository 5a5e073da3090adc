package api_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/journal"
)

func midRun(t *testing.T) (*querytest.Fixture, http.Handler) {
	fixture := querytest.New(t)
	fixture.MidRun()
	return fixture, api.NewHandler(fixture.View, fixture.Journal)
}

func send(h http.Handler, method, host, target string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	request.Host = host
	h.ServeHTTP(answer, request)
	return answer
}

func get(h http.Handler, target string) *httptest.ResponseRecorder {
	return send(h, http.MethodGet, "127.0.0.1:8080", target)
}

func assertProblem(t *testing.T, answer *httptest.ResponseRecorder, status int, detail string) {
	t.Helper()
	assert.Equal(t, status, answer.Code)
	assert.Equal(t, "application/problem+json", answer.Header().Get("Content-Type"))
	var p client.Problem
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &p))
	assert.Equal(t, status, p.Status)
	assert.Contains(t, p.Detail, detail)
}

func serve(t *testing.T, h http.Handler) (*httptest.Server, *client.Client) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	c, err := client.New(server.URL, server.Client())
	require.NoError(t, err)
	return server, c
}

func TestOneRolloutIsItsItemInTheList(t *testing.T) {
	fixture, h := midRun(t)
	var list struct {
		Sequence uint64
		Items    []json.RawMessage
	}
	require.NoError(t, json.Unmarshal(get(h, "/api/v1/rollouts").Body.Bytes(), &list))
	assert.Equal(t, fixture.View().Sequence, list.Sequence)
	assert.JSONEq(t, string(list.Items[0]), get(h, "/api/v1/rollouts/gpu-driver").Body.String())

	fixture.Append(&event.View{Kind: event.Nodes})
	assert.Contains(t, get(h, "/api/v1/rollouts/gpu-driver").Body.String(), `"warning":"This may be behind the cluster`)
}

func TestEmptyListsAreArrays(t *testing.T) {
	fixture := querytest.New(t)
	h := api.NewHandler(fixture.View, fixture.Journal)
	assert.Contains(t, get(h, "/api/v1/rollouts").Body.String(), `"items":[]`)
	assert.Equal(t, "[]\n", get(h, "/api/v1/events?node=none").Body.String())
}

func TestWrongRequestsAreProblems(t *testing.T) {
	_, h := midRun(t)
	for target, want := range map[string]client.Problem{
		"/api/v2":                                       {Status: 404, Detail: "/rollouts/{name}/nodes"},
		"/api/v1/rollouts/gpu":                          {Status: 404, Detail: `no rollout "gpu"; there is gpu-driver`},
		"/api/v1/rollouts/%1b%5b31m/nodes":              {Status: 404, Detail: `"\x1b[31m"`},
		"/api/v1/rollouts?when=5":                       {Status: 400, Detail: `"when" is unknown; this route takes at, limit and continue`},
		"/api/v1/journal?limit=1":                       {Status: 400, Detail: "takes none"},
		"/api/v1/rollouts?limit=1&limit=2":              {Status: 400, Detail: "more than once"},
		"/api/v1/rollouts?limit=%zz":                    {Status: 400, Detail: "cannot be read"},
		"/api/v1/rollouts?limit=0":                      {Status: 400, Detail: "1 to 10000"},
		"/api/v1/events?limit=10001":                    {Status: 400, Detail: "1 to 10000"},
		"/api/v1/events?since=soon":                     {Status: 400, Detail: "not a sequence number"},
		"/api/v1/events?continue=x":                     {Status: 400, Detail: "not a token"},
		"/api/v1/events?continue=other.3":               {Status: 410, Detail: "start again"},
		"/api/v1/rollouts/gpu-driver/nodes?continue=n2": {Status: 400, Detail: "not a token"},
		"/api/v1/journal/verify?head=xyz":               {Status: 400, Detail: "16 to 64 hex digits"},
		"/api/v1/journal/verify?head=":                  {Status: 400, Detail: "16 to 64 hex digits"},
		"/api/v1/journal/verify?head=0123456789abcdef":  {Status: 409, Detail: "does not pass through"},
	} {
		t.Run(target, func(t *testing.T) { assertProblem(t, get(h, target), want.Status, want.Detail) })
	}
}

func TestOnlyGetAndHeadAreAllowed(t *testing.T) {
	_, h := midRun(t)
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions} {
		answer := send(h, method, "localhost", "/api/v1/rollouts")
		assertProblem(t, answer, http.StatusMethodNotAllowed, method)
		assert.Equal(t, "GET, HEAD", answer.Header().Get("Allow"))
	}
	server, _ := serve(t, h)
	for _, route := range []string{"rollouts", "events", "journal/backup"} {
		answer, err := server.Client().Head(server.URL + "/api/v1/" + route)
		require.NoError(t, err)
		require.NoError(t, answer.Body.Close())
		assert.Equal(t, http.StatusOK, answer.StatusCode, route)
	}
}

func TestAForeignHostIsRefused(t *testing.T) {
	_, h := midRun(t)
	for _, host := range []string{"localhost", "LOCALHOST:9000", "127.0.0.1", "[::1]:8080"} {
		assert.Equal(t, http.StatusOK, send(h, http.MethodGet, host, "/api/v1/rollouts").Code, host)
	}
	for _, host := range []string{"", "example.com", "localhost.example.com", "127.0.0.1.example.com:8080", "192.0.2.1"} {
		assertProblem(t, send(h, http.MethodGet, host, "/api/v1/rollouts"), http.StatusForbidden, "Host")
	}
}

func TestLinksLeadThroughTheEvents(t *testing.T) {
	_, h := midRun(t)
	var ids []string
	for target := "/api/v1/events?node=n2&limit=2"; target != ""; {
		answer := get(h, target)
		assert.Equal(t, "application/cloudevents-batch+json", answer.Header().Get("Content-Type"))
		var batch []cloudevent.Event
		require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &batch))
		for _, e := range batch {
			require.NoError(t, e.Validate())
			ids = append(ids, e.ID())
		}
		target, _, _ = strings.Cut(strings.TrimPrefix(answer.Header().Get("Link"), "<"), ">")
	}
	assert.Equal(t, []string{"10", "14", "18"}, ids)
}

func TestTheClientJoinsPages(t *testing.T) {
	_, h := midRun(t)
	_, c := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.RawQuery += "&limit=2"
		h.ServeHTTP(w, r)
	}))
	nodes, err := c.Nodes(t.Context(), "gpu-driver")
	require.NoError(t, err)
	assert.Len(t, nodes.Items, 5)
	assert.Empty(t, nodes.Continue)

	_, err = c.Nodes(t.Context(), "a/b?c")
	p, ok := errors.AsType[*client.Problem](err)
	require.True(t, ok, err)
	assert.Contains(t, p.Detail, `no rollout "a/b?c"`)
}

func TestTheClientDetectsAServerThatIsNotRollbook(t *testing.T) {
	_, c := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") }))
	_, err := c.Rollouts(t.Context())
	assert.ErrorContains(t, err, "does not answer as rollbook's API does")
}

func TestARunningJournalIsVerifiedAndBackedUp(t *testing.T) {
	fixture, h := midRun(t)
	_, c := serve(t, h)
	earlier, err := c.Journal(t.Context())
	require.NoError(t, err)
	fixture.Append(&event.TimeReached{})
	checked, err := c.Verify(t.Context(), earlier.Head)
	require.NoError(t, err)
	assert.Equal(t, earlier.Last+1, checked.Last)

	archive, err := c.Backup(t.Context())
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), "copy")
	require.NoError(t, errors.Join(journal.Unpack(archive, dir), archive.Close()))
	copied, err := journal.OpenReadOnly(dir)
	require.NoError(t, err)
	assert.Equal(t, checked.Head, copied.Info().Head)
	require.NoError(t, copied.Close())

	require.NoError(t, fixture.Journal.Close())
	assertProblem(t, get(h, "/api/v1/journal/backup"), http.StatusInternalServerError, "closed")
}

func TestReadinessGivesItsReasonToAnyHost(t *testing.T) {
	reason := errors.New("another instance holds the Lease")
	h := api.NewOpsHandler(func() error { return reason })
	assert.Equal(t, http.StatusOK, send(h, http.MethodGet, "192.0.2.1:8081", "/healthz").Code)
	assertProblem(t, send(h, http.MethodGet, "192.0.2.1:8081", "/readyz"), http.StatusServiceUnavailable, "Lease")
	reason = nil
	assert.Equal(t, http.StatusOK, get(h, "/readyz").Code)
	assertProblem(t, get(h, "/api/v1/rollouts"), http.StatusNotFound, "--listen")
}
