package page

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

// serve returns the address of a controller's page over a fixture.
func serve(t *testing.T, fixture *querytest.Fixture) string {
	server := httptest.NewServer(api.NewHandler(fixture.View, fixture.Journal))
	// The server's own Close would wait for the stream of a browser that is still open.
	t.Cleanup(func() { assert.NoError(t, server.Config.Close()) })
	return server.URL
}

// startAgo makes the test's fixtures begin a short time ago, since a controller counts what is open up to now.
func startAgo(t *testing.T, ago time.Duration) {
	usual := querytest.Start
	t.Cleanup(func() { querytest.Start = usual })
	querytest.Start = time.Now().UTC().Add(-ago).Truncate(time.Second)
}

// second returns the time of a fixture's batch.
func second(n int) time.Time { return querytest.Start.Add(time.Duration(n) * time.Second) }

// stamp formats a time as the page does.
func stamp(t time.Time) string { return t.Format(time.DateTime) + " UTC" }
