package page

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/test/lab"
)

func TestARunWhoseEventsAreGoneStillShowsItsImpact(t *testing.T) {
	j, err := journal.OpenReadOnly("../../internal/summary/testdata/format1")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, j.Close()) })
	server := httptest.NewServer(api.NewHandler(nil, j))
	t.Cleanup(server.Close)
	b := newBrowser(t)
	b.open(server.URL + "/#rollout=driver&run=2")
	b.waitText("#summary", "^driver Complete .*Retention has dropped its events")
	b.waitText("#impact", `^Impact of run 2 Evictions [1-9].* From the summary`)
	b.waitText("#mode", "^Past$")
	b.waitText("#fleet, #attention, button.row", "^$")
	b.checkAppearance("dropped")
	b.click("#latest")
	b.waitRun(3)
	b.waitText("#impact-title", "^Impact of run 3")
}

func TestALongImpactIsCutShortAndNotAskedForAtEachRedraw(t *testing.T) {
	const markup = `<b id=injected>`
	startAgo(t, time.Minute)
	fixture := querytest.New(t)
	fixture.MidRun()
	impact := client.Impact{
		Open: true, NodeSeconds: 90_000, DeviceSeconds: map[string]float64{"nvidia.com/gpu": 720_000}, Missing: []string{markup},
		Blockers: []client.BlockerImpact{{Kind: "Job", Namespace: "ml", Name: "llm-pretraining-with-a-very-long-name-0123456789", NodeSeconds: 7200}},
	}
	for i := range 20 {
		impact.Workloads = append(impact.Workloads, client.WorkloadImpact{
			Kind: "StatefulSet", Namespace: "observability", Name: fmt.Sprint("prometheus-kube-prometheus-stack-", i), Evictions: 60, SecondsShort: 90, FewestReady: 2,
		})
	}
	var asked atomic.Int32
	routes := api.NewHandler(fixture.View, fixture.Journal)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/impact") {
			routes.ServeHTTP(w, r)
			return
		}
		asked.Add(1)
		assert.NoError(t, json.NewEncoder(w).Encode(impact))
	}))
	t.Cleanup(server.Close)
	b := newBrowser(t)
	b.do(chromedp.EmulateViewport(390, 664))
	b.stopClock()
	b.open(server.URL)
	b.waitText("#impact", `Evictions 1,200 Node-hours 25 GPU-hours \(nvidia.com/gpu\) 200 .*-7 60 1m 30s 2 and 12 more .* Job ml/llm.* 2h `+regexp.QuoteMeta(markup))
	b.checkAppearance("impact-phone")
	b.click("#impact-all")
	b.waitCount("#impact tbody tr", 21)

	for i, node := range []string{"n3", "n4", "n5"} {
		fixture.Append(querytest.Progress(rollout, node, event.Current, event.Reason{}))
		b.advanceClock(pollPause)
		b.waitText("#summary", fmt.Sprintf("Current %d of 5", i+2))
	}
	assert.EqualValues(t, 1, asked.Load())

	t.Log("After ten seconds it is asked for again, since the run is open.")
	b.advanceClock(pollPause)
	require.NoError(t, lab.Wait(t.Context(), func(context.Context) error {
		if n := asked.Load(); n != 2 {
			return fmt.Errorf("the page has asked %d times", n)
		}
		return nil
	}))
}
