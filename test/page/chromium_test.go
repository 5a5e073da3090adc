package page

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

func TestMain(m *testing.M) {
	labtest.MainWith(suite{m}, lab.Options{BuildFirst: true}, func(ctx context.Context, l *lab.Lab) error {
		return l.ApplyFiles(ctx, "../../deploy/crd")
	})
}

// The tests share one Chromium, because starting it takes longer than most of them do. Each has its own tab.
var (
	chromium     context.Context
	stopChromium = func() {}
)

// suite stops Chromium after the last test.
type suite struct{ *testing.M }

func (s suite) Run() int {
	code := s.M.Run()
	stopChromium()
	return code
}

// startChromium starts the shared Chromium, unless an earlier test has.
func startChromium(t *testing.T) context.Context {
	if testing.Short() {
		t.Skip("needs Chromium")
	}
	if chromium != nil {
		return chromium
	}
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})
	if path, err := exec.LookPath(cmp.Or(os.Getenv("ROLLBOOK_CHROMIUM"), "chromium")); err == nil {
		options = append(options, chromedp.ExecPath(path))
	} else if os.Getenv("CI") == "" {
		t.Skip("chromium is not on PATH")
	}
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeFirstTab := chromedp.NewContext(allocator)
	stopChromium = func() {
		closeFirstTab()
		stop()
	}
	require.NoError(t, chromedp.Do(ctx), "install Chromium, or name it in ROLLBOOK_CHROMIUM")
	chromium = ctx
	return chromium
}
