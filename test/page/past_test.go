package page

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

const rollbackReason = `v2 crashes <b id=injected>`

// haltedRun has two runs. In the first, n1 is upgraded and n2 fails at second 10. Someone rolls back, and the second repairs n2.
func haltedRun(t *testing.T) *querytest.Fixture {
	startAgo(t, time.Minute)
	fixture := querytest.New(t)
	fixture.Queue("n1", "n2", "n3")
	fixture.Upgrade("n1", 2)
	fixture.Halt("n2")
	fixture.Append(&event.Control{
		Rollout: rollout, UID: querytest.UID(rollout), Run: 1, At: fixture.View().Time + 1000,
		Request: event.ControlRequest{Verb: event.Rollback, ClaimedBy: "on-call", Reason: rollbackReason},
	})
	fixture.Supersede("n2")
	return fixture
}

// waitRun waits until each part of the page that names a run names this one.
func (b *browser) waitRun(number int) {
	b.t.Helper()
	b.waitText("#summary dl", fmt.Sprintf("Run %d ·", number))
	b.waitText("#timeline-title", fmt.Sprintf("^Timeline of run %d$", number))
	b.waitMatch("document.getElementById('span').value", fmt.Sprintf("^%d$", number))
}

func TestASupersededRunIsShownWithItsFailureAndItsHalt(t *testing.T) {
	url, b := serve(t, haltedRun(t)), newBrowser(t)
	b.open(url)
	b.waitRun(2)
	b.waitText("#summary", "Last asked rollback: "+regexp.QuoteMeta(rollbackReason))
	b.focus("#span")
	b.press(kb.ArrowDown)
	b.waitRun(1)
	b.waitText("#summary .badge", "^Halted$")
	b.waitMatch("document.querySelector('#span :checked').text", "^Run 1 · Superseded · halted$")
	b.waitText("#message .cause", "CrashLoopBackOff")
	b.waitText("#message .remedy .command", "^rollbook ")
	b.waitText("#chain li:last-child", "CrashLoopBackOff")
	b.waitText("#run", "^In run 1 n2 failed .*CrashLoopBackOff.* Halted .*maxFailed.* rollback .*"+regexp.QuoteMeta(rollbackReason)+".* Superseded")
	b.waitText(".row.own", " Halted$")
	b.waitCount("#injected", 0)
	assert.NotContains(t, evaluate[string](b, "document.body.innerText"), "kube-controller-manager")
	b.checkAppearance("superseded")

	t.Log("The slider ends there too.")
	b.focus("#slider")
	b.press(kb.Home)
	b.waitText("#summary .badge", "^Progressing$")
	b.press(kb.End)
	b.waitText("#summary .badge", "^Halted$")

	t.Log("So does the address that replay --serve prints for the run.")
	b.click("#latest")
	b.waitRun(2)
	b.open(url + "/#rollout=gpu-driver&run=1")
	b.waitRun(1)
	b.waitText("#summary .badge", "^Halted$")
}

func TestALineOfHistoryShowsItsOwnRun(t *testing.T) {
	url, b := serve(t, haltedRun(t)), newBrowser(t)
	b.open(url + "/#node=n2&run=2&at=" + second(20).Format(time.RFC3339))
	b.waitRun(2)
	b.click(`#why .steps button:has([data-phase="Verifying"])`)
	b.waitText("#why .badge", "^Verifying$")
	b.waitRun(1)
	b.back()
	b.waitText("#why .steps", "^Run 2 .* Draining .* Run 1 .* Failed ")
}

func TestEnterInTheUnchangedTimeBoxKeepsTheMoment(t *testing.T) {
	url, b := serve(t, haltedRun(t)), newBrowser(t)
	for mode, address := range map[string]string{"Past": "/#at=" + second(9).Add(750*time.Millisecond).Format(time.RFC3339Nano), "Live": "/#"} {
		b.open(url + address)
		b.waitText("#mode", "^"+mode+"$")
		b.waitMatch("location.hash", "rollout=")
		before := evaluate[string](b, "new URLSearchParams(location.hash.slice(1)).get('at') ?? ''")
		b.focus("#moment")
		b.press(kb.Enter)
		// Once a node is explained, the page has loaded again.
		b.click(`.cells [data-node="n3"]`)
		b.waitText("#why .badge", "^Pending$")
		b.waitText("#mode", "^"+mode+"$")
		assert.Equal(t, before, evaluate[string](b, "new URLSearchParams(location.hash.slice(1)).get('at') ?? ''"))
	}
}

func TestBackGoesToThePreviousView(t *testing.T) {
	url, b := serve(t, haltedRun(t)), newBrowser(t)
	b.open(url)
	b.click(`.cells [data-node="n2"]`)
	b.waitText("#why .badge", "^Draining$")
	b.enter("#moment", stamp(second(10)))
	b.waitText("#why .badge", "^Failed$")
	b.enter("#moment", "2020-01-01")
	b.waitText("#error", "outside the journal")
	b.focus("#slider")
	b.press(kb.PageDown + kb.PageDown + kb.Home)
	b.waitText("#why .badge", "^Pending$")

	t.Log("All those moves of the slider are one step, and the time that was refused is none.")
	b.back()
	b.waitText("#why .badge", "^Failed$")
	b.back()
	b.waitText("#why .badge", "^Draining$")
	b.waitText("#mode", "^Live$")
	b.back()
	b.waitText("#why", "^$")
	b.waitRun(2)
}

func TestTheRunsOfADeletedRolloutCanBeReached(t *testing.T) {
	fixture := haltedRun(t)
	fixture.Append(querytest.Rollout("kernel"), querytest.RolloutStatus("kernel", event.Complete, event.UpToDate.Reason()))
	fixture.Delete()
	b := newBrowser(t)
	b.open(serve(t, fixture))
	b.waitText("nav", "^kernel Complete gpu-driver Deleted$")
	b.click(`nav [data-rollout="gpu-driver"]`)
	b.waitText("#summary", "The rollout has been deleted")
	b.waitRun(2)
	b.waitText("button.row", "^n2 ")
	b.checkAppearance("deleted")
	b.click("#summary [data-run]")
	b.waitText(`.cells [data-node="n2"]`, "Draining")
	b.focus("#span")
	b.press(kb.ArrowDown)
	b.waitRun(1)
	b.waitText("#summary .badge", "^Halted$")
}
