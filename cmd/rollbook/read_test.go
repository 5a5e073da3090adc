package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

type result struct {
	code           int
	stdout, stderr string
}

func invokeTo(ctx context.Context, stdout, stderr io.Writer, args ...string) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	return execute(ctx, root)
}

func invoke(t *testing.T, args ...string) result {
	var stdout, stderr bytes.Buffer
	code := invokeTo(t.Context(), &stdout, &stderr, args...)
	return result{code, stdout.String(), stderr.String()}
}

func assertFails(t *testing.T, got result, code int, message string) {
	t.Helper()
	assert.Equal(t, code, got.code)
	assert.Empty(t, got.stdout)
	assert.Contains(t, got.stderr, message)
	assert.Equal(t, 1, strings.Count(got.stderr, "\n"), got.stderr)
}

func serveMidRun(t *testing.T) (fixture *querytest.Fixture, url string) {
	fixture = querytest.New(t)
	fixture.MidRun()
	server := httptest.NewServer(api.NewHandler(fixture.View, fixture.Journal))
	t.Cleanup(server.Close)
	return fixture, server.URL
}

func TestWrongUsageIsOneLineThatEndsWithACommand(t *testing.T) {
	for line, want := range map[string]string{
		"stats --server x":                      `unknown command "stats"; try: rollbook status`,
		"frobnicate":                            "try: rollbook --help",
		"status --journal=":                     "--journal is empty",
		"status --journal a --at=":              "--at is empty",
		"status --journal a --at soon":          "--at: \"soon\" is not",
		"status --server a --at 5 --watch":      "the past does not change",
		"why":                                   "name one node",
		"why node/":                             "name one node",
		"replay --journal a --run 0":            "counts from 1",
		"replay --journal a --serve :8080":      "not a loopback address",
		"replay --journal a --serve 8080":       "not a loopback address",
		"replay --server a --serve 127.0.0.1:0": "needs --journal",
		"events --journal a --type evict":       "result.evict",
		"status a b":                            "try: rollbook status --help",
		"status --journal a --server b":         "not both",
		"status --server ftp://x":               "is not a URL",
		"status --journal a -o yaml":            "text and json",
		"status --journal a --watch":            "needs a running rollbook",
		"events --journal a --follow":           "needs a running rollbook",
		"events --journal a --since soon":       "--since",
		"import -f a -o text":                   "yaml and json",
		"events --colour":                       "unknown flag",
		"journal":                               "verify or backup",
		"journal verfy":                         "try: rollbook journal verify",
		"journal verify --journal a --head=":    "--head is empty",
		"journal verify --journal a --head=x":   "hex digits",
		"journal backup --journal a":            "name one folder",
		"wait":                                  "name one rollout",
		"wait deployment/web":                   "cannot wait for",
		"wait daemonset/":                       "is not a name",
		"wait r --timeout -1s":                  "must not be negative",
		"wait r --image=":                       "--image is empty",
	} {
		t.Run(line, func(t *testing.T) {
			got := invoke(t, strings.Fields(line)...)
			assertFails(t, got, exitUsage, want)
			assert.Contains(t, got.stderr, "try: rollbook")
		})
	}
}

func TestAStoppedJournalReadsAsTheServerDid(t *testing.T) {
	fixture, url := serveMidRun(t)
	// An open run lasts until now on a server, so it would differ.
	fixture.Append(fixture.Run(event.RunSuperseded))
	lines := []string{
		"status -o json", "status gpu-driver -o json", "events", "events -o json --node n2", "journal verify",
		"why n2 -o json", "why n5 --at 22", "history -o json", "replay", "status --at 2026-01-31T22:00:01Z",
	}
	var live []result
	for _, line := range lines {
		live = append(live, invoke(t, append(strings.Fields(line), "--server", url)...))
		assertFails(t, invoke(t, append(strings.Fields(line), "--journal", fixture.Dir)...), exitFailed, "--server")
	}
	require.NoError(t, fixture.Journal.Close())
	for i, line := range lines {
		require.Zero(t, live[i].code, live[i].stderr)
		assert.Equal(t, live[i], invoke(t, append(strings.Fields(line), "--journal", fixture.Dir)...), line)
	}
}

