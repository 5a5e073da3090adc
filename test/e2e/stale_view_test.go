package e2e

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

// breakWatch keeps rollbook from watching or listing one resource until repair is called. All other requests work.
func (c *cluster) breakWatch(proxy *lab.Proxy, resource, kind string) (repair func()) {
	c.t.Helper()
	gate := make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	c.t.Cleanup(open)
	proxy.Set(lab.Faults{Before: func(call lab.Call) lab.Fault {
		if call.Resource == resource && call.Verb == "list" {
			<-gate
		} else if call.Resource == resource {
			return lab.Expire
		}
		return lab.Pass
	}})
	proxy.CutWatches()
	c.waitViewLost(kind)
	return func() {
		proxy.Set(lab.Faults{})
		open()
	}
}

// freeze stops the controller with SIGSTOP, and lets it go on after at least that long.
func (r *controller) freeze(length time.Duration) {
	r.c.t.Helper()
	r.c.must(r.Signal(syscall.SIGSTOP))
	// The length is the fault itself, so there is no condition to wait for.
	<-time.After(length)
	r.c.must(r.Signal(syscall.SIGCONT))
}

func TestNoEvictionIsRetriedWhileAWatchIsDown(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addPodWithBlockingPDB("web", "node-01")
	c.setDriverImage("driver:v2")
	proxy := c.useProxy()
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Draining", "DisruptionBudget")

	repair := c.breakWatch(proxy, "controllerrevisions", "controllerrevisions.apps")
	c.applyDriverRollout("paused: true")
	c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: "web", MinAvailable: "0"}))
	// A refused eviction is first retried after 5 s, and the Lease is renewed every 2 s.
	for range 4 {
		c.waitLeaseRenewal()
	}
	repair()
	r.waitNode("node-01", "Draining", "Paused")
	assert.Empty(t, c.evictedPods())

	c.applyDriverRollout("")
	r.waitUpgraded("node-01")
}

func TestAFreezeDoesNotCountTowardsASoak(t *testing.T) {
	// The freeze is too short to cost the Lease. The audit at the end of each test checks the length of the soak.
	const soak, frozen = 6 * time.Second, 7 * time.Second
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("waves: [{name: canary, size: 1, soak: " + soak.String() + "}]")
	r.waitPhase("Waiting", "Soaking")

	c.rollbook.freeze(frozen)

	r.waitUpgraded("node-01", "node-02")
	assert.NotEmpty(t, c.journalEvents("fact.frozen"))
}

func TestAGateWhoseRolloutCannotBeReadSaysSo(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	proxy := c.useProxy()
	c.rollbook.start()
	gates := "gates: [{name: check, http: {url: '" + c.serveGate(respondWith(200, "")).URL + "'}}], "
	r := c.applyDriverRollout(gates + "paused: true")
	// Adding the finalizer takes the same read.
	c.eventually(func(ctx context.Context) error {
		if object, err := r.object(ctx); err != nil || len(object.Finalizers) == 0 {
			return errors.Join(errors.New("the rollout has no finalizer"), err)
		}
		return nil
	})

	proxy.Set(lab.Faults{DropReply: 1, Only: func(call lab.Call) bool { return call.Verb == "get" && call.Resource == "noderollouts" }})
	c.applyDriverRollout(gates)
	assert.Contains(t, r.waitNode("node-01", "Pending", "GateClosed").Message, "rollbook could not read the rollout from the API server")

	proxy.Set(lab.Faults{})
	r.waitUpgraded("node-01")
}
