package gates

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/event"
)

func TestEachGateSaysWhyItsRolloutCouldNotBeRead(t *testing.T) {
	const rollout = `{"apiVersion": "rollbook.dev/v1alpha1", "kind": "NodeRollout", "metadata": {"uid": "1"}, "spec": {"gates": 7}}`
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusForbidden, "", "rollbook needs get on noderollouts"},
		{http.StatusUnauthorized, "", "could not read the rollout from the API server: it answered HTTP 401 Unauthorized"},
		{http.StatusInternalServerError, "request 4711 failed", "could not read the rollout from the API server: it answered HTTP 500 Internal Server Error"},
		{http.StatusOK, rollout, "the rollout cannot be decoded"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		t.Cleanup(server.Close)
		p, err := New(&rest.Config{Host: server.URL}, Options{})
		require.NoError(t, err)

		answers := p.round(t.Context(), &event.Command{Object: event.Ref{Name: "gpu", UID: "1"}, Gates: make([]event.Gate, 2)})

		require.Len(t, answers, 2)
		for _, a := range answers {
			assert.False(t, a.passes)
			assert.Contains(t, a.message, c.want)
			assert.NotContains(t, a.message, "4711", "a text that varies would be a new event in each round")
		}
	}
}
