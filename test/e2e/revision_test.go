package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestASecondRevisionOfTheSameTemplateStartsNoRunAndDoesNotBlockWait(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	before := r.waitComplete()

	c.must(c.AddSecondRevision(c.ctx, gpu, driver))
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "node-02"}))
	c.must(c.WaitReady(c.ctx, gpu, driver, 2))
	hashOn := func(node string) string { return c.driverPod(node).Labels[appsv1.DefaultDaemonSetUniqueLabelKey] }
	require.NotEqual(t, hashOn("node-01"), hashOn("node-02"))
	// That makes three events: the lab deletes and recreates the first revision, and Kubernetes adds the second.
	c.waitJournalEvents("fact.revision-seen", 3)
	c.barrier()

	after := r.waitComplete()
	assert.Equal(t, before.Target, after.Target)
	assert.Equal(t, before.Run, after.Run)
	assert.Equal(t, 2, after.Counts["Current"])
	assert.Empty(t, c.nodeAndPodWrites())
	c.mustRun("wait", "daemonset/driver", "-n", gpu, "--timeout", "1m")
}
