package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
)

func TestSIGTERMReleasesTheLeaseAndLeavesTheNodesAsTheyAre(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	release := c.blockDrain("node-01")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Draining", "")
	require.NotEmpty(t, *c.lease().Spec.HolderIdentity)

	logged := len(c.rollbook.Log())
	c.rollbook.stop()
	assert.Empty(t, *c.lease().Spec.HolderIdentity)
	assert.NotRegexp(t, "(?m)WARN|ERROR|^[EW][0-9]{4}", c.rollbook.Log()[logged:])
	stopped := c.verifyJournal("--journal", c.rollbook.journal)
	assert.Equal(t, leaseHead{stopped.ID, stopped.Last, stopped.Head}, c.headOnLease())
	assert.Contains(t, c.rollbook.Log(), stopped.Head)
	assert.True(t, c.node("node-01").Spec.Unschedulable)

	release()
	c.rollbook.start()
	r.waitUpgraded("node-01")
	assert.Len(t, c.journalEvents("fact.stopped"), 1)
	assert.Empty(t, c.journalEvents("fact.journal-gap"))
}

func TestASecondInstanceWritesNothingUntilItGetsTheLease(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Verifying", "")

	holder := *c.lease().Spec.HolderIdentity
	second := c.newController()
	proxy, err := c.StartProxy(1)
	c.must(err)
	proxy.Set(lab.Faults{Before: func(call lab.Call) lab.Fault {
		assert.False(t, writesObject(call), "the second instance sent %+v", call)
		return lab.Pass
	}})
	second.kubeconfig = proxy.Kubeconfig(lab.Rollbook)
	second.startNoWait()
	c.waitLogged(second.Process, waitingForLease)
	assert.Contains(t, second.Log(), holder)
	assert.ErrorContains(t, second.ready(c.ctx), holder)

	c.makeDriverReady("node-01", stuckImage)
	r.waitNode("node-02", "Verifying", "")
	proxy.Set(lab.Faults{})
	c.rollbook.stop()
	c.rollbook = second
	second.waitReady()

	c.makeDriverReady("node-02", stuckImage)
	r.waitUpgraded("node-01", "node-02")
}
