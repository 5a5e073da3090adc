package slim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/internal/event"
)

func TestAdmissionMayChangeWhatAJobRunsButNotWhenOrWhere(t *testing.T) {
	template := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "up", Image: "up"}}}}
	sent := NewJob(event.Ref{Name: "job"}, &event.Rollout{Ref: event.Ref{Name: "k8s"}}, &event.Node{Ref: event.Ref{Name: "a"}}, event.JobRequest{}, template)
	altered := func(change func(*batchv1.Job)) []string {
		admitted := sent.DeepCopy()
		change(admitted)
		return AlteredJobFields(sent, admitted)
	}

	assert.Empty(t, altered(func(j *batchv1.Job) {
		j.Labels["team"], j.Spec.Template.Spec.Containers[0].Image, j.Spec.Completions = "platform", "mirror/up", new(int32(1))
	}))
	for field, change := range map[string]func(*batchv1.Job){
		"metadata.name":                    func(j *batchv1.Job) { j.Name = "other" },
		"label rollbook.dev/rollout":       func(j *batchv1.Job) { j.Labels = nil },
		"annotation rollbook.dev/for":      func(j *batchv1.Job) { j.Annotations = nil },
		"spec.suspend":                     func(j *batchv1.Job) { j.Spec.Suspend = nil },
		"spec.backoffLimit":                func(j *batchv1.Job) { j.Spec.BackoffLimit = new(int32(6)) },
		"spec.completions":                 func(j *batchv1.Job) { j.Spec.Completions = new(int32(2)) },
		"spec.parallelism":                 func(j *batchv1.Job) { j.Spec.Parallelism = new(int32(0)) },
		"spec.template.spec.nodeName":      func(j *batchv1.Job) { j.Spec.Template.Spec.NodeName = "" },
		"spec.template.spec.restartPolicy": func(j *batchv1.Job) { j.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyOnFailure },
	} {
		assert.Equal(t, []string{field}, altered(change))
	}
}
