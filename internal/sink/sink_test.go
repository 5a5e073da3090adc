package sink

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	cloudhttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/journal"
)

// fixture is a journal, and a receiver whose URL has a secret in every part that can contain one.
type fixture struct {
	t       *testing.T
	dir     string
	journal *journal.Journal
	server  *httptest.Server
	// log and waits may be read once the sink has stopped.
	log   bytes.Buffer
	waits []time.Duration

	mu sync.Mutex
	// refusals answer the next requests.
	refusals []http.HandlerFunc
	accepted []uint64
}

func newFixture(t *testing.T, o journal.Options) *fixture {
	r := &fixture{t: t, dir: t.TempDir()}
	r.open(o)
	r.server = httptest.NewServer(r)
	t.Cleanup(func() {
		r.server.Close()
		assert.NoError(t, r.journal.Close())
		assert.NotContains(t, r.log.String(), "secret")
	})
	return r
}

func (r *fixture) open(o journal.Options) {
	var err error
	r.journal, err = journal.Open(r.dir, o)
	require.NoError(r.t, err)
}

func (r *fixture) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	user, password, _ := request.BasicAuth()
	assert.Equal(r.t, "POST /secret-path?key=secret secret-user secret-word", fmt.Sprint(request.Method, " ", request.RequestURI, " ", user, " ", password))
	assert.Equal(r.t, "application/cloudevents+json", request.Header.Get("Content-Type"))
	e, err := cloudhttp.NewEventFromHTTPRequest(request)
	if !assert.NoError(r.t, err) || !assert.NoError(r.t, e.Validate()) {
		return
	}
	if len(r.refusals) > 0 {
		refuse := r.refusals[0]
		r.refusals = r.refusals[1:]
		refuse(w, request)
		return
	}
	sequence, _ := strconv.ParseUint(e.ID(), 10, 64)
	r.accepted = append(r.accepted, sequence)
}

func (r *fixture) append(count int) {
	records := make([][]byte, count)
	for i := range records {
		var err error
		records[i], err = event.Encode(event.Event{Time: 1, Body: &event.View{Kind: event.Pods, Detail: "a line\r\nand ünicode"}})
		require.NoError(r.t, err)
	}
	require.NoError(r.t, r.journal.Append(records))
}

func (r *fixture) sink() *Sink {
	url := strings.Replace(r.server.URL, "//", "//secret-user:secret-word@", 1) + "/secret-path?key=secret"
	s, err := New(Options{URL: url, Journal: r.journal, Dir: r.dir, Log: slog.New(slog.NewTextHandler(&r.log, nil))})
	require.NoError(r.t, err)
	s.after = func(d time.Duration) <-chan time.Time {
		r.waits = append(r.waits, d)
		return time.After(0)
	}
	return s
}

func (r *fixture) await(condition func() bool) {
	r.t.Helper()
	require.Eventually(r.t, condition, time.Minute, time.Millisecond)
}

// deliver runs s until it has caught up, and returns what was accepted meanwhile.
func (r *fixture) deliver(s *Sink) []uint64 {
	r.t.Helper()
	stop := s.Start()
	r.await(func() bool { return s.Stats().Lag == 0 })
	stop(time.Minute)
	return r.take()
}

func (r *fixture) take() (accepted []uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	accepted, r.accepted = r.accepted, nil
	return accepted
}

func span(first, last uint64) (all []uint64) {
	for ; first <= last; first++ {
		all = append(all, first)
	}
	return all
}

func answer(status int, header, value string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(header, value)
		http.Error(w, "a reply may echo the secret", status)
	}
}

func TestEventsArriveInOrderAcrossARestart(t *testing.T) {
	r := newFixture(t, journal.Options{})
	r.append(pageSize + 5)
	s := r.sink()
	stop := s.Start()
	r.await(func() bool { return s.Stats().Lag == 0 })
	r.append(2)
	s.Notify()
	r.await(func() bool {
		return resume(s.path, r.journal.Info(), slog.New(slog.DiscardHandler)) == pageSize+7
	})
	r.append(1)
	stop(time.Minute)
	assert.Equal(t, span(1, pageSize+8), r.take())

	require.NoError(t, r.journal.Close())
	r.open(journal.Options{})
	r.append(2)
	assert.Equal(t, span(pageSize+9, pageSize+10), r.deliver(r.sink()))

	require.NoError(t, r.journal.Verify(""))
	var backup bytes.Buffer
	require.NoError(t, r.journal.Backup(&backup))
	require.NoError(t, journal.Unpack(&backup, filepath.Join(t.TempDir(), "copy")))
}

