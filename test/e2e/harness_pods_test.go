package e2e

import (
	"context"
	"fmt"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

// addBarePod adds a Ready pod without a controller to the namespace apps.
func (c *cluster) addBarePod(w lab.Workload) corev1.Pod {
	c.t.Helper()
	w.Namespace = apps
	c.must(c.AddPod(c.ctx, w))
	c.must(c.WaitReady(c.ctx, apps, w.Name, 1))
	return c.onlyPod(w.Name)
}

// addPodWithBlockingPDB adds a one-pod Deployment on the node, and a PodDisruptionBudget of the same name
// that allows no eviction. The PDB is an operator's, so rollbook drains the node all the same, and gets stuck.
func (c *cluster) addPodWithBlockingPDB(name, node string) {
	c.t.Helper()
	c.addDeployment(lab.Workload{Namespace: apps, Name: name, NodeSelector: pinnedTo(node)})
	c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: name, MinAvailable: "1", Owned: true}))
}

// onlyPod returns the one pod of a workload in the namespace apps.
func (c *cluster) onlyPod(app string) corev1.Pod {
	c.t.Helper()
	pods, err := c.Pods(c.ctx, apps, app)
	c.must(err)
	require.Len(c.t, pods, 1)
	return pods[0]
}

// podOf returns the one pod that a workload has on the node.
func (c *cluster) podOf(namespace, app, node string) corev1.Pod {
	c.t.Helper()
	pod, err := c.PodOn(c.ctx, namespace, app, node)
	c.must(err)
	return *pod
}

// waitReplacementPod waits until another pod has taken the place of old, and has reported a status.
func (c *cluster) waitReplacementPod(old corev1.Pod) corev1.Pod {
	c.t.Helper()
	var pod *corev1.Pod
	c.eventually(func(ctx context.Context) (err error) {
		pod, err = c.PodOn(ctx, old.Namespace, old.Labels["app"], old.Spec.NodeName)
		if err == nil && (pod.UID == old.UID || len(pod.Status.ContainerStatuses) == 0) {
			return fmt.Errorf("no successor of pod %s has reported", old.Name)
		}
		return err
	})
	return *pod
}

// waitPodGone waits until the pod's object has been removed.
func (c *cluster) waitPodGone(pod corev1.Pod) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) error {
		pods, err := c.PodsOn(ctx, pod.Spec.NodeName)
		if err == nil && slices.ContainsFunc(pods, func(p corev1.Pod) bool { return p.UID == pod.UID }) {
			return fmt.Errorf("pod %s is still there", pod.Name)
		}
		return err
	})
}

// assertUntouched checks that the pod still exists with the same UID, and is not terminating.
func (c *cluster) assertUntouched(pod corev1.Pod) {
	c.t.Helper()
	now, err := c.Client.CoreV1().Pods(pod.Namespace).Get(c.ctx, pod.Name, metav1.GetOptions{})
	c.must(err)
	assert.Equal(c.t, pod.UID, now.UID, "pod %s was replaced", pod.Name)
	assert.Nil(c.t, now.DeletionTimestamp, "pod %s is being deleted", pod.Name)
}

// blockPodStop keeps the pod terminating, once it is deleted, until release is called.
func (c *cluster) blockPodStop(pod corev1.Pod) (release func()) {
	c.t.Helper()
	c.must(c.SetStopDelay(c.ctx, pod.Namespace, pod.Name, forever))
	return func() {
		c.t.Helper()
		c.must(c.SetStopDelay(c.ctx, pod.Namespace, pod.Name, 0))
	}
}

// orphanPods deletes a DaemonSet, and returns once its pods have lost their owner.
func (c *cluster) orphanPods(namespace, name string) {
	c.t.Helper()
	_, err := c.Kubectl(c.ctx, "--namespace", namespace, "delete", "daemonset", name, "--cascade=orphan")
	c.must(err)
}

// antiAffinityTo returns a template edit that keeps a workload's pods off the nodes that run a pod of the app.
func antiAffinityTo(app string) func(*corev1.PodTemplateSpec) {
	return func(template *corev1.PodTemplateSpec) {
		template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
				TopologyKey:   corev1.LabelHostname,
			}},
		}}
	}
}

// annotated returns a template edit that gives a workload's pods the annotation.
func annotated(key, value string) func(*corev1.PodTemplateSpec) {
	return func(template *corev1.PodTemplateSpec) { template.Annotations[key] = value }
}

// mountSharedMemory is a template edit that adds the /dev/shm which most training jobs have.
func mountSharedMemory(template *corev1.PodTemplateSpec) {
	memory := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}
	template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: "shm", VolumeSource: memory})
	template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "shm", MountPath: "/dev/shm"}}
}

// pinnedTo returns a node selector for one node. Unlike spec.nodeName, it goes through the scheduler, so
// it respects a cordon.
func pinnedTo(node string) map[string]string { return map[string]string{corev1.LabelHostname: node} }
