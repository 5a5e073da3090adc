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

// longLag makes the witness tolerate a long delay between a decision and its request. Use it in tests that kill
// the controller or delay its requests.
var longLag = witness.Options{Lag: 15 * time.Second}

// useProxy sends the controller's requests through a new proxy, from its next start.
func (c *cluster) useProxy() *lab.Proxy {
	c.t.Helper()
	proxy, err := c.StartProxy(1)
	c.must(err)
	c.rollbook.kubeconfig = proxy.Kubeconfig(lab.Rollbook)
	return proxy
}

// waitViewLost waits until the journal's latest fact.view event for the kind says that its informer has lost sync.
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

// blockFirstRequest blocks the first matching request in the proxy. waitArrived waits until that request has been
// sent. deliver forwards it, and waits for the API server's response.
func (c *cluster) blockFirstRequest(proxy *lab.Proxy, match func(lab.Call) bool) (waitArrived, deliver func()) {
	var blocked atomic.Bool
	gate := make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	c.t.Cleanup(open)
	proxy.Set(lab.Faults{Before: func(call lab.Call) lab.Fault {
		if match(call) && blocked.CompareAndSwap(false, true) {
			<-gate
		}
		return lab.Pass
	}})
	waitArrived = func() {
		c.t.Helper()
		c.eventually(func(context.Context) error {
			if !blocked.Load() {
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
