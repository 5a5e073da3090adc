package main

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
)

// summarizedJournal is auditedJournal after retention, and a run of the rollout broken that breaks a promise.
// Runs 1 and 2 of driver have summaries, and run 3 is open. Every release must read it, so never regenerate it.
const summarizedJournal = "../../internal/summary/testdata/format1"

func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

func serveJournal(t *testing.T, dir string) string {
	j, err := journal.OpenReadOnly(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, j.Close()) })
	s, err := history.Restore(j, 0)
	require.NoError(t, err)
	view := s.Freeze()
	server := httptest.NewServer(api.NewHandler(func() *state.State { return view }, j))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAuditAndImpactAnswerFromSummaries(t *testing.T) {
	server, backup := serveJournal(t, summarizedJournal), filepath.Join(t.TempDir(), "backup")
	require.Zero(t, invoke(t, "journal", "backup", backup, "--server", server).code)
	const source = "rom the summary that the controller kept before retention dropped the events: driver run 2 (made 2027-01-01T06:53:44Z)"
	for _, from := range []string{"--journal=" + summarizedJournal, "--server=" + server, "--journal=" + backup} {
		assert.Zero(t, invoke(t, "journal", "verify", from).code)
		text := invoke(t, "audit", "driver", "--run", "2", from)
		require.Zero(t, text.code, text.stderr)
		assert.Contains(t, text.stdout, "Rollout driver, run 2: 5 node upgrades; 6 evictions")
		assert.Contains(t, unwrapped(text.stdout), source)

		table := invoke(t, "audit", "driver", "--run", "2", "-o", "csv", from)
		assert.Contains(t, table.stdout, "\ndriver,2,node-04,558bcf4ccb,846db94c75,driver:v1,driver:v2,2026-12-25T07:18:21Z,2026-12-25T07:18:22Z,2026-12-25T07:18:22Z,0.8,Upgraded,,1,,,Drain,1,3,0,,,0,,161,")
		assert.Contains(t, table.stderr, source)
		assert.Contains(t, invoke(t, "audit", "driver", "-o", "json", from).stdout, `"summarized": "2027-01-01T06:53:44.868Z"`)
		assert.Contains(t, unwrapped(invoke(t, "audit", "driver", from).stdout), "Partial, because retention dropped the beginning before there was a summary: driver run 3.")

		cost := unwrapped(invoke(t, "impact", "driver", "--run", "2", from).stdout)
		assert.Contains(t, cost, "Deployment apps/web 6 654ms")
		assert.Contains(t, cost, source)

		for _, format := range []string{"text", "json", "csv"} {
			broken := invoke(t, "audit", "-o", format, from)
			assert.Equal(t, exitFailed, broken.code)
			assert.Contains(t, broken.stderr, "Explained is broken at sequence 410")
		}
	}
}

func TestABackupForAnEarlierReleasesClientHasOnlySegments(t *testing.T) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, serveJournal(t, summarizedJournal)+"/api/v1/journal/backup", nil)
	require.NoError(t, err)
	for _, accept := range []string{"", "*/*"} {
		request.Header.Set("Accept", accept)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		archive, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.NoError(t, journal.Unpack(bytes.NewReader(archive), t.TempDir()))
		assert.Equal(t, accept != "", strings.Contains(string(archive), ".summary"))
	}
}

func TestAuditSaysThatARunWithoutEventsOrASummaryIsGone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "journal")
	require.NoError(t, os.CopyFS(dir, os.DirFS(summarizedJournal)))
	summaries, err := filepath.Glob(filepath.Join(dir, "*.summary"))
	require.NoError(t, err)
	for _, path := range summaries {
		require.NoError(t, os.Remove(path))
	}
	for _, format := range []string{"text", "json", "csv"} {
		assertFails(t, invoke(t, "audit", "broken", "-o", format, "--journal", dir), exitFailed, "broken run 1 is gone")
	}
	assertFails(t, invoke(t, "audit", "driver", "--run", "2", "--journal", dir), exitFailed, "driver run 2 is gone")
	some := invoke(t, "audit", "driver", "--journal", dir)
	assert.Zero(t, some.code)
	assert.Contains(t, unwrapped(some.stdout), "Gone, because retention has dropped the events and there is no summary: driver run 1 and driver run 2.")
	assert.Contains(t, some.stdout, "3 runs could not be checked in full")
}

func TestAnAuditOfOnlyRunsThatAreGoneDoesNotSayPassed(t *testing.T) {
	text := strings.Join(reportLines(&audit.Report{Passed: true, Runs: []audit.Run{{Rollout: "gpu", Run: 1, Gone: true}}}), "\n")
	assert.Contains(t, text, "No run could be audited")
	assert.NotContains(t, text, "Passed")
	assert.NotContains(t, text, "0 node upgrades")
}

func TestADamagedSummaryFailsOnlyWhatNeedsIt(t *testing.T) {
	dir, backup := filepath.Join(t.TempDir(), "journal"), filepath.Join(t.TempDir(), "backup")
	require.NoError(t, os.CopyFS(dir, os.DirFS(summarizedJournal)))
	server := serveJournal(t, dir)
	j, err := journal.OpenReadOnly(dir)
	require.NoError(t, err)
	s, err := history.Restore(j, 0)
	require.NoError(t, errors.Join(err, j.Close()))
	file := s.Summary("driver", 1).Digest + ".summary"
	require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte("damage"), 0o600))

	copied := invoke(t, "journal", "backup", backup, "--server", server)
	require.Zero(t, copied.code, copied.stderr)
	assert.Contains(t, copied.stderr, file+" is damaged")
	for _, from := range []string{"--server=" + server, "--journal=" + backup} {
		assert.Contains(t, invoke(t, "audit", "driver", "--run", "2", from).stdout, "Passed")
		assertFails(t, invoke(t, "audit", "driver", "--run", "1", from), exitFailed, file+" is damaged")
		assertFails(t, invoke(t, "journal", "verify", from), exitFailed, file+" is damaged")
	}
}
