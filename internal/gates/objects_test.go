package gates

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/objects"
)

// The end-to-end tests have a real API server. These have the replies that one gives only when it is large, broken or extended.
func askVolumes(t *testing.T, expression string, list http.HandlerFunc) answer {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path != "/apis/example.com/v1" {
			list(w, r)
			return
		}
		respond(200, `{"resources": [{"name": "volumes/status", "kind": "Volume"}, {"name": "volumes", "kind": "Volume", "verbs": ["list"]}]}`)(w, r)
	})
	client, err := objects.NewClient(&rest.Config{Host: server, QPS: -1})
	require.NoError(t, err)
	return askObjects(t.Context(), client, v1alpha1.ObjectsGate{APIVersion: "example.com/v1", Kind: "Volume", Expression: expression})
}

func TestAnObjectsGatePassesOnlyOnACompleteList(t *testing.T) {
	const good, unreadable = `{"metadata": {"name": "a"}, "ok": true}`, "the API server did not list its objects: it gave no complete HTTP answer"
	for body, want := range map[string]answer{
		`{"items": [` + good + `]}`: pass("the expression is true for every Volume"),
		`{"items": [` + good:        fail(unreadable),
		`{"items": [` + good + `]`:  fail(unreadable),
		`{"items": [7]}`:            fail(unreadable),
		`<html>`:                    fail(unreadable),
		`{"items": null}`:           fail("there is no Volume"),
		`{"items": [{"metadata": {"name": "c"}}, {"metadata": {"name": "b"}, "ok": false}, ` + good + `]}`: fail(
			"the expression is false for Volume b (the first of 2 that do not pass)"),
	} {
		assert.Equal(t, want, askVolumes(t, `object.kind == "Volume" && object.ok`, respond(200, body)), body)
	}
	assert.Equal(t, fail("the API server did not list its objects: it answered HTTP 500 Internal Server Error"), askVolumes(t, "true", respond(500, "request 4711")))
}

func TestAnObjectsGateReadsEveryPageUpToItsLimits(t *testing.T) {
	tooMany := fail("the objects of kind Volume are past the limit of 10,000; narrow the gate with namespace or selector")
	for _, c := range []struct {
		total, requests int
		// counts is whether the server says how many objects remain. With a selector it does not.
		counts     bool
		expression string
		want       answer
	}{
		{10_000, 20, true, "", pass("the expression is true for every Volume")},
		{10_000, 20, true, "object.number < 9999", fail("the expression is false for Volume 9999")},
		{10_001, 1, true, "", tooMany},
		{1_000_000, 21, false, "", tooMany},
		{10_000, 1, true, "lists.range(100000).size() > 0", fail("the expression is past the cost limit of 10,000,000 for all objects together; simplify it, or narrow the gate")},
	} {
		var requests atomic.Int32
		got := askVolumes(t, cmp.Or(c.expression, "true"), func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			from, _ := strconv.Atoi(r.FormValue("continue"))
			limit, _ := strconv.Atoi(r.FormValue("limit"))
			to := min(from+limit, c.total)
			var items []string
			for i := from; i < to; i++ {
				items = append(items, fmt.Sprintf(`{"metadata": {"name": "%d"}, "number": %[1]d}`, i))
			}
			var meta string
			if to < c.total {
				meta = fmt.Sprintf(`"continue": "%d"`, to)
				if c.counts {
					meta += fmt.Sprintf(`, "remainingItemCount": %d`, c.total-to)
				}
			}
			_, _ = fmt.Fprintf(w, `{"items": [%s], "metadata": {%s}}`, strings.Join(items, ","), meta)
		})
		assert.Equal(t, c.want, got)
		assert.EqualValues(t, c.requests, requests.Load(), c.want.message)
	}
}
