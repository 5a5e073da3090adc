package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/witness"
)

func TestAJobOnFourNodesIsInterruptedOnce(t *testing.T) {
	const together = "workloads: {together: [batch.kubernetes.io/job-name]}, maxUnavailable: 100%, "
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, append(lab.Nodes(4, lab.Node{GPUs: 1}), lab.Node{Name: "free"})...))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, 5)
	c.addJob(lab.Workload{Namespace: apps, Name: "train", Replicas: 4, GPUs: 1})
	c.setDriverImage(stuckImage)
	c.rollbook.start()

	r := c.applyDriverRollout(together + "maxParallel: 4")
	r.waitNode("free", "Verifying", "")
	assert.Contains(t, r.waitNode("node-01", "Pending", "GangNeedsRoom").Message, "batch.kubernetes.io/job-name=train")
	c.applyDriverRollout(together + "maxParallel: 3")
	r.waitNode("node-01", "Pending", "GangTooLarge")
	c.makeDriverReady("free", stuckImage)
	assert.Contains(t, r.waitPhase("Stalled", "GangTooLarge").Message, "which makes 4, but maxParallel is 3")
	assert.Equal(t, countsOf("free"), c.witnessReport().Cordons)

	c.applyDriverRollout(together + "maxParallel: 4")
	for _, node := range nodeNames(4) {
		c.makeDriverReady(node, stuckImage)
	}
	r.waitUpgraded(append(nodeNames(4), "free")...)
	c.assertEvictedTogether("train", 4)
}

// assertEvictedTogether checks that rollbook has evicted count pods of the app, and that all their nodes were cordoned before the first.
func (c *cluster) assertEvictedTogether(app string, count int) {
	c.t.Helper()
	history := c.witnessHistory()
	var firstEvicted int64
	var nodes []string
	for _, v := range history.Pods {
		pod := v.Object
		evicted := slices.ContainsFunc(history.Removals, func(r witness.Removal) bool { return r.Pod == pod.UID })
		if pod.Labels["app"] != app || !evicted {
			continue
		}
		if firstEvicted == 0 && pod.DeletionTimestamp != nil {
			firstEvicted = v.Revision
		}
		if v.Gone {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	assert.Len(c.t, nodes, count, "the nodes of the evicted pods")
	for _, node := range nodes {
		assert.Less(c.t, firstCordon(c.t, history, node).Revision, firstEvicted, "%s is cordoned before the first eviction", node)
	}
}

func firstCordon(t *testing.T, history witness.History, node string) witness.Version[*corev1.Node] {
	t.Helper()
	i := slices.IndexFunc(history.Nodes, func(v witness.Version[*corev1.Node]) bool {
		return v.Object.Name == node && v.Object.Spec.Unschedulable
	})
	require.GreaterOrEqual(t, i, 0, "%s was never cordoned", node)
	return history.Nodes[i]
}
