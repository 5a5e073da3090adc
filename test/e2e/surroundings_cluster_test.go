package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/test/lab"
)

func TestWorkersAreNotTakenPastAHostedAPIServer(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	c.setKubelet("app-01", newVersion)
	const ahead = "version: v1.35.1, " + stepAgent
	assert.Equal(t, []string{"Blocks AheadOfServer app-01"}, c.planOf(plannedRollout("k8s", "{nodeVersion: {"+ahead+"}}"), 1).findings())

	c.rollbook.start()
	r := c.rollVersion(ahead, "")
	message := r.waitPhase("Stalled", "AheadOfServer").Message
	assert.Contains(t, message, "which has v1.34")
	assert.Empty(t, c.report().Started)

	c.follow(message)
	byAgent{c}.waitAsked("app-01")
}

func TestAnAutoscalerAnnotationThatSaysFalseIsTrueDuringTheClaimAndPutBack(t *testing.T) {
	const key = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	c := newCluster(t)
	c.addDriver(1)
	c.annotate("node-01", key, "false")
	c.setDriver(stuckImage)
	c.rollbook.start()
	r := c.rollDriver("")
	r.waitNode("node-01", "Verifying", "")
	assert.Equal(t, "true", c.node("node-01").Annotations[key])

	c.heal("node-01", stuckImage)
	r.waitComplete()
	assert.Equal(t, "false", c.node("node-01").Annotations[key])
	assert.NotContains(t, c.node("node-01").Annotations, "karpenter.sh/do-not-disrupt")
}

func TestABudgetHoldsOnlyThePodsThatTheEvictionAPIWouldRefuse(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	for _, app := range []string{"pending", "unready"} {
		c.must(c.AddDeployment(c.ctx, lab.Workload{Namespace: apps, Name: app, Manual: true}))
		c.must(c.SetBudget(c.ctx, lab.Budget{Namespace: apps, App: app, MinAvailable: "1"}))
	}
	c.until(func(ctx context.Context) error {
		pods, err := c.PodsOn(ctx, "node-01")
		if err == nil && len(pods) < 3 {
			return fmt.Errorf("%d pods are bound", len(pods))
		}
		return err
	})
	c.must(c.SetPodState(c.ctx, apps, c.podOf(apps, "unready", "node-01").Name, lab.PodState{}))
	c.setDriver("driver:v2")
	c.waitRevisions(driver, 2)
	planned := plannedRollout(driver, driverSpec(""))
	assert.Equal(t, []string{"Blocks DisruptionBudget node-01"}, c.planOf(planned, 1).findings())

	c.rollbook.start()
	r := c.rollDriver("paused: false")
	assert.Contains(t, r.waitNode("node-01", "Draining", "DisruptionBudget").Message, "budget unready")
	c.rollDriver("paused: true")
	r.waitPhase("Paused", "")

	policy := []byte(`{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}`)
	_, err := c.Client.PolicyV1().PodDisruptionBudgets(apps).Patch(c.ctx, "unready", types.MergePatchType, policy, metav1.PatchOptions{})
	c.must(err)
	assert.Empty(t, c.planOf(planned, 0).findings())
	c.rollDriver("paused: false")
	r.waitUpgraded("node-01")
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
	why := c.succeeds("why", "app-01", "--server", c.rollbook.server).Stdout
	assert.Contains(t, why, "E: no such package")
	assert.NotContains(t, why, "\x1b[31m")

	r.control("retry", "app-01")
	step.succeed("app-01")
	r.waitComplete()
	jobs := c.jobs()
	if assert.Len(t, jobs, 1) {
		assert.Contains(t, c.succeeds("why", "app-01", "--server", c.rollbook.server).Stdout, jobs[0].Name+" succeeded, and is kept")
	}
}
