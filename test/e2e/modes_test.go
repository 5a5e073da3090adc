package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

func TestModeReplaceKeepsItsLimitsAndVerifiesWithoutACordonOrAnEviction(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	// A drain would refuse this pod for two reasons.
	shell := c.addBarePod(lab.Workload{Name: "shell", Node: "node-02", EmptyDir: true})
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("mode: Replace, maxUnavailable: 2")

	r.waitNode("node-01", "Verifying", "PodNotReady")
	c.barrier()
	assert.Equal(t, "MaxParallel", r.node("node-02").Reason)
	assert.False(t, isTaintedOutdated(c.node("node-02")), "nothing is evicted, so outdated nodes need no taint")

	c.makeDriverReady("node-01", stuckImage)
	c.makeDriverReady("node-02", stuckImage)
	r.waitUpgraded("node-01", "node-02")
	report := c.witnessReport()
	assert.Empty(t, report.Cordons)
	assert.Empty(t, report.Evicted)
	assert.Equal(t, 1, report.Peak[driver])
	c.assertUntouched(shell)
}

func TestModeObserveFollowsKubernetesOwnRolloutAndChangesNothing(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.useRollingUpdate("1")
	c.rollbook.start()
	r := c.applyDriverRollout("mode: Observe")
	r.waitComplete()

	c.setDriverImage(stuckImage)
	var first, second string
	c.eventually(func(ctx context.Context) error {
		// Kubernetes picks the order.
		for _, order := range [][2]string{{"node-01", "node-02"}, {"node-02", "node-01"}} {
			first, second = order[0], order[1]
			if pod, err := c.PodOn(ctx, gpu, driver, first); err == nil && pod.Spec.Containers[0].Image == stuckImage {
				return nil
			}
		}
		return fmt.Errorf("no node has a pod of %s", stuckImage)
	})
	r.waitNode(first, "Verifying", "PodNotReady")
	r.waitNode(second, "Pending", "AwaitingRollout")
	c.makeDriverReady(first, stuckImage)
	c.makeDriverReady(second, stuckImage)
	assert.Equal(t, 2, r.waitComplete().Counts["Current"])

	c.setDriverImage("driver:crash")
	assert.Contains(t, r.waitPhase("Halted", "MaxFailed").Message, "CrashLoopBackOff")
	c.setDriverImage("driver:v3")
	assert.Equal(t, 2, r.waitComplete().Counts["Current"])
	assert.Empty(t, c.nodeAndPodWrites())
}