func TestNoRefusalSkipsAnEvent(t *testing.T) {
	r := newFixture(t, journal.Options{})
	r.refusals = []http.HandlerFunc{
		answer(http.StatusTooManyRequests, "Retry-After", "120"),
		answer(http.StatusServiceUnavailable, "Retry-After", "soon"),
		answer(http.StatusFound, "Location", "/login?key=secret"),
		answer(http.StatusBadRequest, "Retry-After", "0"),
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	}
	r.append(3)
	s := r.sink()
	assert.Equal(t, span(1, 3), r.deliver(s))
	assert.Equal(t, []time.Duration{2 * time.Minute, time.Second / 2, time.Second, 2 * time.Second, 4 * time.Second}, r.waits)
	assert.Equal(t, Stats{Delivered: 3, Failures: 5}, s.Stats())
	assert.Contains(t, r.log.String(), "sink="+r.server.URL+" ")
	assert.Contains(t, r.log.String(), "redirects are not followed")
	assert.Contains(t, r.log.String(), "caught up")
}

func TestASinkThatHangsBlocksNeitherTheWriterNorAShutdown(t *testing.T) {
	r := newFixture(t, journal.Options{})
	asked := make(chan struct{})
	r.refusals = []http.HandlerFunc{func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		close(asked)
		<-request.Context().Done()
	}}
	r.append(1)
	s := r.sink()
	stop := s.Start()
	<-asked
	for range 5 {
		r.append(1)
		s.Notify()
	}
	stop(0)
	assert.Equal(t, Stats{Lag: 6}, s.Stats())
	assert.Equal(t, span(1, 6), r.deliver(r.sink()))
}

func TestWhatRetentionDroppedIsNamed(t *testing.T) {
	r := newFixture(t, journal.Options{RetainSize: 256 << 10})
	r.append(2)
	r.deliver(r.sink())
	for r.journal.Info().First < 10 {
		r.append(4)
		require.NoError(t, r.journal.Rotate(r.journal.Info().Last, nil))
	}
	r.append(1)
	info, s := r.journal.Info(), r.sink()
	assert.Equal(t, span(info.First, info.Last), r.deliver(s))
	assert.Equal(t, info.First-3, s.Stats().Dropped)
	assert.Regexp(t, fmt.Sprintf(`retention has dropped .* from=3 to=%d\n`, info.First-1), r.log.String())
}

func TestACursorThatCannotBeTrustedRepeatsEvents(t *testing.T) {
	for _, c := range []struct {
		cursor, warning string
		first           uint64
	}{
		{"", "cannot be read", 1},
		{`{"journal": "another", "delivered": 2}`, "another journal", 1},
		{`{"journal": "ID", "delivered": 5}`, "after a restore", 4},
	} {
		t.Run(c.warning, func(t *testing.T) {
			r := newFixture(t, journal.Options{})
			r.append(3)
			require.NoError(t, os.WriteFile(filepath.Join(r.dir, cursorFile), []byte(strings.Replace(c.cursor, "ID", r.journal.Info().ID, 1)), 0o600))
			// This process ends before it delivers, with the journal past the old cursor.
			ended := r.sink()
			ended.to.url.Scheme = "unsupported"
			ended.Start()(0)
			r.append(3)
			assert.Equal(t, span(c.first, 6), r.deliver(r.sink()))
			assert.Contains(t, r.log.String(), c.warning)
		})
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 1, 31, 22, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "-1": 0, "7": 7 * time.Second, "99999999999999999999": time.Hour,
		"Sat, 31 Jan 2026 22:01:30 GMT": 90 * time.Second, "Sat, 31 Jan 2026 21:00:00 GMT": 0,
	} {
		assert.Equal(t, want, parseRetryAfter(header, now), header)
	}
}

func TestTheErrorForABadURLDoesNotQuoteIt(t *testing.T) {
	for _, url := range []string{"secret", "ftp://secret", "http:///secret", "http://a:secret@b:port", "http://a/%secret"} {
		err := Check(url)
		require.Error(t, err, url)
		assert.NotContains(t, err.Error(), "secret")
	}
}
