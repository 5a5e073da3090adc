package notify

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/outbound"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

const (
	driver = "gpu-driver"
	secret = "s3cret"
)

var allEvents = []event.NotifyEvent{
	event.NotifyStarted, event.NotifyStalled, event.NotifyHalted, event.NotifyNodeFailed, event.NotifyAwaitingApproval, event.NotifyComplete,
}

// lines is a list of texts that is safe for concurrent use.
type lines struct {
	mu  sync.Mutex
	all []string
}

func (l *lines) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, string(p))
	return len(p), nil
}

func (l *lines) get() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.all)
}

// harness is a journal with a notifier, whose clock a test moves and which retries without a wait.
type harness struct {
	*querytest.Fixture
	t           *testing.T
	credentials string
	log         lines
	elapsed     atomic.Int64
	notifier    *Notifier
	// stop is nil while no notifier runs.
	stop func(time.Duration)
}

func newHarness(t *testing.T) *harness {
	h := &harness{Fixture: querytest.New(t), t: t, credentials: t.TempDir()}
	t.Cleanup(func() {
		h.shutDown()
		assert.NotContains(t, h.logged(), secret)
	})
	return h
}

func (h *harness) logged() string { return strings.Join(h.log.get(), "") }

func (h *harness) start() {
	h.notifier = New(Options{
		Journal: h.Journal, Dir: h.Dir, Restored: h.View(), ClusterName: "prod",
		Client: outbound.Client{Credentials: h.credentials}, Log: slog.New(slog.NewTextHandler(&h.log, nil)),
	})
	h.notifier.now = func() time.Time { return querytest.Start.Add(time.Duration(h.elapsed.Load())) }
	h.notifier.after = func(time.Duration) <-chan time.Time { return time.After(time.Millisecond) }
	h.stop = h.notifier.Start()
}

// shutDown returns once working webhooks have all that is due, so a test can then check what was not sent.
func (h *harness) shutDown() {
	if h.stop != nil {
		h.stop(time.Minute)
		h.stop = nil
	}
}

// record appends a batch. If no notifier runs, that is as after a crash between the write and Publish.
func (h *harness) record(bodies ...event.Body) {
	batch := h.Append(bodies...)
	if h.stop != nil {
		h.notifier.Publish(h.View(), batch)
	}
}

func (h *harness) eventually(condition func() bool) {
	h.t.Helper()
	require.Eventually(h.t, condition, 30*time.Second, time.Millisecond)
}

// waitFailures waits for two more failures, of which the second began after the call.
func (h *harness) waitFailures() {
	h.t.Helper()
	before := h.notifier.failures.Load()
	h.eventually(func() bool { return h.notifier.failures.Load() >= before+2 })
}

type webhook struct {
	*httptest.Server
	h        *harness
	status   atomic.Int32
	accepted lines
}

func (h *harness) serve(credentials string) *webhook {
	w := &webhook{h: h}
	w.status.Store(http.StatusOK)
	w.Server = httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		var body struct{ Text string }
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		assert.NoError(h.t, decoder.Decode(&body))
		assert.Equal(h.t, "POST /"+secret+" application/json", r.Method+" "+r.URL.Path+" "+r.Header.Get("Content-Type"))
		status := int(w.status.Load())
		if status == http.StatusOK {
			_, _ = w.accepted.Write([]byte(body.Text))
		}
		reply.Header().Set("Location", "/elsewhere")
		http.Error(reply, r.URL.Path, status)
	}))
	h.t.Cleanup(w.Close)
	h.mount(credentials, w.URL)
	return w
}

func (h *harness) mount(credentials, server string) {
	folder := filepath.Join(h.credentials, credentials)
	require.NoError(h.t, os.MkdirAll(folder, 0o700))
	require.NoError(h.t, os.WriteFile(filepath.Join(folder, "url"), []byte(server+"/"+secret+"\n"), 0o600))
}

// wait returns the message with this number, counted from 1.
func (w *webhook) wait(number int) string {
	w.h.t.Helper()
	w.h.eventually(func() bool { return len(w.accepted.get()) >= number })
	return w.accepted.get()[number-1]
}

// events returns the event that each accepted message names.
func (w *webhook) events() (all []string) {
	for _, text := range w.accepted.get() {
		_, rest, _ := strings.Cut(text, "`prod`: ")
		all = append(all, rest[:strings.IndexAny(rest, " ,\n")])
	}
	return all
}

func notifying(credentials ...string) *event.Rollout {
	r := querytest.Rollout(driver)
	for _, name := range credentials {
		r.Spec.Notify = append(r.Spec.Notify, event.Notify{Credentials: name, Events: allEvents})
	}
	return r
}

func status(phase event.RolloutPhase, code event.Code) *event.RolloutStatus {
	return querytest.RolloutStatus(driver, phase, event.Reason{Code: code})
}

func invalid(detail string) *event.RolloutStatus {
	return querytest.RolloutStatus(driver, event.Stalled, event.Reason{Code: event.InvalidSpec, Detail: detail})
}

func awaiting(wave string) *event.RolloutStatus {
	return querytest.RolloutStatus(driver, event.RolloutWaiting, event.Reason{Code: event.AwaitingApproval, Via: wave})
}

func moved(node string, from, to event.NodePhase, reason event.Reason) *event.Progress {
	p := querytest.Progress(driver, node, to, reason)
	p.From = from
	return p
}

func failed(node string) *event.Progress {
	return moved(node, event.Verifying, event.Failed, querytest.CrashLoop)
}
