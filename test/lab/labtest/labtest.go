package labtest

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/rollbook/rollbook/test/lab"
)

var (
	// start is set by Main. A lab must not start without Main, because Main is what stops it.
	start   func(kubernetes string) (*lab.Lab, error)
	running atomic.Pointer[lab.Lab]
	// shared is the result of the last start. inUse guards it.
	shared struct {
		kubernetes string
		lab        *lab.Lab
		err        error
	}
	// inUse is locked for the whole of a test, so that parallel tests take turns.
	inUse sync.Mutex
)

// Main runs the tests, stops the lab and exits. The lab starts when a test first
// asks for it; the manifests, such as a folder of CRDs, are applied then.
func Main(m *testing.M, manifests ...string) {
	MainWith(m, lab.Options{}, func(ctx context.Context, l *lab.Lab) error { return l.ApplyFiles(ctx, manifests...) })
}

// MainWith is like [Main], and calls prepare once the lab has started. m is a [testing.M], or a wrapper of one.
func MainWith(m interface{ Run() int }, options lab.Options, prepare func(context.Context, *lab.Lab) error) {
	start = func(kubernetes string) (*lab.Lab, error) {
		if other := running.Swap(nil); other != nil {
			if err := other.Stop(); err != nil {
				return nil, err
			}
		}
		options.Kubernetes = kubernetes
		l, err := lab.Start(context.Background(), options)
		if err != nil {
			return nil, err
		}
		running.Store(l)
		return l, prepare(context.Background(), l)
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-interrupted
		exit(1)
	}()
	exit(m.Run())
}

func exit(code int) {
	if l := running.Load(); l != nil {
		if err := l.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "lab:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// New returns the shared lab, empty, and resets it when the test ends. A test
// that failed shows the logs of its child processes. Under -short, New skips the
// test. A test and its subtests must not both call it.
func New(t testing.TB) *lab.Lab {
	t.Helper()
	return NewOn(t, lab.DefaultKubernetes())
}

// NewOn is like [New], on a release of Kubernetes such as v1.31.4. A shared lab of
// another release is replaced, so keep the tests of one release together.
func NewOn(t testing.TB, kubernetes string) *lab.Lab {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the lab")
	}
	if start == nil {
		t.Fatal("call labtest.Main from TestMain")
	}
	inUse.Lock()
	t.Cleanup(inUse.Unlock)
	if shared.kubernetes != kubernetes {
		shared.kubernetes = kubernetes
		shared.lab, shared.err = start(kubernetes)
	}
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	l := shared.lab
	t.Cleanup(func() {
		if t.Failed() {
			for _, child := range l.Children() {
				t.Logf("log of process %d:\n%s", child.PID(), child.Log())
			}
		}
		if err := l.Reset(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return l
}
