package e2e

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// failByReboot gives the step's pod the status that a kubelet reports after a reboot, and waits
// until its Job has failed.
func (j jobRunner) failByReboot(running corev1.Pod) {
	c := j.c
	c.t.Helper()
	pods := c.Client.CoreV1().Pods(running.Namespace)
	c.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		pod, err := pods.Get(c.ctx, running.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		pod.Status.Phase, pod.Status.Conditions = corev1.PodFailed, nil
		container := &pod.Status.ContainerStatuses[0]
		container.Ready = false
		container.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Unknown", ExitCode: 255}}
		_, err = pods.UpdateStatus(c.ctx, pod, metav1.UpdateOptions{})
		return err
	}))
	j.waitFailed(running)
}

// waitFailed waits until the pod's Job has failed.
func (j jobRunner) waitFailed(running corev1.Pod) {
	c := j.c
	c.t.Helper()
	c.must(lab.Wait(c.ctx, func(ctx context.Context) error {
		job, err := c.Client.BatchV1().Jobs(running.Namespace).Get(ctx, running.Labels[batchv1.JobNameLabel], metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, condition := range job.Status.Conditions {
			if condition.Type == batchv1.JobFailed {
				return nil
			}
		}
		return errors.New("the Job has not failed")
	}))
}

// assertNoneFailed checks that no node was ever marked as failed.
func (c *cluster) assertNoneFailed() {
	c.t.Helper()
	for _, v := range c.witnessHistory().Nodes {
		assert.NotEqual(c.t, "failed", v.Object.Labels[v1alpha1.State], "the state of %s at revision %d", v.Object.Name, v.Revision)
	}
}

func TestAnUpgradeSurvivesTheAPIServerGoingDownWithItsNode(t *testing.T) {
	c := newVersionClusterWithWitness(t, longLag, 3, 2)
	runner := jobRunner{c}
	c.rollbook.start()
	r := c.applyVersionRollout(toNewVersion+stepJob, looseLimits)
	first := c.waitNextControlPlaneClaimed()
	step := runner.waitJobPod(first)

	c.StopAPIServer()
	c.eventually(func(ctx context.Context) error {
		if c.rollbook.ready(ctx) == nil {
			return errors.New("rollbook has not noticed the outage")
		}
		return nil
	})
	c.rollbook.assertHealthy()
	c.must(c.StartAPIServer(c.ctx))
	c.rollbook.waitReady()

	runner.failByReboot(step)
	r.waitNode(first, "Verifying", "AwaitingVersion")
	c.assertOnlyClaimed(first)
	c.setKubeletVersion(first, newVersion)

	r.finishWorkers(runner, c.finishControlPlane(runner, first)...)
	c.assertNoneFailed()
}

func TestRollbookRebootsItsOwnNodeOnlyOnce(t *testing.T) {
	c := newVersionClusterWithWitness(t, longLag, 0, 2)
	runner := jobRunner{c}
	c.must(c.AddPod(c.ctx, lab.Workload{
		Namespace: ownNamespace, Name: "rollbook-0", Node: "app-01", Labels: map[string]string{"app.kubernetes.io/name": "rollbook"},
	}))
	own := c.podOf(ownNamespace, "rollbook-0", "app-01")
	c.rollbook.env = []string{"POD_NAME=" + own.Name}
	// rollbook normally upgrades its own node last. Cordoning the other node makes it go first.
	c.must(c.Cordon(c.ctx, "app-02"))
	c.rollbook.start()
	r := c.applyVersionRollout("version: june, verify: Reboot, "+stepJob, "maxUnavailable: 2")
	step := runner.waitJobPod("app-01")
	c.must(c.Uncordon(c.ctx, "app-02"))

	c.rollbook.Kill()
	c.must(c.SetNodeReady(c.ctx, "app-01", false))
	c.reboot("app-01")
	runner.waitFailed(step)
	c.rollbook.start()

	runner.succeed("app-02")
	r.waitNode("app-02", "Verifying", "AwaitingReboot")
	c.reboot("app-02")
	r.waitCleanedUp()

	// The nodes themselves record that they were rebooted, so a controller with an empty journal does
	// not reboot them again.
	c.rollbook.stop()
	c.rollbook = c.newController()
	c.rollbook.flags = []string{"--namespace", ownNamespace}
	c.rollbook.start()
	assert.Equal(t, 2, r.waitComplete().Counts["Current"])
	assert.Equal(t, []string{"app-01", "app-02"}, runner.startedSteps())
	c.assertUntouched(own)
	c.assertNoneFailed()
}
