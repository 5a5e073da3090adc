package e2e

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

const (
	// apps is the namespace of the workloads that a drain moves.
	apps = "apps"
	// stuckImage cannot be pulled, so it keeps a node in Verifying until the test calls makeDriverReady.
	stuckImage = "driver:unpullable"
	// forever is longer than any test runs.
	forever = time.Hour
)

// blockDrain leaves a terminating pod on the node, so that a drain cannot finish until release is called.
func (c *cluster) blockDrain(node string) (release func()) {
	c.t.Helper()
	name := "terminating-on-" + node
	c.must(c.AddPod(c.ctx, lab.Workload{Namespace: apps, Name: name, Node: node, StopDelay: forever}))
	c.must(c.WaitReady(c.ctx, apps, name, 1))
	c.must(c.Client.CoreV1().Pods(apps).Delete(c.ctx, name, metav1.DeleteOptions{}))
	return func() {
		c.t.Helper()
		c.must(c.RemovePod(c.ctx, apps, name))
	}
}

// waitDriverPod waits until the node's one driver pod has the image and a status, and returns it.
func (c *cluster) waitDriverPod(node, image string) *corev1.Pod {
	c.t.Helper()
	var pod *corev1.Pod
	c.must(lab.Wait(c.ctx, func(ctx context.Context) (err error) {
		pod, err = c.PodOn(ctx, gpu, driver, node)
		if err == nil && (pod.Spec.Containers[0].Image != image || len(pod.Status.ContainerStatuses) == 0) {
			return fmt.Errorf("pod %s on %s has not reported on %s", pod.Name, node, image)
		}
		return err
	}))
	return pod
}

// makeDriverReady waits until the node's driver pod has the image and has reported a status,
// and then sets it Ready.
func (c *cluster) makeDriverReady(node, image string) {
	c.t.Helper()
	c.must(c.SetPodState(c.ctx, gpu, c.waitDriverPod(node, image).Name, lab.PodState{Ready: true}))
}
