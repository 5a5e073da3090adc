package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestARolloutWithoutItsDaemonSetIsStalledUntilThatExists(t *testing.T) {
	c := newCluster(t)
	c.rollbook.start()
	r := c.applyDriverRollout("")

	stalled := r.waitPhase("Stalled", "NoDaemonSet")
	assert.Contains(t, stalled.Message, "namespace gpu has none named driver")
	c.runSuggestedCommand(stalled.Message)
	assert.Equal(t, corev1.EventTypeWarning, c.waitEvent("NodeRollout", driver, "Stalled").Type)

	c.addDriver(1)
	r.waitNode("node-01", "Current", "")
	r.waitComplete()
}

func TestARollingUpdateStallsTheRolloutAndTheCommandInItsMessageFixesThat(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.useRollingUpdate("1")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	stalled := r.waitPhase("Stalled", "RollingUpdate")
	assert.Contains(t, stalled.Message, "gpu/driver")
	c.runSuggestedCommand(stalled.Message)
	c.setDriverImage("driver:v2")
	r.waitUpgraded("node-01")
}

func TestAMissingPermissionStallsTheRolloutAndTheCommandInItsMessageGrantsIt(t *testing.T) {
	for _, missing := range []struct{ verb, resource string }{
		{"create", "pods/eviction"},
		{"list", "poddisruptionbudgets"},
	} {
		t.Run(missing.verb+" "+missing.resource, func(t *testing.T) {
			c := newCluster(t)
			c.addDriver(1)
			c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
			var rules []rbacv1.PolicyRule
			for _, right := range shippedManifest.Rights() {
				if right.Resource != missing.resource {
					rules = append(rules, policyRule("*", right.Resource, right.Verb))
				}
			}
			c.must(c.Grant(c.ctx, lab.Rollbook, rules...))
			c.setDriverImage("driver:v2")
			r := c.applyDriverRollout("")
			c.rollbook.startNoWait()

			stalled := r.waitPhase("Stalled", "MissingPermission")
			assert.Contains(t, stalled.Message, missing.verb)
			assert.Contains(t, stalled.Message, missing.resource)
			assert.Equal(t, stalled.Message, r.waitStatus("Stalled").Message, "kubectl shows the same")
			assert.Empty(t, c.nodeAndPodWrites(), "no node is touched that could not be finished")

			c.runSuggestedCommand(stalled.Message)
			c.rollbook.waitReady()
			r.waitUpgraded("node-01")
		})
	}
}
