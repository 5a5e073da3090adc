package apiserver

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// starting returns a client of an API server that is never ready, and that answers its first request with the status.
func starting(t *testing.T, status int) kubernetes.Interface {
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/readyz":
			w.WriteHeader(http.StatusInternalServerError)
		case !asked.Swap(true):
			w.WriteHeader(status)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"gitVersion": "v1.33.4"}`)
		}
	}))
	t.Cleanup(server.Close)
	client, err := kubernetes.NewForConfig(Config(&rest.Config{Host: server.URL}, "test"))
	require.NoError(t, err)
	return client
}

func TestAStartingAPIServerGivesAnErrorAndNotAnEmptyVersion(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusServiceUnavailable} {
		client := starting(t, status)
		_, err := ReadVersion(t.Context(), client)
		require.Error(t, err, status)
		server, err := ReadVersion(t.Context(), client)
		require.NoError(t, err)
		assert.Equal(t, "v1.33.4", server.Version)
	}
	hidden, err := ReadVersion(t.Context(), starting(t, http.StatusNotFound))
	require.NoError(t, err)
	assert.Empty(t, hidden.Version)
}
