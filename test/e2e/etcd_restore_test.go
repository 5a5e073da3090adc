package e2e

import (
	"context"
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

// etcdRestored is what the controller logs when it notices a restore.
const etcdRestored = "as after a restore of etcd; the cluster is taken as it is now"

// newClusterWithoutWitness is for tests that restore etcd, which a witness cannot follow.
func newClusterWithoutWitness(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{Lab: labtest.New(t), t: t, ctx: t.Context()}
	c.rollbook = c.newController()
	return c
}

// backUpEtcd takes a backup. It then writes to node-01 until the revision is further ahead than a restarted control plane gets by itself.
func (c *cluster) backUpEtcd() (restore func()) {
	c.t.Helper()
	backup := c.t.TempDir()
	c.must(c.BackUpEtcd(backup))
	for i := range 150 {
		c.annotate("node-01", "example.com/writes", strconv.Itoa(i))
	}
	return func() {
		c.t.Helper()
		c.must(c.RestoreEtcd(c.ctx, backup))
	}
}

func (c *cluster) waitEvictions(count int) {
	c.t.Helper()
	c.eventually(func(context.Context) error {
		if evicted := c.evictedPods(); len(evicted) < count {
			return fmt.Errorf("%v have been evicted, want %d evictions", evicted, count)
		}
		return nil
	})
}

func TestAfterARestoreOfEtcdTheUndoneWorkIsDoneAgain(t *testing.T) {
	c := newClusterWithoutWitness(t)
	c.addDriver(2)
	web := c.addBarePod(lab.Workload{Name: "web", Node: "node-02", StopDelay: forever})
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	const spec = "drain: {force: true}, maxParallel: 2, maxUnavailable: 2, "
	r := c.applyDriverRollout(spec + "paused: true")
	r.waitStatus("Paused")
	restore := c.backUpEtcd()
	c.applyDriverRollout(spec)
	r.waitNode("node-01", "Current", "")
	c.waitEvictions(1)

	// The rollout is paused again, node-01 has its old pod back, node-02 has lost its claim, and web is not terminating.
	restore()
	r.waitNode("node-01", "Pending", "")
	r.waitNode("node-02", "Pending", "")
	r.waitStatus("Paused")
	c.waitLogged(c.rollbook.Process, etcdRestored)

	c.applyDriverRollout(spec)
	c.waitEvictions(2)
	c.must(c.RemovePod(c.ctx, apps, web.Name))
	r.waitComplete()
	for _, node := range nodeNames(2) {
		c.waitDriverPod(node, "driver:v2")
		assert.False(t, c.node(node).Spec.Unschedulable)
	}
	assert.Less(t, len(c.requests(func(r lab.Request) bool { return r.Resource == "nodes" })), 100)
	assert.Contains(t, c.mustRun("audit", "--server", c.rollbook.server).Stdout, "EtcdRestored")
	assert.Len(t, c.journalEvents("fact.etcd-restored"), 1, "several objects went back in the same restore")
}

func TestTheLeaseShowsARestoreOfEtcdThatNoListShows(t *testing.T) {
	c := newClusterWithoutWitness(t)
	c.rollbook.start()
	backup := c.t.TempDir()
	c.must(c.BackUpEtcd(backup))
	c.waitLeaseRenewal()
	c.waitLeaseRenewal()

	c.must(c.RestoreEtcd(c.ctx, backup))
	c.waitLogged(c.rollbook.Process, etcdRestored)
}

func TestAWaitNoticesThatItsWatchResumesFromTheFuture(t *testing.T) {
	c := newClusterWithoutWitness(t)
	c.addDriver(1)
	c.useRollingUpdate("100%")
	c.must(c.WaitDaemonSetsObserved(c.ctx))
	restore := c.backUpEtcd()
	c.setDriverImage(stuckImage)
	c.waitDriverPod("node-01", stuckImage)
	wait, err := c.StartRollbook(c.ctx, "wait", "daemonset/driver", "-n", gpu, "--timeout", "90s")
	c.must(err)
	c.waitLogged(wait, "node-01")

	// Because it is stopped, the command never finds the API server away, and its watches resume.
	c.must(wait.Signal(syscall.SIGSTOP))
	restore()
	c.must(wait.Signal(syscall.SIGCONT))

	code, err := wait.Wait(c.ctx)
	c.must(err)
	assert.Zero(t, code, wait.Log())
}