func TestStatusShowsTheNodesThatNeedALook(t *testing.T) {
	fixture, url := serveMidRun(t)
	assertFails(t, invoke(t, "status", "gpu", "--server", url), exitFailed, `no rollout "gpu"; there is gpu-driver`)
	require.NoError(t, fixture.Journal.Close())
	got := invoke(t, "status", "--journal", fixture.Dir)
	assert.Equal(t, "rollbook: as of 2026-01-31T22:00:02Z, event 22, where the journal ends\n", got.stderr)
	lines := strings.Split(got.stdout, "\n")
	require.Greater(t, len(lines), 5)
	assert.Equal(t, "gpu-driver: Progressing for 2s, run 1, target 6f7d9c (driver:v2)", lines[0])
	assert.Equal(t, "  [####>>>>>...............] 1/5 Current, 1 Draining, 2 Pending, 1 Deferred", lines[1])
	assert.Contains(t, got.stdout, "n2    Draining  2s   DisruptionBudget  Disruption budget web does not allow evicting pod shop/web-1.")
}

func TestStatusOfOneRolloutListsEveryNodeThatNeedsALook(t *testing.T) {
	fixture, url := serveMidRun(t)
	for _, name := range strings.Split("abcdefghijkl", "") {
		fixture.Append(querytest.Progress("gpu-driver", "failed-"+name, event.Failed, querytest.CrashLoop))
	}
	assert.Contains(t, invoke(t, "status", "--server", url).stdout, "and 2 more")
	assert.Contains(t, invoke(t, "status", "gpu-driver", "--server", url).stdout, "failed-l ")
}

func TestWatchAndFollowPrintChangesUntilInterrupted(t *testing.T) {
	for _, line := range []string{"status --watch -o json", "events --follow --node n1 --since 17"} {
		t.Run(line, func(t *testing.T) {
			fixture, url := serveMidRun(t)
			ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
			defer interrupt()
			printed, stdout := io.Pipe()
			code := make(chan int, 1)
			go func() {
				code <- invokeTo(ctx, stdout, io.Discard, append(strings.Fields(line), "--server", url)...)
				_ = stdout.Close()
			}()
			lines := bufio.NewScanner(printed)
			require.True(t, lines.Scan())
			fixture.Append(querytest.Progress("gpu-driver", "n1", event.Failed, querytest.CrashLoop))
			require.True(t, lines.Scan())
			assert.Contains(t, lines.Text(), "CrashLoopBackOff")
			interrupt()
			assert.False(t, lines.Scan())
			assert.Zero(t, <-code)
		})
	}
}

func TestPollingRetriesThroughARestartButNotAWrongAddress(t *testing.T) {
	down := errors.New("connection refused")
	require.ErrorIs(t, poll(t.Context(), nil, func() error { return down }), down)

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	answers := []error{nil, down, down, nil}
	var warnings []string
	require.NoError(t, poll(ctx, func(w string) { warnings = append(warnings, w) }, func() (err error) {
		if err, answers = answers[0], answers[1:]; len(answers) == 0 {
			interrupt()
		}
		return err
	}))
	assert.Equal(t, []string{"still trying: connection refused"}, warnings)
}

func TestABackupIsAJournalAndDamageToItIsFound(t *testing.T) {
	fixture, url := serveMidRun(t)
	head := fixture.Journal.Info().Head
	first, second := filepath.Join(t.TempDir(), "first"), filepath.Join(t.TempDir(), "second")
	assert.Contains(t, invoke(t, "journal", "backup", first, "--server", url).stdout, head)
	assert.Contains(t, invoke(t, "journal", "backup", second, "--journal", first, "-o", "json").stdout, `"head": "`+head)
	assertFails(t, invoke(t, "journal", "backup", second, "--journal", first), exitFailed, second)
	assert.Zero(t, invoke(t, "journal", "verify", "--journal", second, "--head", head[:16]).code)
	assertFails(t, invoke(t, "journal", "verify", "--server", url, "--head", strings.Repeat("0", 16)), exitFailed, "does not pass through")

	segments, err := filepath.Glob(filepath.Join(second, "*.segment"))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(segments[0], 9000))
	for _, line := range []string{"journal verify", "status", "events"} {
		assertFails(t, invoke(t, append(strings.Fields(line), "--journal", second)...), exitFailed, segments[0])
	}
}

func TestAMissingJournalIsNotCreated(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "typo")
	assertFails(t, invoke(t, "status", "--journal", dir), exitFailed, dir)
	assert.NoDirExists(t, dir)
}

func TestTheScreenOverwritesTheRowsThatItDrew(t *testing.T) {
	var out bytes.Buffer
	s := screen{out: &out, size: func() (int, int) { return 20, 5 }}
	require.NoError(t, s.draw([]string{"one two three four five six", "seven"}))
	assert.Equal(t, "one two three four\x1b[K\n    five six\x1b[K\nseven\x1b[K\n\x1b[J", out.String())
	out.Reset()
	require.NoError(t, s.draw(strings.Split("abcdefgh", "")))
	assert.Equal(t, "\r\x1b[3Aa\x1b[K\nb\x1b[K\nc\x1b[K\n...\x1b[K\n\x1b[J", out.String())
}
