package gates

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestFinishedPodIsIgnoredUnlessAReplicaIsDown(t *testing.T) {
	for _, test := range []struct {
		owner     string
		restart   corev1.RestartPolicy
		ignorable bool
	}{
		{"", corev1.RestartPolicyAlways, true},
		{"ReplicaSet", corev1.RestartPolicyAlways, true},
		{"Job", corev1.RestartPolicyNever, true},
		{"Node", corev1.RestartPolicyOnFailure, true},
		{"Node", corev1.RestartPolicyAlways, false},
		{"DaemonSet", corev1.RestartPolicyAlways, false},
		{"StatefulSet", corev1.RestartPolicyAlways, false},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: test.restart}}
		if test.owner != "" {
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: test.owner, Controller: new(true)}}
		}
		for phase, want := range map[corev1.PodPhase]bool{
			corev1.PodFailed: test.ignorable, corev1.PodSucceeded: test.ignorable, corev1.PodPending: false, corev1.PodRunning: false,
		} {
			pod.Status.Phase = phase
			assert.Equal(t, want, ignorable(pod), "%s, %+v", phase, test)
		}
	}
}
