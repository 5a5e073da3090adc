package controller

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/journal"
)

// starting returns a controller whose API server answers its first request with the status.
func starting(t *testing.T, status int) *controller {
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !asked.Swap(true) {
			w.WriteHeader(status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"metadata": {"uid": "cluster"}}`)
	}))
	t.Cleanup(server.Close)
	j, err := journal.Open(t.TempDir(), journal.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, j.Close()) })
	c := &controller{Options: Options{Cluster: apiserver.Config(&rest.Config{Host: server.URL}, "test"), Journal: j, Log: slog.New(slog.DiscardHandler)}}
	c.client, err = kubernetes.NewForConfig(c.Cluster)
	require.NoError(t, err)
	return c
}

func TestA401EndsAFirstStartAndIsRetriedAtALaterOne(t *testing.T) {
	_, err := starting(t, http.StatusUnauthorized).connect(t.Context())
	assert.ErrorContains(t, err, "does not accept the credentials")

	later := starting(t, http.StatusUnauthorized)
	require.NoError(t, later.Journal.Bind("cluster"))
	_, err = later.connect(t.Context())
	assert.NoError(t, err)
}
