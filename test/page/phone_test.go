package page

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestOnAPhoneWhatIsBlockedComesFirst(t *testing.T) {
	const other = "network-operator-ofed-driver"
	startAgo(t, 2*time.Minute)
	fixture := querytest.New(t)
	var nodes []string
	for i := range 8 {
		nodes = append(nodes, fmt.Sprintf("ip-10-142-187-20%d.eu-central-1.compute.internal", i))
	}
	fixture.Queue(nodes...)
	for _, node := range nodes[:4] {
		fixture.Upgrade(node, 12)
	}
	web := event.Ref{Namespace: "shop", Name: "web-75fc49d79-krvxg"}
	blocked := querytest.Progress(rollout, nodes[4], event.Draining, event.Reason{Code: event.DisruptionBudget, Object: web, Via: "web"})
	blocked.Since = fixture.View().Time + 1000
	fixture.Append(blocked, querytest.RolloutStatus(rollout, event.Progressing, event.Reason{Code: event.MaxParallel, Count: 1}),
		querytest.Rollout(other), querytest.RolloutStatus(other, event.Complete, event.UpToDate.Reason()))
	b := newBrowser(t)
	// This is what a browser's own bars leave of a screen of 390 by 844.
	b.do(chromedp.EmulateViewport(390, 664))
	b.open(serve(t, fixture))
	b.waitCount("button.row", 5)

	b.waitInView("nav :first-child", "nav > :last-child", "#message .cause", "#attention b")
	b.waitText("#attention", "^Blocked "+nodes[4])
	assert.Empty(t, evaluate[[]string](b, `[...document.querySelectorAll('nav button, nav span, .cells > *, .cells b, .row b, table, #moment')]
		.filter(e => e.scrollWidth > e.clientWidth || e.getBoundingClientRect().right > (e.closest('.panel') ?? document.body).getBoundingClientRect().right)
		.map(e => e.outerHTML)`), "these are cut off")
	assert.Empty(t, evaluate[[]string](b, `['.axis span', '.ends span'].flatMap(labels => [...document.querySelectorAll(labels)]
		.filter((e, i, all) => e.getBoundingClientRect().right > all[i + 1]?.getBoundingClientRect().left)).map(e => e.innerText)`), "these overlap the next")
	b.waitText(".axis", `\d\d:\d\d:\d\d`)
	b.checkAppearance("phone")

	b.click("#attention button")
	b.waitText("#why .blockers", "shop/web")
	b.waitInView("#why h2")
	b.checkAppearance("phone-why")
}
