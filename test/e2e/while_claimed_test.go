package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestWhileClaimedPutsOldValuesBackAndKeepsSomeonesChange(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	const node, oldNote = "app-01", "a private note"
	c.must(c.EditNode(c.ctx, node, func(n *corev1.Node) {
		n.Labels["monitored"], n.Labels["empty"], n.Labels["same"], n.Labels["changed"] = "true", "", "ours", "old"
		n.Annotations["note"], n.Annotations["removed"] = oldNote, "old"
	}))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: "monitor", NodeSelector: map[string]string{"monitored": "true"}}, 1)
	monitor, was := c.podOf(gpu, "monitor", node), c.node(node)
	unblock := c.blockDrain(node)
	c.rollbook.start()
	r := c.applyVersionRollout(toNewVersion+stepAgent, `whileClaimed: {
		labels: {monitored: "false", empty: ours, same: ours, changed: ours, new: ours},
		annotations: {note: "rollbook is \"at work\"", removed: ours, new: ours}}`)

	claimed := c.waitStateLabel(node, "claimed")
	assert.Subset(t, claimed.Labels, map[string]string{"monitored": "false", "empty": "ours", "same": "ours", "changed": "ours", "new": "ours"})
	assert.Subset(t, claimed.Annotations, map[string]string{"note": `rollbook is "at work"`, "removed": "ours", "new": "ours"})
	c.must(c.EditNode(c.ctx, node, func(n *corev1.Node) {
		n.Labels["changed"] = "theirs"
		delete(n.Annotations, "removed")
	}))
	c.waitPodGone(monitor)
	unblock()
	c.completeSteps(agentRunner{c}, node)
	r.waitCleanedUp()

	now := c.node(node)
	was.Labels["changed"] = "theirs"
	assert.Equal(t, was.Labels, now.Labels)
	assert.Equal(t, oldNote, now.Annotations["note"])
	assert.NotContains(t, now.Annotations, "removed")
	assert.NotContains(t, now.Annotations, "new")
	for _, e := range c.journalEvents("") {
		assert.NotContains(t, string(e.data), oldNote)
	}
}

func TestAWhileClaimedLabelThatTheRolloutDependsOnIsRefusedByName(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "node-01", Labels: map[string]string{"pool": "gpu", "rack": "a", "has-gpu": "true"}}))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver, NodeSelector: map[string]string{"has-gpu": "true"}}, 1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	for _, clash := range []struct{ key, reason, says string }{
		{"pool", "InvalidSpec", "cannot have pool, because spec.nodeSelector uses"},
		{"rack", "InvalidSpec", "cannot have rack, because spec.topology"},
		{"has-gpu", "WhileClaimedClash", "own DaemonSet gpu/driver selects its nodes by the label has-gpu"},
	} {
		spec := driverSpec("nodeSelector: {matchLabels: {pool: gpu}}, topology: [{key: rack, maxUnavailable: 1}], whileClaimed: {labels: {" + clash.key + ": x}}")
		plan := c.cli("plan", "-f", writePlanFile(t, rolloutYAML(driver, spec)))
		assert.NotZero(t, plan.Code)
		assert.Contains(t, plan.Stdout+plan.Stderr, clash.says)

		r := c.applyRollout(driver, spec)
		r.waitMessage("Stalled", clash.says)
		r.waitStatusReason("Stalled", clash.reason)
	}
	c.barrier()
	assert.Empty(t, c.witnessReport().Started)
}
