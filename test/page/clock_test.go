package page

import (
	"fmt"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// manualClock replaces the page's timers with ones that only advanceClock moves.
const manualClock = `{
	const realTimeout = setTimeout;
	const timers = new Map();
	let now = 0, lastID = 0;
	performance.now = () => now;
	window.clearTimeout = (id) => void timers.delete(id);
	window.setTimeout = (run, delay) => {
		timers.set(++lastID, { run, due: now + delay });
		return lastID;
	};
	window.advanceClock = async (by) => {
		for (const until = now + by; ; ) {
			// What the last timer has woken up may set another.
			await new Promise((resolve) => realTimeout(resolve));
			const [id, next] = [...timers].sort(([, a], [, b]) => a.due - b.due)[0] ?? [];
			now = Math.min(next?.due ?? until, until);
			if (!next || next.due > until) return;
			timers.delete(id);
			next.run();
		}
	};
}`

// pollPause is the longest that the page waits between two loads of the present.
const pollPause = 3 * time.Second

// stopClock makes time stand still for the pages that are opened from now on, so that the machine's load does not matter.
func (b *browser) stopClock() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: manualClock})
	require.NoError(b.t, err)
}

// advanceClock runs the page's timers that are due within this time. It does not wait for the requests that they send.
func (b *browser) advanceClock(by time.Duration) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("advanceClock(%d)", by.Milliseconds()), chromedp.EvalAwaitPromise))
}
