package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

func TestAnAgentsAnswerCountsOnlyForTheRolloutThatAsked(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	const node = "app-01"
	agent := agentRunner{c}
	c.rollbook.start()
	firmware := c.applyRollout("firmware", "{nodeVersion: {version: fw-2, verify: Step, maxAttempts: 1, agent: {}}}")
	agent.waitStepRequested(node)
	agent.fail(node)
	firmware.waitPhase("Halted", "MaxFailed")

	packages := c.applyRollout("packages", "{nodeVersion: {version: march, verify: Step, agent: {}}}")
	agent.waitStepRequested(node)
	c.annotate(node, v1alpha1.UpgradeStatus, "done")
	packages.waitComplete()
	require.JSONEq(t, `{"packages": "march"}`, c.node(node).Annotations[v1alpha1.Installed])
	assert.True(t, c.node(node).Spec.Unschedulable)

	firmware.control("retry", node)
	c.completeSteps(agent, node)
	firmware.waitCleanedUp()
	assert.JSONEq(t, `{"firmware": "fw-2", "packages": "march"}`, c.node(node).Annotations[v1alpha1.Installed])
}

func TestWorkersWaitForTheRolloutThatUpgradesTheControlPlane(t *testing.T) {
	c := newVersionCluster(t, 1, 1)
	spec := func(operator string) string {
		return "{nodeVersion: {" + toNewVersion + stepAgent + "}, nodeSelector: {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: " + operator + "}]}}"
	}
	workerSpec, serverSpec, agent := spec("DoesNotExist"), spec("Exists"), agentRunner{c}
	assert.Equal(t, []string{"Blocks ControlPlaneBehind"}, c.runPlan(rolloutYAML("agents", workerSpec), 1).findings())
	assert.Equal(t, []string{"Waits AwaitingControlPlane"}, c.runPlan(rolloutYAML("agents", workerSpec)+"---\n"+rolloutYAML("servers", serverSpec), 0).findings())

	c.rollbook.start()
	workers := c.applyRollout("agents", workerSpec)
	workers.waitPhase("Stalled", "ControlPlaneBehind")
	c.applyRollout("servers", serverSpec)
	assert.Contains(t, workers.waitPhase("Waiting", "AwaitingControlPlane").Message, "Rollout servers")
	workers.waitStatus("Waiting")
	c.grantAliceWaitRights()
	wait := c.startWait("agents")
	wait.waitOutput("Rollout servers")

	c.completeSteps(agent, "cp-01", "app-01")
	wait.waitExit(0)
	assert.Equal(t, []string{"cp-01", "app-01"}, agent.startedSteps())
}
