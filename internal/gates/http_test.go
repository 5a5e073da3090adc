package gates

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/outbound"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func respond(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// mount writes a file of the credentials named "gate".
func mount(t *testing.T, w httpClient, file, text string) {
	require.NoError(t, os.MkdirAll(filepath.Join(w.Credentials, "gate"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(w.Credentials, "gate", file), []byte(text), 0o600))
}

func TestHTTPGatePassesOnlyOnAComplete2xx(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    answer
	}{
		"200":              {respond(200, "fine"), pass("it answered HTTP 200 OK")},
		"204":              {respond(204, ""), pass("it answered HTTP 204 No Content")},
		"503":              {respond(503, "request 4711"), fail("it answered HTTP 503 Service Unavailable")},
		"an unknown code":  {respond(599, ""), fail("it answered HTTP 599")},
		"at the limit":     {respond(200, strings.Repeat("x", 1<<20)), pass("it answered HTTP 200 OK")},
		"past the limit":   {respond(200, strings.Repeat("x", 1<<20+1)), fail("its reply is larger than the limit of 1 MiB")},
		"a dropped socket": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, fail("it gave no complete HTTP answer")},
		"a body cut short": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }, fail("it gave no complete HTTP answer")},
		"without end": {func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		}, fail("its reply is larger than the limit of 1 MiB")},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, httpClient{}.askHTTP(t.Context(), v1alpha1.Endpoint{URL: serve(t, c.handler) + "/secret?key=secret"}))
		})
	}
}

func TestStalledResponseBodyDoesNotPass(t *testing.T) {
	ctx, expire := context.WithCancel(t.Context())
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, http.NewResponseController(w).Flush())
		expire()
		<-r.Context().Done()
	})
	assert.Equal(t, fail("it did not answer within 10s"), httpClient{}.askHTTP(ctx, v1alpha1.Endpoint{URL: address}))
}

func TestUnreachableGateDoesNotPass(t *testing.T) {
	server := httptest.NewServer(respond(200, ""))
	assert.Equal(t, fail("it does not speak TLS"), httpClient{}.askHTTP(t.Context(), v1alpha1.Endpoint{URL: "https://" + server.Listener.Addr().String()}))
	server.Close()
	assert.Equal(t, fail("it refused the connection"), httpClient{}.askHTTP(t.Context(), v1alpha1.Endpoint{URL: server.URL + "/secret"}))
}

func TestRedirectIsNotFollowedAndDoesNotPass(t *testing.T) {
	w := httpClient{outbound.Client{Credentials: t.TempDir()}}
	mount(t, w, "token", "secret")
	var logins atomic.Int32
	login := serve(t, func(http.ResponseWriter, *http.Request) { logins.Add(1) })
	gate := v1alpha1.Endpoint{URL: serve(t, http.RedirectHandler(login, http.StatusFound).ServeHTTP), Credentials: "gate"}

	want := fail("it answered HTTP 302 Found, and redirects are not followed")
	assert.Equal(t, want, w.askHTTP(t.Context(), gate))
	assert.Equal(t, want, w.askPrometheus(t.Context(), v1alpha1.PrometheusGate{Endpoint: gate, Query: "up"}))
	assert.Zero(t, logins.Load())
}

func TestCredentialsAreReadForEachRequest(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer second" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	w, gate := httpClient{outbound.Client{Credentials: t.TempDir()}}, v1alpha1.Endpoint{URL: server.URL, Credentials: "gate"}

	assert.Contains(t, httpClient{}.askHTTP(t.Context(), gate).message, "runs without --credentials")
	assert.Contains(t, w.askHTTP(t.Context(), gate).message, "neither token nor ca.crt is mounted")
	for _, step := range []struct{ file, text, want string }{
		{"token", "", "is not one word"},
		{"token", "first\nsecond", "is not one word"},
		{"token", "first", "unknown authority"},
		{"ca.crt", "rubbish", "holds no PEM certificate"},
		{"ca.crt", "\ufeff" + strings.ReplaceAll(authority, "\n", "\r\n"), "HTTP 401"},
	} {
		mount(t, w, step.file, step.text)
		a := w.askHTTP(t.Context(), gate)
		assert.False(t, a.passes)
		assert.Contains(t, a.message, step.want)
	}
	mount(t, w, "token", "\ufeffsecond\r\n")
	assert.Equal(t, pass("it answered HTTP 200 OK"), w.askHTTP(t.Context(), gate))
}

func TestRoundPassesOnlyIfEveryGatePasses(t *testing.T) {
	c := &event.Command{ID: "id", Gates: []event.Gate{{Name: "a"}, {Name: "b"}}}
	for name, round := range map[string]struct {
		answers []answer
		inputs  int
		passed  bool
	}{
		"all pass":         {[]answer{pass("y"), pass("y")}, 3, true},
		"one does not":     {[]answer{fail("n"), pass("y")}, 2, false},
		"one was edited":   {[]answer{pass("y"), {}}, 1, false},
		"none can be read": {[]answer{{}, {}}, 0, false},
	} {
		report, passed := roundReport(c, round.answers)
		assert.Equal(t, round.passed, passed, name)
		assert.Len(t, report, round.inputs, name)
	}
}
