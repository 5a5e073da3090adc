package main

import (
	"bufio"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

// stoppedRun returns a journal in which n1 is done, n2 has failed with a
// message that contains an escape sequence, and n3 waits.
func stoppedRun(t *testing.T) string {
	fixture := querytest.New(t)
	fixture.Queue("n1", "n2", "n3")
	fixture.Upgrade("n1", 6)
	fixture.Append(&event.Control{
		Rollout: "gpu-driver", UID: querytest.UID("gpu-driver"), Run: 1, At: fixture.View().Time + 1000,
		Request: event.ControlRequest{Verb: event.Resume, Manager: "rollbook", ClaimedBy: "on\tcall\x1b[2J"},
	})
	crash := querytest.CrashLoop
	crash.Detail = "exit\x1b[31m code 1"
	fixture.Append(querytest.Progress("gpu-driver", "n2", event.Failed, crash))
	fixture.Append(&event.TimeReached{})
	require.NoError(t, fixture.Journal.Close())
	return fixture.Dir
}

func TestWhatTheReadersPrint(t *testing.T) {
	dir := stoppedRun(t)
	datadriven.RunTest(t, "testdata/readers.txt", func(t *testing.T, d *datadriven.TestData) string {
		got := invoke(t, append(strings.Fields(d.Input), "--journal", dir)...)
		return fmt.Sprintf("%s%sexit %d", got.stderr, got.stdout, got.code)
	})
}

func TestReplayServesAStoppedJournalUntilInterrupted(t *testing.T) {
	dir := stoppedRun(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, stderr := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- invokeTo(ctx, io.Discard, stderr, "replay", "--journal", dir, "--serve", "127.0.0.1:0")
	}()
	lines := bufio.NewScanner(printed)
	require.True(t, lines.Scan())
	_, address, found := strings.Cut(lines.Text(), ", at ")
	require.True(t, found, lines.Text())

	for _, line := range []string{"replay", "why n2 --at 21", "history -o json", "status --at 5m"} {
		served, read := invoke(t, append(strings.Fields(line), "--server", address)...), invoke(t, append(strings.Fields(line), "--journal", dir)...)
		assert.Equal(t, read.code, served.code, line)
		assert.Equal(t, read.stdout, served.stdout, line)
	}
	page, err := http.Get(address)
	require.NoError(t, err)
	require.NoError(t, page.Body.Close())
	assert.Contains(t, page.Header.Get("Content-Type"), "text/html")
	assert.Equal(t, "true", page.Header.Get("Rollbook-Replay"))
	interrupt()
	assert.Zero(t, <-code)
}

func TestAServerWithTLSTakesATokenAndItsAuthority(t *testing.T) {
	fixture := querytest.New(t)
	handler, tokens := api.NewHandler(fixture.View, fixture.Journal), make(chan string, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens <- r.Header.Get("Authorization")
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.crt")
	line := []string{"history", "--server", server.URL, "--token", "t0ken", "--certificate-authority", authority}
	assertFails(t, invoke(t, line...), exitFailed, authority)

	require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	require.Equal(t, result{stdout: "No runs.\n"}, invoke(t, line...))
	assert.Equal(t, "Bearer t0ken", <-tokens)
}

func TestDurationsAreFormattedInTwoUnits(t *testing.T) {
	for seconds, want := range map[float64]string{
		0: "0s", 0.042: "42ms", 1.26: "1.3s", 9.99: "10s", 59.6: "1m", 610: "10m10s", 3600: "1h", 87000: "24h10m", 180000: "2d2h",
	} {
		assert.Equal(t, want, formatSeconds(seconds))
	}
}

func TestAQuickNodeShowsInALongRun(t *testing.T) {
	at := func(seconds int) time.Time { return querytest.Start.Add(time.Duration(seconds) * time.Second) }
	row := chartRow([]client.Span{{Phase: "Pending", Start: at(0), End: at(250)}, {Phase: "Draining", Start: at(250), End: at(251)}}, at(0), 6000)
	assert.Equal(t, "..d", strings.TrimRight(row, " "))
}
