package mirror

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestABudgetsStatusIsWrittenOnlyWhenItDiffersAndAMissingRightIsLoggedOnce(t *testing.T) {
	var mu sync.Mutex
	var written []string
	answer := http.StatusOK
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		written = append(written, path.Base(path.Dir(r.URL.Path)))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(answer)
		_, _ = w.Write([]byte(`{"apiVersion": "rollbook.dev/v1alpha1", "kind": "NodeBudget"}`))
	}))
	t.Cleanup(server.Close)
	var log bytes.Buffer
	m, err := New(&rest.Config{Host: server.URL}, slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(t, err)
	fixture, w := querytest.New(t), m.newBudgetWriter()
	round := func(status int, facts ...event.Body) []string {
		mu.Lock()
		written, answer = nil, status
		mu.Unlock()
		batch := fixture.Append(append(facts, &event.TimeReached{})...)
		m.Publish(fixture.View(), batch, "")
		assert.Equal(t, status == http.StatusOK, w.writeChanged(t.Context()))
		mu.Lock()
		defer mu.Unlock()
		return written
	}
	listed, down := &event.View{Kind: event.NodeBudgets, Synced: true}, querytest.Node("n1")
	down.Ready = false

	assert.Empty(t, round(http.StatusOK, querytest.Node("n1"), querytest.Budget("a", 1), querytest.Budget("b", 1)), "the budgets are not listed yet")
	assert.Equal(t, []string{"a", "b"}, round(http.StatusOK, listed))
	assert.Empty(t, round(http.StatusOK))
	assert.Equal(t, []string{"b"}, round(http.StatusOK, querytest.Budget("b", 2)))
	assert.Equal(t, []string{"a", "b"}, round(http.StatusOK, listed), "etcd may have been restored")

	assert.Equal(t, []string{"a", "b"}, round(http.StatusNotFound, down))
	assert.Empty(t, log.String(), "they may just have been deleted")
	for range 3 {
		assert.Equal(t, []string{"a"}, round(http.StatusForbidden))
	}
	assert.Equal(t, 1, strings.Count(log.String(), "\n"))
	assert.Contains(t, log.String(), "--verb=patch --resource=nodebudgets.rollbook.dev/status")
	assert.Equal(t, []string{"a", "b"}, round(http.StatusOK))
	assert.Contains(t, log.String(), "can write the status of NodeBudgets again")
}
