package slim_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

func ownedBy(kind, name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: kind, Name: name, Controller: new(true)}}},
		Spec:       corev1.PodSpec{NodeName: "a"},
	}
}

func TestTheOwnerIsTheTopOneThatThePodShows(t *testing.T) {
	for _, c := range []struct {
		kind, name, hash string
		want             event.Owner
	}{
		{"ReplicaSet", "web-api-7d9f", "7d9f", "Deployment/web-api"},
		{"ReplicaSet", "web-api-7d9f", "", "ReplicaSet/web-api-7d9f"},
		{"ReplicaSet", "by-hand", "7d9f", "ReplicaSet/by-hand"},
		{"StatefulSet", "db-7d9f", "7d9f", "StatefulSet/db-7d9f"},
		{"Job", "train", "", "Job/train"},
		{"DaemonSet", "driver", "", ""},
	} {
		pod := ownedBy(c.kind, c.name)
		pod.Labels = map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: c.hash}
		require.Equal(t, c.want, slim.Pod(pod).Owner)
	}
}

func TestAReplicaIsRecordedBeforeItHasANode(t *testing.T) {
	pod := ownedBy("StatefulSet", "db")
	pod.Spec.NodeName = ""
	fact := slim.Pod(pod)
	require.True(t, fact.Unbound)
	require.False(t, fact.CannotBeScheduled())

	for _, reason := range []string{corev1.PodReasonSchedulingGated, corev1.PodReasonUnschedulable} {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: "not yet"}}
		fact = slim.Pod(pod).MergeWith(fact)
		require.True(t, fact.CannotBeScheduled())
		require.Equal(t, reason+": not yet", fact.Problem)
	}
}

func TestAJobsPodWithoutANodeIsRecordedOnceTheSchedulerHasFoundNone(t *testing.T) {
	pod := ownedBy("Job", "train")
	pod.Spec.NodeName = ""
	require.Nil(t, slim.Pod(pod))

	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonSchedulingGated}}
	require.Nil(t, slim.Pod(pod), "a queue can hold very many of these")

	pod.Status.Conditions[0].Reason, pod.Status.Conditions[0].Message = corev1.PodReasonUnschedulable, "0/3 nodes are available"
	first := slim.Pod(pod)
	require.Equal(t, "Unschedulable: 0/3 nodes are available", first.Problem)

	pod.Status.Conditions[0].Message = "0/4 nodes are available"
	require.Equal(t, first, slim.Pod(pod).MergeWith(first), "a new count of nodes is no event")

	pod.OwnerReferences = nil
	require.Nil(t, slim.Pod(pod))
}

func TestOnlyAnnotationsThatAreAskedForAreRecorded(t *testing.T) {
	pod := ownedBy("Job", "train")
	pod.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true", "busy": "a=b", "token": "hunter2", "empty": ""}
	require.Equal(t, []string{"karpenter.sh/do-not-disrupt=true"}, slim.Pod(pod).Annotations)
	require.Equal(t, []string{"busy=a=b", "empty=", "karpenter.sh/do-not-disrupt=true"},
		slim.AnnotatedPod(pod, []string{"karpenter.sh/do-not-disrupt=true", "busy=a=b", "token=other", "empty=", "absent="}).Annotations)
}

func TestRequestsAreAddedUpAndDoNotOverflow(t *testing.T) {
	container := func(cpu, memory, gpus string) corev1.Container {
		return corev1.Container{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory), "nvidia.com/gpu": resource.MustParse(gpus),
		}}}
	}
	pod := ownedBy("Job", "train")
	pod.Spec.Containers = []corev1.Container{container("1500m", "2Ti", "3"), container("100m", "64Mi", "1")}
	require.Equal(t, event.Compute{MilliCPU: 1600, MemoryMiB: 2<<20 + 64}, slim.Pod(pod).Compute)
	require.Equal(t, []event.Device{{Resource: "nvidia.com/gpu", Count: 4}}, slim.Pod(pod).Devices)

	for count := 1; count <= 2; count++ {
		pod.Spec.Containers = slices.Repeat([]corev1.Container{container("1e400", "1e400", "0")}, count)
		require.Equal(t, event.Compute{MilliCPU: math.MaxInt32, MemoryMiB: math.MaxInt32}, slim.Pod(pod).Compute)
	}
}

func TestAnAnnotationThatNoPodCanHaveIsRefused(t *testing.T) {
	for want, annotations := range map[string]map[string]string{
		`spec.waitFor.annotations: "a=b" is not a key`:       {"a=b": "true"},
		"spec.waitFor.annotations: the value of a is longer": {"a": strings.Repeat("x", 257)},
	} {
		_, err := slim.Spec(v1alpha1.NodeRolloutSpec{DaemonSets: []v1alpha1.DaemonSetGroup{{}}, WaitFor: &v1alpha1.WaitFor{Annotations: annotations}}, "")
		require.ErrorContains(t, err, want)
	}
}
