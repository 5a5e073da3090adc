package lab_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

func pullPod(name, node string, images ...string) lab.Workload {
	return lab.Workload{Name: name, Node: node, Edit: func(template *corev1.PodTemplateSpec) {
		template.Annotations, template.Spec.Containers, template.Spec.RestartPolicy = nil, nil, corev1.RestartPolicyNever
		for i, image := range images {
			template.Spec.Containers = append(template.Spec.Containers, corev1.Container{Name: string(rune('a' + i)), Image: image, Command: []string{lab.PullCommand}})
		}
	}}
}

func hasFailed(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed }

func TestPullPodsBehaveAsTheirImagesSay(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	require.NoError(t, l.AddNodes(ctx, lab.Node{Name: "a"}, lab.Node{Name: "b"}))
	began := time.Now()
	for _, w := range []lab.Workload{
		pullPod("slow", "a", "init:v1", lab.SlowImage("crash:v1", 500*time.Millisecond)),
		pullPod("endless", "a", lab.SlowImage("driver:v1", time.Hour)),
		pullPod("missing", "a", "driver:unpullable"),
		pullPod("invalid", "a", "Driver:v1"),
		pullPod("here", "a", "init:v1", lab.ImageMissingOn("driver:v1", "a")),
		pullPod("elsewhere", "b", lab.ImageMissingOn("driver:v1", "a")),
	} {
		require.NoError(t, l.AddPod(ctx, w))
	}
	statuses := waitForPod(t, l, "slow", "a", hasFailed).Status.ContainerStatuses
	assert.GreaterOrEqual(t, time.Since(began), 500*time.Millisecond)
	require.Len(t, statuses, 2)
	for _, status := range statuses {
		assert.Equal(t, "StartError", status.State.Terminated.Reason)
		assert.EqualValues(t, 128, status.State.Terminated.ExitCode)
		assert.Contains(t, status.ImageID, "@sha256:")
	}
	waitForPod(t, l, "elsewhere", "b", hasFailed)
	waitForPod(t, l, "invalid", "a", waitingFor("InvalidImageName"))
	waitForPod(t, l, "endless", "a", waitingFor("ContainerCreating"))
	missing := waitForPod(t, l, "missing", "a", waitingFor("ImagePullBackOff"))
	assert.Contains(t, missing.Status.ContainerStatuses[0].State.Waiting.Message, "driver:unpullable: not found")
	waitForPod(t, l, "here", "a", func(pod *corev1.Pod) bool {
		s := pod.Status.ContainerStatuses
		return len(s) == 2 && s[0].State.Terminated != nil && s[1].State.Waiting.Reason == "ImagePullBackOff" && !hasFailed(pod)
	})

	for _, name := range []string{"here", "endless"} {
		require.NoError(t, l.FinishPull(ctx, "default", name))
		waitForPod(t, l, name, "a", hasFailed)
	}
}

func TestAllowPullPodsCoversOneNamespace(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	require.NoError(t, l.Grant(ctx, lab.Rollbook))
	require.NoError(t, l.AllowPullPods(ctx, "gpu"))

	core := kubernetes.NewForConfigOrDie(l.Config(lab.Rollbook)).CoreV1()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pull"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "a"}}}}
	_, err := core.Pods("gpu").Create(ctx, pod, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = core.Pods("default").Create(ctx, pod, metav1.CreateOptions{})
	require.True(t, apierrors.IsForbidden(err), err)
}
