package slim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

func pullPodOf(spec *corev1.PodSpec) *corev1.Pod {
	return slim.NewPullPod(event.Ref{Namespace: "gpu", Name: event.PullPodPrefix + "1"}, event.Ref{Name: "driver", UID: "1"}, "a", spec)
}

func TestAPullPodTakesOnlyTheImagesAndWhatPullsThem(t *testing.T) {
	secrets := []corev1.LocalObjectReference{{Name: "registry"}}
	pod := pullPodOf(&corev1.PodSpec{
		ServiceAccountName: "driver", ImagePullSecrets: secrets, HostPID: true, Volumes: []corev1.Volume{{Name: "host"}},
		InitContainers: []corev1.Container{{Image: "setup:v2", ImagePullPolicy: corev1.PullAlways}, {Image: "driver:v2"}},
		Containers:     []corev1.Container{{Image: "driver:v2", Command: []string{"install"}, Env: []corev1.EnvVar{{Name: "KEY"}}}},
	})

	require.Len(t, pod.Spec.Containers, 2, "each image is pulled once")
	assert.Equal(t, "setup:v2", pod.Spec.Containers[0].Image)
	assert.Equal(t, corev1.PullAlways, pod.Spec.Containers[0].ImagePullPolicy)
	assert.Equal(t, "driver:v2", pod.Spec.Containers[1].Image)
	assert.Equal(t, secrets, pod.Spec.ImagePullSecrets)
	assert.Equal(t, "driver", pod.Spec.ServiceAccountName)
	assert.Empty(t, pod.Spec.InitContainers, "one that cannot start would keep the other images from being pulled")
	assert.Empty(t, pod.Spec.Volumes)
	assert.False(t, pod.Spec.HostPID)
	assert.True(t, slim.Pod(pod).IsPullPod())
}

func waitingWith(reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}
}

// creating, startError, notFound and backingOff are what kubelet 1.34 and containerd 1.6 report for a container of a pull pod.
var (
	creating   = waitingWith("ContainerCreating", "")
	startError = corev1.ContainerStatus{ImageID: "setup@sha256:47a2", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: 128, Reason: "StartError",
		Message: `failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: ` +
			`unable to start container process: exec: "/proc/rollbook-pull": stat /proc/rollbook-pull: no such file or directory: unknown`,
	}}}
)

func notFound(image string) corev1.ContainerStatus {
	return waitingWith("ErrImagePull", fmt.Sprintf("rpc error: code = NotFound desc = failed to pull and unpack image %[1]q: failed to resolve reference %[1]q: %[1]s: not found", image))
}

func backingOff(image string) corev1.ContainerStatus {
	return waitingWith("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", image, notFound(image).State.Waiting.Message))
}

func TestAPullIsDoneOnceEveryContainerHasItsImage(t *testing.T) {
	neverCreated := corev1.ContainerStatus{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "ContainerStatusUnknown"}}}
	pending := func(containers ...corev1.ContainerStatus) corev1.PodStatus {
		return corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: containers}
	}
	failed := func(reason, message string, containers ...corev1.ContainerStatus) corev1.PodStatus {
		return corev1.PodStatus{Phase: corev1.PodFailed, Reason: reason, Message: message, ContainerStatuses: containers}
	}
	longName := "123456789012.dkr.ecr.eu-central-1.example.com/platform/nvidia/driver@sha256:" + strings.Repeat("0", 64)
	for name, test := range map[string]struct {
		status  corev1.PodStatus
		pull    event.Pull
		problem string
	}{
		"not seen by the kubelet":          {pending(), "", "^$"},
		"pulling":                          {pending(creating, creating), "", "^$"},
		"one of two pulled":                {pending(startError, creating), "", "^$"},
		"one of two reported":              {pending(startError), "", "^$"},
		"pulled, before the phase follows": {pending(startError, startError), event.PullDone, "^$"},
		"pulled":                           {failed("", "", startError, startError), event.PullDone, "^$"},
		"pulled, and cannot be created":    {pending(startError, waitingWith("CreateContainerError", "executable file not found")), event.PullDone, "^$"},
		"mistyped":                         {pending(startError, notFound("driver:v2x")), event.PullFails, "^ErrImagePull: rpc error.* driver:v2x: not found$"},
		"mistyped, and backing off":        {pending(backingOff("setup:v2x"), startError), event.PullFails, "^ImagePullBackOff: Back-off.* setup:v2x: not found$"},
		"mistyped, with a long name":       {pending(startError, backingOff(longName)), event.PullFails, "^ImagePullBackOff: ….* " + longName + ": not found$"},
		"invalid":                          {pending(creating, waitingWith("InvalidImageName", "must be lowercase")), event.PullInvalid, "^InvalidImageName: must be lowercase$"},
		"rejected":                         {failed("OutOfpods", "Pod was rejected"), "", "^OutOfpods: Pod was rejected$"},
		"evicted during the second pull":   {failed("Evicted", "The node was low on disk", startError, neverCreated), "", "^Evicted: The node was low on disk$"},
	} {
		pod := pullPodOf(&corev1.PodSpec{Containers: []corev1.Container{{Image: "setup:v2"}, {Image: "driver:v2"}}})
		pod.Status = test.status
		fact := slim.Pod(pod)
		assert.Equal(t, test.pull, fact.Pull, name)
		assert.Regexp(t, test.problem, fact.Problem, name)
	}
}
