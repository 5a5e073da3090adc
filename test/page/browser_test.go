// Package page tests rollbook's web page in headless Chromium.
//
// The tests follow these rules:
//
//   - A test uses only the keyboard and mouse, and waits for what a user would see.
//   - A test of how long something takes moves the page's clock itself.
//   - A JavaScript exception, or a violation of the content security policy, fails the test.
//   - If ROLLBOOK_SCREENSHOTS names a folder, light and dark screenshots are saved there.
package page

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	ctx, closeTab := chromedp.NewContext(startChromium(t))
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for m, err := range messages {
			if err != nil {
				return
			}
			// Ignore network errors: the browser logs every response that is not 2xx, and some tests expect those.
			if m.IsException() || m.Type == chromedp.ConsoleError && m.Source != "network" {
				t.Errorf("%s:%d: %s", m.URL, m.Line+1, m.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-read
	})
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1360, 900)))
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, lab.DefaultTimeout)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

func (b *browser) open(url string)       { b.do(chromedp.Navigate(url)) }
func (b *browser) press(keys string)     { b.do(chromedp.KeyEvent(keys)) }
func (b *browser) click(selector string) { b.do(chromedp.Click(chromedp.CSS(selector))) }
func (b *browser) focus(selector string) { b.do(chromedp.Focus(chromedp.CSS(selector))) }

// enter replaces the text of an input field, and presses Enter.
func (b *browser) enter(selector, text string) {
	b.focus(selector)
	evaluate[chromedp.Void](b, "document.activeElement.select()")
	b.press(text + "\r")
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	require.NoError(b.t, err, expression)
	return value
}

// waitMatch waits until the value of a JavaScript expression matches the pattern.
func (b *browser) waitMatch(expression, pattern string) {
	b.t.Helper()
	want := regexp.MustCompile(pattern)
	require.NoError(b.t, lab.Wait(b.ctx, func(context.Context) error {
		if got := evaluate[string](b, "String("+expression+")"); !want.MatchString(got) {
			return fmt.Errorf("%s is %q, want %s", expression, got, want)
		}
		return nil
	}))
}

// waitText waits until the visible text of the selected elements matches the pattern. Whitespace is
// collapsed to single spaces.
func (b *browser) waitText(selector, pattern string) {
	b.t.Helper()
	b.waitMatch(fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join(' ').replace(/\s+/g, ' ')`, selector), pattern)
}

func (b *browser) waitCount(selector string, want int) {
	b.t.Helper()
	b.waitMatch(fmt.Sprintf("document.querySelectorAll(%q).length", selector), fmt.Sprintf("^%d$", want))
}

// waitInView waits until all of each selector's first element is in the window, with nothing on top of its middle.
// When the header grows, what sticks below it moves only in the next frame.
func (b *browser) waitInView(selectors ...string) {
	b.t.Helper()
	for _, selector := range selectors {
		b.waitMatch(fmt.Sprintf(`(e => {
			const box = e.getBoundingClientRect();
			return box.top >= 0 && box.left >= 0 && box.bottom <= innerHeight && box.right <= innerWidth &&
				e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
		})(document.querySelector(%q))`, selector), "^true$")
	}
}

// back is the browser's Back button. The page stays loaded, so there is no navigation to wait for.
func (b *browser) back() { evaluate[chromedp.Void](b, "history.back()") }

// checkAppearance checks that the page does not scroll sideways and supports the light and dark colour schemes. It
// saves screenshots if ROLLBOOK_SCREENSHOTS is set.
func (b *browser) checkAppearance(name string) {
	b.t.Helper()
	assert.True(b.t, evaluate[bool](b, "document.documentElement.scrollWidth <= document.documentElement.clientWidth"), "%s scrolls sideways", name)
	for _, scheme := range []struct{ name, background string }{{"dark", `rgb\(16,`}, {"light", `rgb\(244,`}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme.name}},
		})
		require.NoError(b.t, err)
		b.waitMatch("getComputedStyle(document.documentElement).backgroundColor", scheme.background)
		if folder := os.Getenv("ROLLBOOK_SCREENSHOTS"); folder != "" {
			evaluate[chromedp.Void](b, "scrollTo(0, 0)")
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			require.NoError(b.t, err)
			require.NoError(b.t, os.WriteFile(filepath.Join(folder, name+"-"+scheme.name+".png"), picture, 0o600))
		}
	}
}
