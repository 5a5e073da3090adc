package e2e

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
)

func TestAWriteWhoseReplyIsLostIsRecognisedAndNotRepeated(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.must(c.AddStatefulSet(c.ctx, lab.Workload{Namespace: apps, Name: "db"}))
	c.must(c.WaitReady(c.ctx, apps, "db", 1))
	db := c.onlyPod("db")
	c.setDriverImage("driver:v2")
	proxy := c.useProxy()
	proxy.Set(lab.Faults{DropReply: 1, Only: changesNodeOrPod})
	c.rollbook.start()

	c.applyDriverRollout("").waitUpgraded("node-01")
	assert.Len(t, c.requests(func(r lab.Request) bool { return r.Evicts() && r.PreconditionUID == db.UID }), 1)
	assert.Len(t, c.requests(lab.Request.DeletesPod), 1)
	assert.Len(t, c.requests(func(r lab.Request) bool { return patchesNode(r.Call) && r.Accepted() }), 3, "the claim, the mark and the release")
}

func TestADelayedClaimCountsTowardsMaxParallel(t *testing.T) {
	c := newClusterWithWitness(t, longLag)
	c.addDriver(2)
	c.setDriverImage("driver:v2")
	proxy := c.useProxy()
	waitArrived, deliver := c.blockFirstRequest(proxy, func(call lab.Call) bool { return patchesNode(call) && call.Name == "node-01" })
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 2")
	waitArrived()

	c.barrier()
	assert.Equal(t, "Cordoning", r.node("node-01").Phase)
	assert.Equal(t, "MaxParallel", r.waitPhase("Progressing", "").Reason)
	deliver()
	r.waitUpgraded("node-01", "node-02")
	assert.Equal(t, 1, c.witnessReport().Peak[driver])
}

func TestADelayedClaimFromAKilledProcessIsRejectedAfterAPause(t *testing.T) {
	c := newClusterWithWitness(t, longLag)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	proxy := c.useProxy()
	waitArrived, deliver := c.blockFirstRequest(proxy, patchesNode)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	waitArrived()

	c.rollbook.Kill()
	c.applyDriverRollout("paused: true")
	c.rollbook.start()
	r.waitNode("node-01", "Pending", "")
	deliver()

	assert.False(t, c.node("node-01").Spec.Unschedulable)
	assert.NotEmpty(t, c.nodeAndPodWrites().Where(func(r lab.Request) bool { return r.Code == 409 }), "the late claim is refused")
	c.applyDriverRollout("")
	r.waitUpgraded("node-01")
}

func TestADelayedDeletionDoesNotDeleteTheNewPod(t *testing.T) {
	c := newClusterWithWitness(t, longLag)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	proxy := c.useProxy()
	waitArrived, deliver := c.blockFirstRequest(proxy, lab.Call.DeletesPod)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	waitArrived()

	c.rollbook.restart()
	r.waitUpgraded("node-01")
	successor := c.driverPod("node-01")
	deliver()

	c.assertUntouched(*successor)
	assert.Len(t, c.requests(lab.Request.DeletesPod), 2)
	assert.GreaterOrEqual(t, len(c.journalEvents("command.confirm")), 2, "the drain is confirmed again before the second deletion")
}

func TestADelayedEvictionDoesNotEvictANewPodOfTheSameName(t *testing.T) {
	c := newClusterWithWitness(t, longLag)
	c.addDriver(1)
	c.must(c.AddStatefulSet(c.ctx, lab.Workload{Namespace: apps, Name: "db"}))
	c.must(c.WaitReady(c.ctx, apps, "db", 1))
	c.setDriverImage("driver:v2")
	proxy := c.useProxy()
	waitArrived, deliver := c.blockFirstRequest(proxy, lab.Call.Evicts)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	waitArrived()

	c.rollbook.restart()
	r.waitUpgraded("node-01")
	c.must(c.WaitReady(c.ctx, apps, "db", 1))
	successor := c.onlyPod("db")
	deliver()

	c.assertUntouched(successor)
}

