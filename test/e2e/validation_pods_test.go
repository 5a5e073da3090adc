package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

const podValidation = "validation: {pods: {namespace: gpu, selector: {matchLabels: {app: validator}}}}"

func TestAValidatorFromBeforeTheUpgradeIsEvictedAndItsReplacementMustBeReady(t *testing.T) {
	const node = "node-01"
	c := newCluster(t)
	c.addDriver(1)
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: "validator"}, 1)
	stale := c.podOf(gpu, "validator", node)
	c.must(c.SetImage(c.ctx, gpu, "validator", "validator:unpullable"))
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout(podValidation)

	r.waitNode(node, "Verifying", "PodNotReady")
	c.barrier()
	c.assertUntouched(stale)

	c.makeDriverReady(node, stuckImage)
	fresh := c.waitReplacementPod(stale)
	c.barrier()
	assert.Contains(t, r.waitNode(node, "Verifying", "ValidatorNotReady").Message, fresh.Name)
	assert.True(t, c.node(node).Spec.Unschedulable)

	c.must(c.SetPodState(c.ctx, gpu, fresh.Name, lab.PodState{Ready: true}))
	r.waitUpgraded(node)
	assert.Equal(t, []string{stale.Name}, c.evictedPods())
}

func TestANodeWithoutAValidatorStaysCordonedUntilOneIsReady(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout(podValidation)

	r.waitNode("node-01", "Verifying", "NoValidator")
	assert.True(t, c.node("node-01").Spec.Unschedulable)

	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: "validator"}, 1)
	r.waitUpgraded("node-01")
	assert.Empty(t, c.evictedPods(), "a validator that started after the upgrade is not restarted")
}
