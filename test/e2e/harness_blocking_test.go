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
	// stuckImage keeps a node in Verifying until heal is called.
	stuckImage = "driver:unpullable"
	// forever outlasts any test.
	forever = time.Hour
)

// blockDrain keeps the node from being empty until the result is called.
func (c *cluster) blockDrain(node string) (release func()) {
	c.t.Helper()
	name := "lingers-on-" + node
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

// makeDriverReady makes the node's driver pod Ready, once it has failed to start on the image.
func (c *cluster) makeDriverReady(node, image string) {
	c.t.Helper()
	c.must(c.SetPodState(c.ctx, gpu, c.waitDriverPod(node, image).Name, lab.PodState{Ready: true}))
}
