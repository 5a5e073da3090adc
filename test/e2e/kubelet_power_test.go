package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestACanaryThatShutsDownHaltsTheRunUntilItHeals(t *testing.T) {
	t.Run("its driver fails", func(t *testing.T) { shutDownTheCanary(t, "driver:v2") })
	t.Run("its driver exits with 0", func(t *testing.T) { shutDownTheCanary(t, "driver:tidy") })
}

func shutDownTheCanary(t *testing.T, image string) {
	const waves = "maxUnavailable: 100%%, waves: [{name: canary, size: 1, soak: %s}]"
	c := newCluster(t)
	c.addDriver(2)
	c.setDriver(image)
	c.rollbook.start()
	r := c.rollDriver(fmt.Sprintf(waves, "1h"))
	r.waitPhase("Waiting", "Soaking")

	c.must(c.ShutDown(c.ctx, "node-01"))
	c.until(func(ctx context.Context) error {
		pods, err := c.PodsOn(ctx, "node-01")
		if err == nil && len(pods) > 0 {
			return fmt.Errorf("pod %s is still there", pods[0].Name)
		}
		return err
	})
	c.rollDriver(fmt.Sprintf(waves, "1s"))
	r.waitStatusReason("Halted", "SoakFailed")
	c.barrier()
	assert.Equal(t, map[string]int{"Failed": 1, "Pending": 1}, withoutZeros(r.waitPhase("Halted", "SoakFailed").Counts))
	assert.Equal(t, []string{"node-01"}, c.report().Started)

	c.reboot("node-01")
	r.waitUpgraded("node-01", "node-02")
}

func TestARebootedControlPlaneNodeIsHeldWhileItsEtcdIsStaleFailedOrAbsent(t *testing.T) {
	c := newVersionCluster(t, 2, 0)
	w := byAgent{c}
	c.rollbook.start()
	r := c.rollVersion("version: june, verify: Reboot, "+stepAgent, noBudget)
	first := c.nextHeld()
	heldFor := func(reason string) {
		t.Helper()
		assert.Contains(t, r.waitNode(first, "Verifying", reason).Message, etcdOn(first))
		c.assertHeldAlone(first)
	}
	w.waitAsked(first)

	c.must(c.Boot(c.ctx, first))
	w.succeed(first)
	heldFor("PodStatusStale")
	c.must(c.SetPodState(c.ctx, metav1.NamespaceSystem, etcdOn(first), lab.PodState{Failed: true}))
	heldFor("PodFailed")
	c.must(c.RemovePod(c.ctx, metav1.NamespaceSystem, etcdOn(first)))
	heldFor("MirrorPodMissing")
	c.addEtcd(first)

	second := c.nextHeld(first)
	w.waitAsked(second)
	c.must(c.ShutDown(c.ctx, second))
	c.reboot(second)
	w.succeed(second)
	r.waitTidy()
	c.assertNoneFailed()
}

func TestARebootStopsAtANodeWhoseDaemonSetPodDoesNotComeBackButNotAtOneThatWasBroken(t *testing.T) {
	c := newVersionCluster(t, 0, 2)
	w, workers := byJob{c}, []string{"app-01", "app-02"}
	c.addDaemonSet(lab.Workload{Namespace: apps, Name: "network"}, 2)
	c.addDaemonSet(lab.Workload{Namespace: apps, Name: "broken", Image: "broken:crash"}, 0)
	c.rollbook.start()
	r := c.applyExample("reboot")

	first := c.nextHeldOf(workers)
	network := c.podOf(apps, "network", first).Name
	w.succeed(first)
	c.must(c.Boot(c.ctx, first))
	r.waitNode(first, "Verifying", "PodStatusStale")
	c.must(c.SetPodState(c.ctx, apps, network, lab.PodState{Restarts: 1, Waiting: "CrashLoopBackOff"}))
	message := r.waitNode(first, "Verifying", "PodNotReady").Message
	assert.Contains(t, message, network)
	assert.Contains(t, message, "CrashLoopBackOff")
	c.assertHeldAlone(first)

	c.must(c.SetPodState(c.ctx, apps, network, lab.PodState{Ready: true}))
	second := c.nextHeldOf(workers, first)
	w.succeed(second)
	c.must(c.ShutDown(c.ctx, second))
	c.reboot(second)
	r.waitTidy()
	assert.Equal(t, []string{first, second}, w.steps())
}
