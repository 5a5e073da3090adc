package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// trueConditions returns the types of the conditions that are True, and checks that all three are up to date.
func trueConditions(t *testing.T, status v1alpha1.NodeRolloutStatus) []string {
	t.Helper()
	assert.Len(t, status.Conditions, 3)
	var types []string
	for _, condition := range status.Conditions {
		assert.Equal(t, status.ObservedGeneration, condition.ObservedGeneration)
		if condition.Status == metav1.ConditionTrue {
			types = append(types, condition.Type)
		}
	}
	return types
}

func TestKubectlFollowsARolloutThroughItsStatusConditionsAndEvents(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	c.annotate("node-03", v1alpha1.Skip, "yes")
	c.setDriverImage(stuckImage)
	c.rollbook.start()

	r := c.applyDriverRollout("paused: true")
	paused := r.waitStatus("Paused")
	assert.Empty(t, trueConditions(t, paused))

	c.runSuggestedCommand(paused.Message)
	r.waitNode("node-01", "Verifying", "PodNotReady")
	assert.Equal(t, []string{"Reconciling"}, trueConditions(t, r.waitStatus("Progressing")))

	c.must(c.SetPodState(c.ctx, gpu, c.waitDriverPod("node-01", stuckImage).Name, lab.PodState{Restarts: 5, Waiting: "CrashLoopBackOff"}))
	halted := r.waitStatus("Halted")
	assert.Equal(t, []string{"Stalled"}, trueConditions(t, halted))
	require.Len(t, halted.Failed, 1)
	assert.Equal(t, "node-01 CrashLoop", halted.Failed[0].Name+" "+halted.Failed[0].Reason)
	table, err := c.Kubectl(c.ctx, "get", "nro")
	c.must(err)
	assert.Regexp(t, `^NAME PHASE CURRENT NODES FAILED DEFERRED REASON AGE driver Halted 0 3 1 1 MaxFailed \w+$`, strings.Join(strings.Fields(table), " "))

	c.setDriverImage("driver:v2")
	done := r.waitStatus("Complete")
	assert.Equal(t, []string{"Ready"}, trueConditions(t, done))
	assert.EqualValues(t, 2, done.Run)
	assert.Equal(t, c.driverPod("node-01").Labels["controller-revision-hash"], done.Target)
	assert.Empty(t, done.Failed)
	require.Len(t, done.Blocked, 1)
	assert.Equal(t, "node-03 Skipped", done.Blocked[0].Name+" "+done.Blocked[0].Reason)

	for _, want := range []struct{ kind, name, reason, level, message string }{
		{"NodeRollout", driver, "RunStarted", corev1.EventTypeNormal, "driver:"},
		{"NodeRollout", driver, "UpgradeFailed", corev1.EventTypeWarning, "node-01"},
		{"NodeRollout", driver, "Halted", corev1.EventTypeWarning, "maxFailed"},
		{"NodeRollout", driver, "RunComplete", corev1.EventTypeNormal, "node-03"},
		{"Node", "node-01", "UpgradeFailed", corev1.EventTypeWarning, "CrashLoopBackOff"},
		{"Node", "node-02", "UpgradeStarted", corev1.EventTypeNormal, "driver:v2"},
		{"Node", "node-02", "Upgraded", corev1.EventTypeNormal, "driver:v2"},
	} {
		event := c.waitEvent(want.kind, want.name, want.reason)
		assert.Equal(t, want.level, event.Type, want.reason)
		assert.Contains(t, event.Message, want.message, want.reason)
	}
	described, err := c.Kubectl(c.ctx, "describe", "node", "node-02")
	c.must(err)
	assert.Contains(t, described, "UpgradeStarted")
}

func TestHeartbeatsCauseNoWritesAndNoJournalEvents(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	r := c.applyDriverRollout("")
	c.rollbook.start()
	r.waitStatus("Complete")
	c.waitJournalEvents("result.add-finalizer", 1)
	c.barrier()
	writes := func() lab.Requests {
		return c.requests(func(r lab.Request) bool { return writesObject(r.Call) && r.Resource != "leases" })
	}
	written, recorded := len(writes()), len(c.journalEvents(""))

	for beat := range 10 {
		for _, node := range nodeNames(3) {
			c.must(c.EditNodeStatus(c.ctx, node, func(status *corev1.NodeStatus) {
				status.Conditions[0].LastHeartbeatTime = metav1.Now()
				status.Images = []corev1.ContainerImage{{Names: []string{"cached"}, SizeBytes: int64(beat + 1)}}
			}))
			c.must(c.EditPod(c.ctx, gpu, c.driverPod(node).Name, func(pod *corev1.Pod) { pod.Annotations["scraped"] = fmt.Sprint(beat) }))
		}
	}
	// Wait for two Lease renewals, so that the controller's own timers fire too.
	c.waitLeaseRenewal()
	c.waitLeaseRenewal()
	c.barrier()

	assert.Empty(t, writes()[written:])
	for _, e := range c.journalEvents("")[recorded:] {
		assert.Contains(t, string(e.data), "barrier-", "%s is no part of a barrier: %s", e.kind, e.summary)
	}
	assert.LessOrEqual(t, len(c.journalEvents("fact.node-seen")), 3+2, "each node once, and one for each barrier")
}
