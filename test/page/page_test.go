package page

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestATokenIsAskedForAndKeptInMemory(t *testing.T) {
	fixture := querytest.New(t)
	fixture.MidRun()
	routes := api.NewHandler(fixture.View, fixture.Journal)
	var streaming atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/") && r.Header.Get("Authorization") != "Bearer sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			assert.NoError(t, json.NewEncoder(w).Encode(client.Problem{Detail: "that token is not known"}))
			return
		}
		if strings.HasSuffix(r.URL.Path, "/stream") {
			streaming.Store(true)
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b := newBrowser(t)
	b.open(server.URL)
	b.waitText("dialog", "needs a token")
	b.press("guess\r")
	b.waitText("dialog", "that token is not known")
	b.checkAppearance("token")
	b.press(" Bearer sesame \r")
	b.waitText("#summary", "Current 1 of 5")

	fixture.Append(querytest.Progress(rollout, "n5", event.Current, event.Reason{}))
	b.waitText("#summary", "Current 2 of 5")
	assert.True(t, streaming.Load(), "the stream was opened with the token")
	assert.NotContains(t, evaluate[string](b,
		"JSON.stringify([localStorage, sessionStorage, document.cookie, location.href, document.getElementById('token').value, document.body.outerHTML])"), "sesame")

	b.do(chromedp.Reload())
	b.waitText("dialog", "needs a token")
}

func TestMarkupIsEscapedAndEachPhaseHasItsOwnShape(t *testing.T) {
	const markup = `<img src=x><b id=injected>&amp;`
	fixture := querytest.New(t)
	fixture.MidRun()
	node, crash := querytest.Node("n1"), querytest.CrashLoop
	node.Labels, crash.Detail = event.Labels{{Key: corev1.LabelTopologyZone, Value: markup}}, markup
	fixture.Append(node, querytest.Progress(rollout, "n1", event.Failed, crash))
	url, b := serve(t, fixture), newBrowser(t)
	b.open(url + "/#node=n1")
	for _, selector := range []string{"#why .cause", "#attention", ".zone-name"} {
		b.waitText(selector, regexp.QuoteMeta(markup))
	}
	b.waitCount("#injected, main img", 0)

	shapes := evaluate[[]string](b, `[...document.querySelectorAll('#legend .glyph')].map(e => getComputedStyle(e))
		.map(s => [s.clipPath, s.borderRadius, s.backgroundColor === 'rgba(0, 0, 0, 0)'].join())`)
	slices.Sort(shapes)
	assert.Len(t, slices.Compact(shapes), len(query.NodePhases))

	b.open(url + "/#rollout=gpu-driver&node=n11")
	b.waitText("#why", `no node "n11"`)
	b.open(url + "/#rollout=gone")
	b.waitText("#summary", "no rollout of this name")
	b.click(`nav [data-rollout="gpu-driver"]`)
	b.waitText("#summary", "Current 0 of 5")

	b.press("/")
	b.waitMatch("document.activeElement.id", "^find$")
	b.enter("#find", "disruption")
	b.waitText(".cells b", "^n2$")
	b.waitText("#why .blockers", "shop/web-1")
	b.click("#why .steps button")
	b.waitText("#mode", "^Past$")
}
