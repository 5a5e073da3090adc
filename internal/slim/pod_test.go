package slim_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

var ofDaemonSet = []metav1.OwnerReference{{Kind: "DaemonSet", UID: "ds", Controller: new(true)}}

func TestNoSecretEntersAFact(t *testing.T) {
	meta := metav1.ObjectMeta{Annotations: map[string]string{"note": "hunter2"}, OwnerReferences: ofDaemonSet}
	spec := corev1.PodSpec{NodeName: "a", Containers: []corev1.Container{{
		Name: "main", Command: []string{"hunter2"}, Args: []string{"hunter2"}, Env: []corev1.EnvVar{{Name: "KEY", Value: "hunter2"}},
	}}}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: spec}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "main", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3, Reason: "Error", Message: "hunter2"}},
	}}
	ds := &appsv1.DaemonSet{ObjectMeta: meta}
	ds.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: meta, Spec: spec}
	revision := &appsv1.ControllerRevision{ObjectMeta: meta}
	var err error
	revision.Data.Raw, err = json.Marshal(ds)
	require.NoError(t, err)

	for _, fact := range []event.Body{slim.Pod(pod), slim.DaemonSet(ds), slim.Revision(revision), slim.Node(&corev1.Node{ObjectMeta: meta})} {
		record, err := event.Encode(event.Event{Body: fact})
		require.NoError(t, err)
		require.NotContains(t, string(record), "hunter2", "%T", fact)
	}
	require.Equal(t, "container main: Error with exit code 3", slim.Pod(pod).Problem)
	require.Equal(t, slim.DaemonSet(ds).Template, slim.Revision(revision).Template)
}

func TestAnUnscheduledDaemonSetPodIsRecordedForItsNode(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: "In", Values: []string{"a"}}},
		}}},
	}}}}
	require.Nil(t, slim.Pod(pod))
	pod.OwnerReferences = ofDaemonSet
	require.Equal(t, &event.Pod{Node: "a", Unbound: true, Controller: "DaemonSet", DaemonSet: "ds"}, slim.Pod(pod))
}

func TestDevicesAreFoundWhereverAPodAsksForThem(t *testing.T) {
	limits := func(name corev1.ResourceName, amount string) corev1.Container {
		return corev1.Container{Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{name: resource.MustParse(amount)}}}
	}
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		NodeName:       "a",
		InitContainers: []corev1.Container{limits("nvidia.com/gpu", "1")},
		Containers:     []corev1.Container{limits("cpu", "1"), limits("example.com/fpga", "0"), limits("nvidia.com/gpu", "2")},
		ResourceClaims: []corev1.PodResourceClaim{{ResourceClaimName: new("shared")}, {ResourceClaimTemplateName: new("template")}},
	}}
	pod.Status.ResourceClaimStatuses = []corev1.PodResourceClaimStatus{{ResourceClaimName: new("made")}}
	fact := slim.Pod(pod)
	require.Equal(t, []string{"nvidia.com/gpu"}, fact.Resources)
	require.Equal(t, []string{"made", "shared"}, fact.ResourceClaims)
}

func TestALongMessageIsCutBetweenCharacters(t *testing.T) {
	text := slim.Text("x" + strings.Repeat("é", 1000))
	require.True(t, utf8.ValidString(text))
	require.Less(t, len(text), 410)
}
