package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

const byValidationJob = "validation: {job: {spec: {containers: [{name: check, image: check}]}}}"

func envOf(container corev1.Container) map[string]string {
	env := map[string]string{}
	for _, variable := range container.Env {
		env[variable.Name] = variable.Value
	}
	return env
}

func TestAStepsJobRunsOnceOnItsNodeAndIsToldTheVersionAndTheRole(t *testing.T) {
	const version = "v1.34.3+k3s1"
	c := newVersionCluster(t, 1, 1)
	w := byJob{c}
	c.addTaint("cp-01", corev1.Taint{Key: "dedicated", Effect: corev1.TaintEffectNoExecute})
	c.rollbook.start()
	// The name is too long for a label's value.
	r := c.apply(strings.Repeat("long-", 14)+"name", `{nodeVersion: {version: `+version+`, job: {
		metadata: {labels: {team: platform}},
		spec: {
			initContainers: [{name: fetch, image: "fetch:$(ROLLBOOK_VERSION)"}],
			containers: [{name: upgrade, image: "upgrade:$(ROLLBOOK_VERSION)", env: [{name: OWN, value: kept}]}]}}}}`)

	for _, step := range []struct{ node, role, first string }{{"cp-01", "control-plane", "true"}, {"app-01", "worker", "false"}} {
		pod := w.running(step.node)
		assert.Equal(t, ownNamespace, pod.Namespace)
		assert.Equal(t, "platform", pod.Labels["team"])
		assert.Contains(t, pod.Spec.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists})
		assert.Equal(t, corev1.RestartPolicyNever, pod.Spec.RestartPolicy)
		assert.Equal(t, "fetch:v1.34.3-k3s1", pod.Spec.InitContainers[0].Image)
		assert.Equal(t, "upgrade:v1.34.3-k3s1", pod.Spec.Containers[0].Image)
		env := map[string]string{"ROLLBOOK_NODE": step.node, "ROLLBOOK_VERSION": version, "ROLLBOOK_ROLE": step.role, "ROLLBOOK_FIRST": step.first}
		assert.Equal(t, env, envOf(pod.Spec.InitContainers[0]))
		env["OWN"] = "kept"
		assert.Equal(t, env, envOf(pod.Spec.Containers[0]))

		jobs := slices.DeleteFunc(c.jobs(), hasEnded)
		require.Len(t, jobs, 1)
		assert.Equal(t, step.node, jobs[0].Spec.Template.Spec.NodeName)
		assert.Equal(t, new(int32(0)), jobs[0].Spec.BackoffLimit)
		assert.Regexp(t, "^long-long-", jobs[0].Labels[v1alpha1.RolloutLabel])

		c.setKubelet(step.node, version)
		w.succeed(step.node)
	}
	r.waitTidy()
	assert.Equal(t, []string{"cp-01", "app-01"}, w.steps())
}

func TestAFailedValidationJobIsKeptAndFailsTheDriversNodeUntilRetry(t *testing.T) {
	const node = "app-01"
	c := newVersionCluster(t, 0, 1)
	check := byJob{c}
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, 1)
	c.setDriver(stuckImage)
	c.rollbook.start()
	r := c.rollDriver(byValidationJob)

	r.waitNode(node, "Verifying", "PodNotReady")
	c.barrier()
	assert.Empty(t, c.jobs(), "the driver is not Ready yet")
	refused := c.cli("retry", r.name)
	assert.Equal(t, 1, refused.Code)
	assert.Contains(t, refused.Stderr, "has no failed node")

	c.heal(node, stuckImage)
	check.fail(node)
	failed := r.waitNode(node, "Failed", "ValidationFailed")
	assert.True(t, c.waitState(node, "failed").Spec.Unschedulable)
	jobs := c.jobs()
	require.Len(t, jobs, 1)
	assert.Equal(t, driver, jobs[0].Labels[v1alpha1.RolloutLabel])
	assert.Contains(t, failed.Message, jobs[0].Name)

	old := c.driverOn(node)
	retried := c.succeeds("retry", r.name)
	assert.Contains(t, retried.Stdout, node)
	c.waitSuccessor(*old)
	c.heal(node, stuckImage)
	check.succeed(node)
	r.waitTidy()
	r.waitUpgraded(node, node)
	assert.Equal(t, []string{node, node}, check.steps())
}

func TestAValidationJobFollowsTheVersionAndHoldsTheNodeUntilItSucceeds(t *testing.T) {
	const node = "app-01"
	c := newVersionCluster(t, 0, 1)
	w := byJob{c}
	c.rollbook.start()
	r := c.rollVersion(toNewVersion+stepJob, byValidationJob)

	assert.Equal(t, "upgrade", w.running(node).Spec.Containers[0].Image)
	w.succeed(node)
	r.waitNode(node, "Verifying", "AwaitingVersion")
	c.barrier()
	assert.Equal(t, []string{node}, w.steps(), "the node has not shown the version yet")

	c.setKubelet(node, newVersion)
	assert.Equal(t, "check", w.running(node).Spec.Containers[0].Image)
	c.assertHeldAlone(node)
	w.succeed(node)
	r.waitTidy()
	assert.Equal(t, []string{node, node}, w.steps())
}

func TestAStepsJobThatStillRunsWhenTheNodeShowsTheVersionIsDeletedAndTheNodeReleased(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	w := byJob{c}
	c.rollbook.start()
	r := c.rollVersion(toNewVersion+stepJob, "")
	w.waitAsked("app-01")

	c.setKubelet("app-01", newVersion)
	r.waitTidy()
	for _, job := range c.jobs() {
		assert.NotNil(t, job.DeletionTimestamp, "the Job %s was not deleted before the release", job.Name)
	}
	c.until(func(context.Context) error {
		if jobs := c.jobs(); len(jobs) > 0 {
			return fmt.Errorf("the Job %s is still there", jobs[0].Name)
		}
		return nil
	})
	assert.Equal(t, []string{"app-01"}, w.steps())
	c.assertNoneFailed()
}

func TestWhyShowsAFailedStepsMessageAndWhereTheLogOfTheLastJobIs(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	c.rollbook.start()
	r := c.rollVersion(toNewVersion+"verify: Step, "+stepJob, "")
	step := byJob{c}
	pod := step.running("app-01")
	assert.Equal(t, corev1.TerminationMessageFallbackToLogsOnError, pod.Spec.Containers[0].TerminationMessagePolicy)

	failed := `{"status":{"phase":"Failed","conditions":[{"type":"Ready","status":"False"}],` +
		`"containerStatuses":[{"name":"upgrade","image":"upgrade","imageID":"","ready":false,"restartCount":0,` +
		`"state":{"terminated":{"exitCode":100,"reason":"Error","message":"Reading lists\n\u001b[31mE: no such package\n"}}}]}}`
	_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(c.ctx, pod.Name, types.MergePatchType, []byte(failed), metav1.PatchOptions{}, "status")
	c.must(err)
	r.waitNode("app-01", "Failed", "StepFailed")
	why := c.why("app-01")
	assert.Contains(t, why, "E: no such package")
	assert.NotContains(t, why, "\x1b[31m")

	r.control("retry", "app-01")
	step.succeed("app-01")
	r.waitTidy()
	jobs := c.jobs()
	if assert.Len(t, jobs, 1) {
		assert.Contains(t, c.why("app-01"), jobs[0].Name+" succeeded, and is kept")
	}
}
