package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

func (r rollout) annotateVersion(version string) {
	r.c.t.Helper()
	_, err := r.c.Kubectl(r.c.ctx, "annotate", "--overwrite", "noderollout", r.name, v1alpha1.UpgradeTo+"="+version)
	r.c.must(err)
}

func TestRetryRunsAStepThatHasUsedUpItsAttempts(t *testing.T) {
	const node = "app-01"
	withJobAndAgent(t, 0, 1, func(t *testing.T, c *cluster, runner stepRunner) {
		c.rollbook.start()
		r := c.applyVersionRollout(toNewVersion+"verify: Step, maxAttempts: 1, retryAfter: 1s, "+runner.specField(), "")
		runner.waitStepRequested(node)
		runner.fail(node)
		assert.Contains(t, r.waitNode(node, "Failed", "StepFailed").Message, "rollbook retry")
		c.waitStateLabel(node, "failed")

		wrong := c.cli("retry", r.name, node, "app-02")
		assert.Equal(t, 1, wrong.Code)
		assert.Contains(t, wrong.Stderr, `"app-02" has not failed`)
		c.barrier()
		assert.Equal(t, []string{node}, runner.startedSteps())

		retried := c.mustRun("retry", r.name, node, "-o", "json")
		assert.JSONEq(t, `{"rollout": "k8s", "nodes": ["app-01"]}`, retried.Stdout)
		runner.waitStepRequested(node)
		runner.succeed(node)
		r.waitCleanedUp()
		assert.Equal(t, []string{node, node}, runner.startedSteps())
		assert.NotContains(t, c.node(node).Annotations, v1alpha1.UpgradeRequested)

		r.waitStatus("Complete")
		redundant := c.cli("retry", r.name)
		assert.Equal(t, 1, redundant.Code)
		assert.Contains(t, redundant.Stderr, "has no failed node")
	})
}

func TestWaitIgnoresACompleteStatusForThePreviousVersionAnnotation(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	c.grantAliceWaitRights()
	r := c.applyVersionRollout(stepAgent, "")
	r.annotateVersion(oldVersion)
	c.rollbook.start()
	c.startWait(r.name).waitExit(0)

	// Changing an annotation does not increase metadata.generation, so the old status looks up to date.
	c.rollbook.stop()
	r.annotateVersion(newVersion)
	wait := c.startWait(r.name)
	wait.waitOutput(newVersion)
	c.rollbook.start()
	runner := agentRunner{c}
	runner.waitStepRequested("app-01")
	require.False(t, wait.Exited(), wait.Log())

	c.completeSteps(runner, "app-01")
	assert.Contains(t, wait.waitExit(0), "rollout k8s is complete")
	assert.False(t, c.node("app-01").Spec.Unschedulable)
}

func TestAnAbortWhileRollbookIsDownAppliesToTheLatestVersion(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	r := c.applyVersionRollout(stepAgent, "")
	abortUnseen := func(version string) {
		t.Helper()
		sent := len(c.nodeAndPodWrites())
		r.annotateVersion(version)
		assert.Contains(t, r.control("abort"), "aborted target "+version)
		c.rollbook.start()
		assert.Equal(t, version, r.waitStatus("Aborted").Target)
		c.barrier()
		assert.Len(t, c.nodeAndPodWrites(), sent)
	}

	// There is no status yet.
	abortUnseen(newVersion)
	r.control("resume")
	c.completeSteps(agentRunner{c}, "app-01")
	r.waitCleanedUp()
	r.waitStatus("Complete")

	// The status says Complete and looks up to date, because changing an annotation does not increase
	// metadata.generation.
	c.rollbook.stop()
	abortUnseen("v1.34.4")
}
