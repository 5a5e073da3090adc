package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestAMountPodIsAwaitedAfterItsUserAndACriticalPodIsEvictedLast(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "storage", Edit: func(pod *corev1.PodTemplateSpec) {
		pod.Spec.PriorityClassName = "system-node-critical"
	}})
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	storage, user, mount := c.onlyPod("storage"), c.onlyPod("web"), c.addBarePod(lab.Workload{Name: "mount", Node: "node-01"})
	letUserStop := c.blockPodStop(user)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("drain: {rules: [{podSelector: {matchLabels: {app: mount}}, action: Await}]}")

	c.waitTerminating(user)
	c.barrier()
	c.assertUntouched(storage)

	letUserStop()
	c.waitPodGone(user)
	assert.Contains(t, r.waitNode("node-01", "Draining", "PodMustLeave").Message, "apps/mount")
	c.barrier()
	c.assertUntouched(storage)
	c.assertUntouched(mount)

	c.must(c.RemovePod(c.ctx, apps, mount.Name))
	r.waitUpgraded("node-01")
	assert.Equal(t, []string{storage.Name, user.Name}, c.evictedPods())
}

func TestTheFirstEvictionComesDrainDelayAfterTheCordon(t *testing.T) {
	const delay = 1500 * time.Millisecond
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	c.setDriverImage("driver:v2")
	c.rollbook.start()

	c.applyDriverRollout("drain: {delay: " + delay.String() + "}").waitUpgraded("node-01")
	history := c.witnessHistory()
	require.NotEmpty(t, history.Removals)
	assert.GreaterOrEqual(t, history.Removals[0].Sent.Sub(firstCordon(t, history, "node-01").Sent), delay)
}
