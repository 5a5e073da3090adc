package slim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

func podWith(meta metav1.ObjectMeta, status corev1.PodStatus) *event.Pod {
	return slim.Pod(&corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: "a"}, Status: status})
}

func TestFailedPullIsDistinguishedFromInvalidImageName(t *testing.T) {
	for reason, want := range map[string]event.Pull{
		"ErrImagePull": event.PullFails, "ImagePullBackOff": event.PullFails, "ErrImageNeverPull": event.PullFails,
		"InvalidImageName": event.PullInvalid, "ContainerCreating": "", "CrashLoopBackOff": "",
	} {
		waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
		status := corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{{State: waiting}}}
		assert.Equal(t, want, podWith(metav1.ObjectMeta{OwnerReferences: ofDaemonSet}, status).Pull, reason)
	}
}

func TestALongMessageAboutAPullKeepsTheRegistrysAnswer(t *testing.T) {
	image := "registry.example.com/platform/nvidia/driver@sha256:" + strings.Repeat("0", 64)
	status := corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{backingOff(image)}}
	assert.Regexp(t, image+": not found$", podWith(metav1.ObjectMeta{OwnerReferences: ofDaemonSet}, status).Problem)
}

func TestAPodThatTheKubeletRefusedHasItsReason(t *testing.T) {
	status := corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfcpu", Message: "Pod was rejected"}
	assert.Equal(t, "OutOfcpu: Pod was rejected", podWith(metav1.ObjectMeta{OwnerReferences: ofDaemonSet}, status).Problem)
}

func TestAFailedJobHasTheEndOfItsLogOnOneLine(t *testing.T) {
	meta := metav1.ObjectMeta{
		Labels:          map[string]string{v1alpha1.RolloutLabel: "k8s"},
		OwnerReferences: []metav1.OwnerReference{{Kind: "Job", UID: "job", Controller: new(true)}},
	}
	ended := &corev1.ContainerStateTerminated{ExitCode: 100, Reason: "Error", Message: strings.Repeat("ünpacking\n", 200) + "E: no such package\n"}
	status := corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{Name: "up", State: corev1.ContainerState{Terminated: ended}}}}
	assert.Regexp(t, `^container up: Error with exit code 100: ….* ünpacking E: no such package$`, podWith(meta, status).Problem)
}
