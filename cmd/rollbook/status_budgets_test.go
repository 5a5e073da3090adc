package main

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestStatusWhyAndReplayShowBudgetsAndHolds(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Holds()
	before := strconv.FormatUint(fixture.View().Sequence, 10)
	fixture.Append(querytest.Freeze(querytest.Budget("all", 9), "year end")...)
	server := httptest.NewServer(api.NewHandler(fixture.View, fixture.Journal))
	t.Cleanup(server.Close)
	run := func(line string) string {
		got := invoke(t, append(strings.Fields(line), "--server", server.URL)...)
		require.Zero(t, got.code, got.stderr)
		return strings.Join(strings.Fields(got.stdout), " ")
	}
	status := run("status")
	assert.Contains(t, status, "[######============......] 1/4 Current, 2 Held, 1 Pending")
	assert.Regexp(t, `h1 Held \w+ OnHold`, status)
	assert.Regexp(t, `NodeBudgets NAME NODES UNAVAILABLE ALLOWED REASON MESSAGE all 4 3 0 Frozen .*year end.* fleet 4 3 0 UsedUp `, status)
	for _, line := range []string{"status hw", "status --at " + before} {
		assert.Contains(t, run(line), "MESSAGE fleet 4 3 0 UsedUp", line)
	}
	assert.Contains(t, run("status -o json"), `"nodeBudgets": [ { "name": "all", "reason": "Frozen"`)
	assert.Contains(t, run("why h2"), "Waits for NodeMaintenance ops/nic: for nic.example.com")
	assert.Contains(t, run("why h3"), "Note: The node counts as unavailable in NodeBudget all and fleet.")
	assert.Regexp(t, `0 of 3 nodes held and returned .* h1 .* H+ Held .* Held 2 `, run("replay"))
}

func TestStatusSaysThatBudgetsAreNotObeyed(t *testing.T) {
	fixture, url := serveMidRun(t)
	fixture.Append(&event.Started{Rules: event.CurrentRules}, &event.Lease{Held: true}, &event.View{Kind: event.NodeBudgets, Forbidden: true})
	for _, kind := range event.Kinds[:event.RequiredKinds] {
		fixture.Append(&event.View{Kind: kind, Synced: true})
	}
	got := invoke(t, "status", "--server", url)
	assert.Zero(t, got.code)
	assert.Contains(t, got.stderr, "NodeBudgets are not obeyed: rollbook lacks the permission to list and watch nodebudgets.rollbook.dev.")
}

func TestStatusReadsAServerThatHasNoRouteForBudgets(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	routes := api.NewHandler(fixture.View, fixture.Journal)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = strings.Replace(r.URL.Path, "nodebudgets", "unknown", 1)
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	got := invoke(t, "status", "--server", server.URL)
	assert.Zero(t, got.code, got.stderr)
	assert.Contains(t, got.stdout, "gpu-driver: Progressing")
}
