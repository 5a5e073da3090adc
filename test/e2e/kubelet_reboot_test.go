package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestACanaryThatShutsDownHaltsTheRunUntilItRecovers(t *testing.T) {
	t.Run("its driver fails", func(t *testing.T) { testCanaryShutdown(t, "driver:v2") })
	t.Run("its driver exits with 0", func(t *testing.T) { testCanaryShutdown(t, "driver:exit0") })
}

func testCanaryShutdown(t *testing.T, image string) {
	const waves = "maxUnavailable: 100%%, waves: [{name: canary, size: 1, soak: %s}]"
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage(image)
	c.rollbook.start()
	r := c.applyDriverRollout(fmt.Sprintf(waves, "1h"))
	r.waitPhase("Waiting", "Soaking")

	c.must(c.ShutDown(c.ctx, "node-01"))
	c.eventually(func(ctx context.Context) error {
		pods, err := c.PodsOn(ctx, "node-01")
		if err == nil && len(pods) > 0 {
			return fmt.Errorf("pod %s is still there", pods[0].Name)
		}
		return err
	})
	c.applyDriverRollout(fmt.Sprintf(waves, "1s"))
	r.waitStatusReason("Halted", "SoakFailed")
	c.barrier()
	assert.Equal(t, map[string]int{"Failed": 1, "Pending": 1}, withoutZeros(r.waitPhase("Halted", "SoakFailed").Counts))
	assert.Equal(t, []string{"node-01"}, c.witnessReport().Started)

	c.reboot("node-01")
	r.waitUpgraded("node-01", "node-02")
}

func TestARebootedControlPlaneNodeStaysClaimedUntilItsEtcdIsHealthy(t *testing.T) {
	c := newVersionCluster(t, 2, 0)
	runner := agentRunner{c}
	c.rollbook.start()
	r := c.applyVersionRollout("version: june, verify: Reboot, "+stepAgent, looseLimits)
	first := c.waitNextControlPlaneClaimed()
	assertVerifying := func(reason string) {
		t.Helper()
		assert.Contains(t, r.waitNode(first, "Verifying", reason).Message, etcdOn(first))
		c.assertOnlyClaimed(first)
	}
	runner.waitStepRequested(first)

	c.must(c.Boot(c.ctx, first))
	runner.succeed(first)
	assertVerifying("PodStatusStale")
	c.must(c.SetPodState(c.ctx, metav1.NamespaceSystem, etcdOn(first), lab.PodState{Failed: true}))
	assertVerifying("PodFailed")
	c.must(c.RemovePod(c.ctx, metav1.NamespaceSystem, etcdOn(first)))
	assertVerifying("MirrorPodMissing")
	c.addEtcd(first)

	second := c.waitNextControlPlaneClaimed(first)
	runner.waitStepRequested(second)
	c.must(c.ShutDown(c.ctx, second))
	c.reboot(second)
	runner.succeed(second)
	r.waitCleanedUp()
	c.assertNoneFailed()
}

func TestARebootWaitsOnlyForDaemonSetPodsThatWereHealthyBefore(t *testing.T) {
	c := newVersionCluster(t, 0, 2)
	runner, workers := jobRunner{c}, []string{"app-01", "app-02"}
	c.addDaemonSet(lab.Workload{Namespace: apps, Name: "network"}, 2)
	c.addDaemonSet(lab.Workload{Namespace: apps, Name: "broken", Image: "broken:crash"}, 0)
	c.rollbook.start()
	r := c.applyExample("reboot")

	first := c.waitNextClaimed(workers)
	network := c.podOf(apps, "network", first).Name
	runner.succeed(first)
	c.must(c.Boot(c.ctx, first))
	r.waitNode(first, "Verifying", "PodStatusStale")
	c.must(c.SetPodState(c.ctx, apps, network, lab.PodState{Restarts: 1, Waiting: "CrashLoopBackOff"}))
	message := r.waitNode(first, "Verifying", "PodNotReady").Message
	assert.Contains(t, message, network)
	assert.Contains(t, message, "CrashLoopBackOff")
	c.assertOnlyClaimed(first)

	c.must(c.SetPodState(c.ctx, apps, network, lab.PodState{Ready: true}))
	second := c.waitNextClaimed(workers, first)
	runner.succeed(second)
	c.must(c.ShutDown(c.ctx, second))
	c.reboot(second)
	r.waitCleanedUp()
	assert.Equal(t, []string{first, second}, runner.startedSteps())
}
