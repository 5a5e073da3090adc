//go:build nodes

package nodes_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"testing"

	"github.com/rollbook/rollbook/test/nodes"
	"github.com/rollbook/rollbook/test/nodes/machine"
)

func init() { machine.Init() }

// sharedLab holds each test's cluster.
var sharedLab *nodes.Lab

func TestMain(m *testing.M) {
	flag.Parse()
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	var err error
	if sharedLab, err = nodes.Start(ctx, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
	var once sync.Once
	exit := func(code int) {
		once.Do(func() {
			if err := sharedLab.Stop(); err != nil {
				fmt.Fprintln(os.Stderr, "lab:", err)
				code = 1
			}
			os.Exit(code)
		})
	}
	context.AfterFunc(ctx, func() { exit(1) })
	exit(m.Run())
}
