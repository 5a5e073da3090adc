package client_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
)

// busyServer answers 429 until a time.
type busyServer struct{ until time.Time }

func (s busyServer) RoundTrip(*http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	if time.Now().Before(s.until) {
		answer.Header().Set("Content-Type", "application/problem+json")
		answer.Header().Set("Retry-After", "2")
		answer.WriteHeader(http.StatusTooManyRequests)
		_, _ = answer.WriteString(`{"status": 429, "detail": "busy"}`)
	} else {
		answer.Header().Set("Content-Type", "application/json")
		_, _ = answer.WriteString("{}")
	}
	return answer.Result(), nil
}

func TestABusyServerIsAskedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		busy, timeout, took time.Duration
		refused             bool
	}{
		"until it answers":       {busy: 5 * time.Second, timeout: time.Hour, took: 6 * time.Second},
		"ten times":              {busy: time.Hour, timeout: time.Hour, took: 18 * time.Second, refused: true},
		"until the context ends": {busy: time.Hour, timeout: 3 * time.Second, took: 3 * time.Second, refused: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			api, err := client.New("http://localhost", &http.Client{Transport: busyServer{began.Add(c.busy)}})
			require.NoError(t, err)
			ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
			defer cancel()
			if _, err = api.Rollouts(ctx); c.refused {
				assert.Equal(t, &client.Problem{Status: http.StatusTooManyRequests, Detail: "busy"}, err, name)
			} else {
				assert.NoError(t, err, name)
			}
			assert.Equal(t, c.took, time.Since(began), name)
		})
	}
}
