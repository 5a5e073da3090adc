package slim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

func rolloutOf(t *testing.T, annotated, nodeVersion string) *event.Rollout {
	var u unstructured.Unstructured
	require.NoError(t, u.UnmarshalJSON([]byte(`{"kind":"NodeRollout","spec":{"nodeVersion":{`+nodeVersion+`}}}`)))
	u.SetAnnotations(map[string]string{v1alpha1.UpgradeTo: annotated})
	return slim.Rollout(&u)
}

func TestTheVersionComesFromTheSpecOrTheAnnotation(t *testing.T) {
	for _, c := range []struct{ annotated, spec, version, problem string }{
		{" v1.34.3\n", `"agent":{}`, "v1.34.3", ""},
		{"1.34.3", `"version":"v1.34.3"`, "v1.34.3", ""},
		{"", `"version":"2026-06","verify":"Reboot"`, "2026-06", ""},
		{"", `"version":"v1.34"`, "", "does not parse"},
		{"v1.34.2", `"version":"v1.34.3"`, "", "and the annotation"},
		{"a; rm -rf /", `"verify":"Step"`, "", "is no version"},
	} {
		spec := rolloutOf(t, c.annotated, c.spec).Spec.Version
		require.Equal(t, c.version, spec.Version, c)
		require.Equal(t, c.problem == "", spec.Problem == "", c)
		require.Contains(t, spec.Problem, c.problem)
	}
}

func TestJobTemplateIsHashedAndParsedStrictly(t *testing.T) {
	template := `"version":"v1.34.3","job":{"spec":{"containers":[{"name":"up","args":["hunter2"]}]}}`
	fact := rolloutOf(t, "", template)
	record, err := event.Encode(event.Event{Body: fact})
	require.NoError(t, err)
	require.NotContains(t, string(record), "hunter2")
	require.NotEqual(t, fact.Spec.Version.Job, rolloutOf(t, "", strings.Replace(template, "hunter2", "other", 1)).Spec.Version.Job)

	require.Contains(t, rolloutOf(t, "", strings.Replace(template, "args", "argz", 1)).Invalid, "spec.containers[0].argz")
}

func TestAJobIsNotResumedASecondTime(t *testing.T) {
	rollout, node := event.Ref{Name: strings.Repeat("a", 53) + "." + strings.Repeat("b", 100), UID: "r"}, &event.Node{Ref: event.Ref{Name: "a", UID: "n"}}
	job := slim.NewJob(event.Ref{Name: "j"}, &event.Rollout{Ref: rollout}, node, event.JobRequest{}, &corev1.PodTemplateSpec{})
	require.Empty(t, validation.IsValidLabelValue(job.Labels[v1alpha1.RolloutLabel]))
	job.Generation = 1
	require.Equal(t, &event.Job{Ref: event.Ref{Name: "j"}, Node: node.Ref, Rollout: rollout, Unstarted: true}, slim.Job(job))

	job.Generation = 3
	require.False(t, slim.Job(job).Unstarted)
	require.True(t, slim.Job(job).Failed)
	require.Nil(t, slim.Job(&batchv1.Job{}))
}

func TestKilledPodIsDistinguishedFromFailedPod(t *testing.T) {
	for ended, killed := range map[corev1.ContainerStateTerminated]bool{
		{ExitCode: 1, Reason: "Error"}: false, {ExitCode: 137, Reason: "OOMKilled"}: false,
		{ExitCode: 143, Reason: "Error"}: true, {ExitCode: 255, Reason: "Unknown"}: true,
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "a"}, ObjectMeta: metav1.ObjectMeta{
			Labels: map[string]string{v1alpha1.RolloutLabel: "k8s"}, OwnerReferences: []metav1.OwnerReference{{Kind: "Job", UID: "j", Controller: new(true)}},
		}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Terminated: &ended}}}
		require.Equal(t, killed, slim.Pod(pod).Killed, ended)
	}
}
