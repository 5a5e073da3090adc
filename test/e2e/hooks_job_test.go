package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/witness"
)

func TestJobHooksRunAroundTheStepWhereTheyAreTold(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	const node, spare = "app-01", "spare"
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	web := c.onlyPod("web")
	c.must(c.AddNodes(c.ctx, lab.Node{Name: spare, Version: newVersion}))
	c.rollbook.start()
	stages := "before: " + hookJob("start") + ", after: " + hookJob("finish")
	r := c.applyVersionRollout(toNewVersion+stepJob, "hooks: [{name: noout, "+stages+"}, {name: flush, onNode: true, "+stages+"}]")
	run := func(hook, outcome string) witness.HookRun {
		return witness.HookRun{Rollout: r.name, Node: node, Hook: hook, Outcome: outcome}
	}
	success, failure := lab.PodState{Succeeded: true}, lab.PodState{Failed: true}

	failed := c.endHookPod(run("noout", ""), failure)
	c.endHookPod(run("noout", "Released"), success)
	assert.Contains(t, r.waitNode(node, "Pending", "BeforeHookFailed").Message, failed.Labels[batchv1.JobNameLabel])
	r.waitStatus("Stalled")
	c.assertUntouched(failed)

	r.control("retry", node)
	scheduled := c.endHookPod(run("noout", ""), success)
	assert.Equal(t, spare, scheduled.Spec.NodeName, "the scheduler avoids the cordoned node")
	assert.Equal(t, "start", scheduled.Spec.Containers[0].Image)
	assert.Subset(t, scheduled.Spec.Containers[0].Env, []corev1.EnvVar{
		{Name: "ROLLBOOK_VERSION", Value: newVersion}, {Name: "ROLLBOOK_ROLE", Value: "worker"}, {Name: "ROLLBOOK_OUTCOME"},
	})
	assert.Equal(t, node, c.waitHookPod(run("flush", "")).Spec.NodeName)
	c.assertUntouched(web)

	c.rollbook.restart()
	c.endHookPod(run("flush", ""), success)
	c.completeSteps(jobRunner{c}, node)
	assert.Equal(t, node, c.endHookPod(run("flush", "Upgraded"), failure).Spec.NodeName)
	c.waitHookPod(run("flush", "Upgraded"))
	c.endHookPod(run("flush", "Upgraded"), success)
	assert.Equal(t, "finish", c.endHookPod(run("noout", "Upgraded"), success).Spec.Containers[0].Image)

	r.waitCleanedUp()
	assert.Equal(t, []string{node}, jobRunner{c}.startedSteps())
	assert.Equal(t, []witness.HookRun{
		run("noout", ""), run("noout", "Released"), run("noout", ""), run("flush", ""), run("flush", "Upgraded"), run("flush", "Upgraded"), run("noout", "Upgraded"),
	}, c.startedHooks())
	assert.Len(t, c.jobs(), 3, "the step's Job, the last hook's and the last that failed are kept")
}
