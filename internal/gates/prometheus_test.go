package gates

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/outbound"
)

func query(t *testing.T, address, promQL string) answer {
	return httpClient{}.askPrometheus(t.Context(), v1alpha1.PrometheusGate{Endpoint: v1alpha1.Endpoint{URL: address}, Query: promQL})
}

// startPrometheus runs the real server under the path /prom, with one alert that always fires.
func startPrometheus(t *testing.T) string {
	binary, err := exec.LookPath("prometheus")
	if err != nil {
		require.Empty(t, os.Getenv("CI"), "CI must install prometheus")
		t.Skip("prometheus is not on PATH")
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"prometheus.yml": "{global: {evaluation_interval: 200ms}, rule_files: [rules.yml]}",
		"rules.yml":      "groups: [{name: g, rules: [{alert: Hot, expr: vector(1), labels: {severity: critical}}]}]",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	address := "http://" + free.Addr().String() + "/prom"

	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), binary, "--config.file=prometheus.yml", "--storage.tsdb.path=data",
		"--web.listen-address="+free.Addr().String(), "--web.external-url="+address)
	cmd.Dir, cmd.Stderr = dir, &log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		// The test's context has killed it.
		if _ = cmd.Wait(); t.Failed() {
			t.Log(log.String())
		}
	})
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, query(t, address, "ALERTS").message, "Hot")
	}, time.Minute, 50*time.Millisecond)
	return address
}

func TestAgainstARealPrometheus(t *testing.T) {
	address := startPrometheus(t)
	const zone = `label_replace(vector(time()), "zone", %q, "", "")`
	for promQL, want := range map[string]answer{
		`ALERTS{severity="page"}`:     pass("the query returns no series"),
		`vector(1) + 1 > 2 # & more`:  pass("the query returns no series"),
		`ALERTS{severity="critical"}`: fail(`the query returns ALERTS{alertname="Hot",alertstate="firing",severity="critical"}`),
		`vector(0)`:                   fail("the query returns {}"),
		`0`:                           fail("the query returns a scalar, not an instant vector"),
		`"text"`:                      fail("the query returns a string, not an instant vector"),
		`nothing[5m]`:                 fail("the query returns a matrix, not an instant vector"),

		fmt.Sprintf(zone+" or "+zone, "b", "a"): fail(`the query returns 2 series, the first {zone="a"}`),
	} {
		assert.Equal(t, want, query(t, address, promQL), promQL)
	}
	wrong := query(t, address, "ALERTS{")
	assert.False(t, wrong.passes)
	assert.Regexp(t, "^it refused the query: .*parse error", wrong.message)
	assert.Equal(t, wrong, query(t, address, "ALERTS{"))

	for _, suffix := range []string{"/", "/api/v1/query", "?tenant=a", "?query=ALERTS", "#top"} {
		assert.Equal(t, pass("the query returns no series"), query(t, address+suffix, "nothing"), suffix)
	}
	assert.Equal(t, fail("it answered HTTP 404 Not Found"), query(t, address+"/elsewhere", "nothing"))
}

func TestMalformedQueryReplyDoesNotPass(t *testing.T) {
	const malformed = "its reply is not that of a Prometheus query"
	const empty = `{"status": "success", "data": {"resultType": "vector", "result": []}}`
	for body, want := range map[string]string{
		``:                      malformed,
		`<html>Sign in</html>`:  malformed,
		`{}`:                    malformed,
		`null`:                  malformed,
		empty + "x":             malformed,
		`{"status": "success"}`: malformed,
		`{"status": "success", "data": {"resultType": "vector"}}`:                 malformed,
		`{"status": "success", "data": {"resultType": "vector", "result": null}}`: malformed,
		`{"status": "success", "data": {"resultType": "streams", "result": []}}`:  malformed,
		`{"status": "error", "data": {"resultType": "vector", "result": []}}`:     malformed,
	} {
		assert.Equal(t, fail(want), query(t, serve(t, respond(200, body)), "up"), body)
	}
	assert.Equal(t, fail("it answered HTTP 500 Internal Server Error"), query(t, serve(t, respond(500, empty)), "up"))
}

func TestEmptyResultPassesUnlessDataMayBeMissing(t *testing.T) {
	const (
		empty   = "the query returns no series"
		warned  = empty + ", but with a warning, so data may be missing: "
		partial = empty + ", but the reply is marked as partial, so data may be missing"
		hint    = "PromQL info: metric might not be a counter"
	)
	for fields, want := range map[string]answer{
		`"isPartial": false, "warnings": []`:                  pass(empty),
		`"isPartial": true`:                                   fail(partial),
		`"isPartial": true, "warnings": ["` + hint + `"]`:     fail(partial),
		`"warnings": ["` + hint + `"]`:                        pass(empty + ", with the note: " + hint),
		`"infos": ["` + hint + `"]`:                           pass(empty + ", with the note: " + hint),
		`"warnings": ["` + hint + `", "store b", "store a"]`:  fail(warned + "store a"),
		`"warnings": ["PromQL warning: bad bucket label"]`:    fail(warned + "PromQL warning: bad bucket label"),
		`"warnings": ["3 more annotations omitted"]`:          fail(warned + "3 more annotations omitted"),
		`"warnings": ["no store; not a PromQL info: either"]`: fail(warned + "no store; not a PromQL info: either"),

		`"warnings": ["Post \"https://u:secret@store/read\": read tcp 10.0.0.1:41873->10.0.0.2:443: reset"]`: fail(warned + `Post "…": read tcp 10.0.0.1…10.0.0.2:443: reset`),
	} {
		body := `{"status": "success", ` + fields + `, "data": {"resultType": "vector", "result": []}}`
		assert.Equal(t, want, query(t, serve(t, respond(200, body)), "up"), fields)
	}
}

func TestSecretsEchoedByTheServerAreRedacted(t *testing.T) {
	w := httpClient{outbound.Client{Credentials: t.TempDir()}}
	mount(t, w, "token", "secret-token")
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		respond(400, fmt.Sprintf(`{"status": "error", "errorType": "bad_data", "error": "%s for %s"}`, r.Header.Get("Authorization"), r.URL))(w, r)
	})
	a := w.askPrometheus(t.Context(), v1alpha1.PrometheusGate{
		Endpoint: v1alpha1.Endpoint{URL: address + "/secret-path?z=1&key=secret-key", Credentials: "gate"}, Query: "up",
	})
	assert.Contains(t, a.message, "it refused the query: Bearer …")
	assert.NotContains(t, a.message, "secret")
}
