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

const jobValidation = "validation: {job: {spec: {containers: [{name: check, image: check}]}}}"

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
	runner := jobRunner{c}
	c.addTaint("cp-01", corev1.Taint{Key: "dedicated", Effect: corev1.TaintEffectNoExecute})
	c.rollbook.start()
	// The name is too long for a label's value.
	r := c.applyRollout(strings.Repeat("long-", 14)+"name", `{nodeVersion: {version: `+version+`, job: {
		metadata: {labels: {team: platform}},
		spec: {
			initContainers: [{name: fetch, image: "fetch:$(ROLLBOOK_VERSION)"}],
			containers: [{name: upgrade, image: "upgrade:$(ROLLBOOK_VERSION)", env: [{name: OWN, value: kept}]}]}}}}`)

	for _, step := range []struct{ node, role, first string }{{"cp-01", "control-plane", "true"}, {"app-01", "worker", "false"}} {
		pod := runner.waitJobPod(step.node)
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

		c.setKubeletVersion(step.node, version)
		runner.succeed(step.node)
	}
	r.waitCleanedUp()
	assert.Equal(t, []string{"cp-01", "app-01"}, runner.startedSteps())
}

func TestAFailedValidationJobIsKeptAndFailsTheDriversNodeUntilRetry(t *testing.T) {
	const node = "app-01"
	c := newVersionCluster(t, 0, 1)
	check := jobRunner{c}
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver}, 1)
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout(jobValidation)

	r.waitNode(node, "Verifying", "PodNotReady")
	c.barrier()
	assert.Empty(t, c.jobs(), "the driver is not Ready yet")
	refused := c.cli("retry", r.name)
	assert.Equal(t, 1, refused.Code)
	assert.Contains(t, refused.Stderr, "has no failed node")

	c.makeDriverReady(node, stuckImage)
	check.fail(node)
	failed := r.waitNode(node, "Failed", "ValidationFailed")
	assert.True(t, c.waitStateLabel(node, "failed").Spec.Unschedulable)
	jobs := c.jobs()
	require.Len(t, jobs, 1)
	assert.Equal(t, driver, jobs[0].Labels[v1alpha1.RolloutLabel])
	assert.Contains(t, failed.Message, jobs[0].Name)

	old := c.driverPod(node)
	retried := c.mustRun("retry", r.name)
	assert.Contains(t, retried.Stdout, node)
	c.waitReplacementPod(*old)
	c.makeDriverReady(node, stuckImage)
	check.succeed(node)
	r.waitCleanedUp()
	r.waitUpgraded(node, node)
	assert.Equal(t, []string{node, node}, check.startedSteps())
}

func TestAValidationJobRunsAfterTheVersionChangesAndMustSucceedBeforeTheRelease(t *testing.T) {
	const node = "app-01"
	c := newVersionCluster(t, 0, 1)
	runner := jobRunner{c}
	c.rollbook.start()
	r := c.applyVersionRollout(toNewVersion+stepJob, jobValidation)

	assert.Equal(t, "upgrade", runner.waitJobPod(node).Spec.Containers[0].Image)
	runner.succeed(node)
	r.waitNode(node, "Verifying", "AwaitingVersion")
	c.barrier()
	assert.Equal(t, []string{node}, runner.startedSteps(), "the node has not shown the version yet")

	c.setKubeletVersion(node, newVersion)
	assert.Equal(t, "check", runner.waitJobPod(node).Spec.Containers[0].Image)
	c.assertOnlyClaimed(node)
	runner.succeed(node)
	r.waitCleanedUp()
	assert.Equal(t, []string{node, node}, runner.startedSteps())
}

func TestAStepsJobIsDeletedIfItStillRunsAfterTheVersionChanges(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	runner := jobRunner{c}
	c.rollbook.start()
	r := c.applyVersionRollout(toNewVersion+stepJob, "")
	runner.waitStepRequested("app-01")

	c.setKubeletVersion("app-01", newVersion)
	r.waitCleanedUp()
	for _, job := range c.jobs() {
		assert.NotNil(t, job.DeletionTimestamp, "the Job %s was not deleted before the release", job.Name)
	}
	c.eventually(func(context.Context) error {
		if jobs := c.jobs(); len(jobs) > 0 {
			return fmt.Errorf("the Job %s is still there", jobs[0].Name)
		}
		return nil
	})
	assert.Equal(t, []string{"app-01"}, runner.startedSteps())
	c.assertNoneFailed()
}

func TestWhyShowsAFailedStepsMessageAndWhereTheLogOfTheLastJobIs(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	c.rollbook.start()
	r := c.applyVersionRollout(toNewVersion+"verify: Step, "+stepJob, "")
	step := jobRunner{c}
	pod := step.waitJobPod("app-01")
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
	r.waitCleanedUp()
	jobs := c.jobs()
	if assert.Len(t, jobs, 1) {
		assert.Contains(t, c.why("app-01"), jobs[0].Name+" succeeded, and is kept")
	}
}
