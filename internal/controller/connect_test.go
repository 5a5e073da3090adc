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

	"github.com/rollbook/rollbook/journal"
)

// starting returns a controller whose API server is never ready, and answers its first request with the status.
func starting(t *testing.T, status int) *controller {
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/readyz":
			w.WriteHeader(http.StatusInternalServerError)
		case !asked.Swap(true):
			w.WriteHeader(status)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"metadata": {"uid": "cluster"}, "gitVersion": "v1.33.4"}`)
		}
	}))
	t.Cleanup(server.Close)
	j, err := journal.Open(t.TempDir(), journal.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, j.Close()) })
	c := &controller{Options: Options{Cluster: tuned(&rest.Config{Host: server.URL}, "test"), Journal: j, Log: slog.New(slog.DiscardHandler)}}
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

func TestAnAPIServerThatIsStartingIsNotTakenToHideItsVersion(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusServiceUnavailable} {
		c := starting(t, status)
		_, err := readServer(t.Context(), c.client)
		require.Error(t, err, status)
		server, err := readServer(t.Context(), c.client)
		require.NoError(t, err)
		assert.Equal(t, "v1.33.4", server.Version)
	}
	hidden, err := readServer(t.Context(), starting(t, http.StatusNotFound).client)
	require.NoError(t, err)
	assert.Empty(t, hidden.Version)
}