func TestThrottledWritesAreSentAgain(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	c.setDriverImage("driver:v2")
	proxy := c.useProxy()
	var writes atomic.Int32
	proxy.Set(lab.Faults{Before: func(call lab.Call) lab.Fault {
		if changesNodeOrPod(call) && writes.Add(1)%2 == 1 {
			return lab.Throttle
		}
		return lab.Pass
	}})
	c.rollbook.start()

	c.applyDriverRollout("").waitUpgraded("node-01")
	assert.GreaterOrEqual(t, proxy.Injected(lab.Throttle), writesPerNode)
}

func TestAfterAnExpiredWatchOnlyTheDifferenceIsJournalled(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(3, lab.Node{})...))
	proxy := c.useProxy()
	c.rollbook.start()
	before := len(c.journalEvents(""))

	// Block the list that follows the 410, so that the changes below reach rollbook through that list and
	// not through a watch.
	gate := make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	t.Cleanup(open)
	var expired atomic.Bool
	proxy.Set(lab.Faults{Before: func(call lab.Call) lab.Fault {
		switch {
		case call.Resource != "nodes":
		case call.Verb == "list":
			<-gate
		case call.Verb == "watch" && expired.CompareAndSwap(false, true):
			return lab.Expire
		}
		return lab.Pass
	}})
	proxy.CutWatches()
	c.eventually(func(ctx context.Context) error {
		if err := c.rollbook.ready(ctx); err == nil || !strings.Contains(err.Error(), "nodes") {
			return errors.Join(errors.New("the view of nodes is not lost"), err)
		}
		return nil
	})
	c.must(c.DeleteNode(c.ctx, "node-01"))
	c.setNodeLabel("node-02", "pool", "new")
	open()
	c.rollbook.waitReady()

	var facts []string
	for _, e := range c.journalEvents("")[before:] {
		if e.node != "" {
			facts = append(facts, e.kind+" "+e.node)
		}
	}
	assert.ElementsMatch(t, []string{"fact.node-gone node-01", "fact.node-seen node-02"}, facts)
}

func TestTheViewIsLostWhenConnectionsAreAcceptedAndThenClosed(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	proxy := c.useProxy()
	c.rollbook.start()

	reconnect := proxy.Disconnect()
	c.waitViewLost("nodes")
	c.waitViewLost("pods")
	c.setDriverImage("driver:v2")
	r := c.applyDriverRollout("")
	reconnect()
	r.waitUpgraded("node-01")
}

// An API server sends a long Retry-After while it fills its watch cache.
func TestTheViewIsLostWhenAWatchGetsALongRetryAfter(t *testing.T) {
	c := newCluster(t)
	proxy := c.useProxy()
	c.rollbook.start()

	proxy.Set(lab.Faults{Throttle: 1, RetryAfter: 30, Only: func(call lab.Call) bool { return call.Verb == "watch" }})
	proxy.CutWatches()
	c.waitViewLost("nodes")
}

func TestARolloutSurvivesAPIServerRestarts(t *testing.T) {
	c := newClusterWithWitness(t, longLag)
	r := c.addFleet(12)
	// Blocking one drain keeps the run going through both outages, however fast the other nodes finish.
	release := c.blockDrain("node-01")
	c.rollbook.start()

	c.waitStarts(4)
	c.StopAPIServer()
	c.waitViewLost("nodes")
	c.must(c.StartAPIServer(c.ctx))

	// A controller that restarts during an outage already has a journal for this cluster, so it
	// waits instead of exiting.
	c.waitStarts(8)
	c.StopAPIServer()
	c.rollbook.Kill()
	c.rollbook.startNoWait()
	c.waitLogged(c.rollbook.Process, "cannot reach the cluster; still trying")
	require.Error(t, c.rollbook.ready(c.ctx))
	c.rollbook.assertHealthy()
	assert.Equal(t, "Progressing", rolloutsIn(t, c.cli("status", "--server", c.rollbook.server, "-o", "json"))[0].Phase)
	c.must(c.StartAPIServer(c.ctx))
	c.rollbook.waitReady()
	release()

	r.assertFleetUpgraded(12)
	// An API server that is starting answers 403 until it has read its roles.
	for _, e := range c.journalEvents("decision.standing") {
		assert.NotContains(t, e.summary, "Stalled")
	}
	assert.Equal(t, 1, strings.Count(c.rollbook.Log(), "cannot reach the cluster"))
}
