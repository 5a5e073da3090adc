package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
)

var driverRole = map[string]string{"role": "driver"}

// newClusterAwaitingApproval returns a rollout that selects gpu/driver by a label, and has upgraded one node of three.
func newClusterAwaitingApproval(t *testing.T) (*cluster, rollout) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(3, lab.Node{})...))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver, Labels: driverRole}, 3)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyRollout(driver, "{daemonSets: [{namespace: gpu, selector: {matchLabels: {role: driver}}}], waves: [{name: canary, size: 1, approval: Manual}]}")
	r.waitStatusReason("Waiting", "AwaitingApproval")
	return c, r
}

// waitDaemonSets waits until rollbook has decided on a target of this many DaemonSets.
func (r rollout) waitDaemonSets(count int) (current client.Rollout) {
	r.c.t.Helper()
	r.c.eventually(func(ctx context.Context) (err error) {
		if current, err = r.fromAPI(ctx); err == nil && len(current.DaemonSets) != count {
			return fmt.Errorf("the target has %d DaemonSets, want %d", len(current.DaemonSets), count)
		}
		return err
	})
	return current
}

// addIdleDriver adds a DaemonSet for a pool that has no node yet.
func (c *cluster) addIdleDriver() {
	c.t.Helper()
	c.must(c.AddDaemonSet(c.ctx, lab.Workload{Namespace: gpu, Name: "arm", Labels: driverRole, NodeSelector: map[string]string{"pool": "arm"}}))
}

func (c *cluster) deleteIdleDriver() {
	c.t.Helper()
	_, err := c.Kubectl(c.ctx, "--namespace", gpu, "delete", "daemonset", "arm")
	c.must(err)
}

func TestAnAbortHoldsWhileAnotherDaemonSetComesAndGoes(t *testing.T) {
	c, r := newClusterAwaitingApproval(t)
	r.control("abort")
	r.waitPhase("Aborted", "")

	c.addIdleDriver()
	require.Equal(t, "Aborted", r.waitDaemonSets(2).Phase)
	c.deleteIdleDriver()
	require.Equal(t, "Aborted", r.waitDaemonSets(1).Phase)
	c.barrier()
	assert.Equal(t, []string{"node-01"}, c.witnessReport().Started)

	r.control("rollback")
	r.waitUpgraded("node-01", "node-01")
}

func TestNoSecondCanaryStartsBecauseAnotherDaemonSetComesOrGoes(t *testing.T) {
	c, r := newClusterAwaitingApproval(t)
	c.addIdleDriver()
	require.Equal(t, "AwaitingApproval", r.waitDaemonSets(2).Reason)
	c.deleteIdleDriver()
	require.Equal(t, "AwaitingApproval", r.waitDaemonSets(1).Reason)
	c.barrier()
	assert.Equal(t, []string{"node-01"}, c.witnessReport().Started)

	r.waitStatus("Waiting")
	r.control("promote")
	r.waitUpgraded(nodeNames(3)...)
}
