package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/witness"
)

// longLag allows for a controller that dies, or is held up, between a decision and its request.
var longLag = witness.Options{Lag: 15 * time.Second}

// useProxy sends the controller's requests through a new proxy, from its next start.
func (c *cluster) useProxy() *lab.Proxy {
	c.t.Helper()
	proxy, err := c.StartProxy(1)
	c.must(err)
	c.rollbook.kubeconfig = proxy.Kubeconfig(lab.Rollbook)
	return proxy
}

// waitViewLost waits until the newest event about the view of a kind says that it is lost.
func (c *cluster) waitViewLost(kind string) {
	c.t.Helper()
	c.eventually(func(context.Context) error {
		var last string
		for _, e := range c.journalEvents("fact.view") {
			if state, found := strings.CutPrefix(e.summary, "the view of "+kind+" is "); found {
				last = state
			}
		}
		if !strings.HasPrefix(last, "lost") {
			return fmt.Errorf("the view of %s is %s", kind, last)
		}
		return nil
	})
}

// blockFirstRequest keeps the first matching request inside the proxy. arrived returns
// once it is there, and land lets it through and returns once it is answered.
func (c *cluster) blockFirstRequest(proxy *lab.Proxy, match func(lab.Call) bool) (waitArrived, deliver func()) {
	var held atomic.Bool
	gate := make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	c.t.Cleanup(open)
	proxy.Set(lab.Faults{Before: func(call lab.Call) lab.Fault {
		if match(call) && held.CompareAndSwap(false, true) {
			<-gate
		}
		return lab.Pass
	}})
	waitArrived = func() {
		c.t.Helper()
		c.eventually(func(context.Context) error {
			if !held.Load() {
				return errors.New("the request has not been sent")
			}
			return nil
		})
	}
	return waitArrived, func() {
		c.t.Helper()
		open()
		c.must(proxy.WaitIdle(c.ctx))
	}
}
