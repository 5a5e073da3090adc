package slim

import (
	"encoding/json"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollbook/rollbook/internal/event"
)

// templateSource is a place in a rollout that can have the field job.
type templateSource struct {
	request event.JobRequest
	field   string
	// parent is the decoded JSON at field, or nil.
	parent any
}

func templateSources(rollout *unstructured.Unstructured) []templateSource {
	spec, _ := rollout.Object["spec"].(map[string]any)
	sources := []templateSource{
		{event.JobRequest{}, "nodeVersion", spec["nodeVersion"]},
		{event.JobRequest{Validation: true}, "validation", spec["validation"]},
		{event.JobRequest{Prepare: true}, "prepare", spec["prepare"]},
	}
	hooks, _ := spec["hooks"].([]any)
	for i, entry := range hooks {
		hook, _ := entry.(map[string]any)
		name, _ := hook["name"].(string)
		for _, stage := range []event.HookStage{event.Before, event.After} {
			request := event.JobRequest{Hook: event.HookCall{Name: name, Stage: stage}}
			sources = append(sources, templateSource{request, fmt.Sprintf("hooks[%d].%s", i, stage), hook[string(stage)]})
		}
	}
	return sources
}

// PodTemplate returns the template that the request selects, or nil.
func PodTemplate(rollout *unstructured.Unstructured, request event.JobRequest) (*corev1.PodTemplateSpec, error) {
	wanted := event.JobRequest{Validation: request.Validation, Prepare: request.Prepare, Hook: event.HookCall{Name: request.Hook.Name, Stage: request.Hook.Stage}}
	for _, source := range templateSources(rollout) {
		if source.request == wanted {
			return source.template()
		}
	}
	return nil, nil
}

// template rejects unknown fields, because the API server does not validate these templates.
func (s templateSource) template() (*corev1.PodTemplateSpec, error) {
	parent, _ := s.parent.(map[string]any)
	content, found, err := unstructured.NestedMap(parent, "job")
	if err == nil && !found {
		return nil, nil
	}
	template := &corev1.PodTemplateSpec{}
	if err == nil {
		// The executor reads the rollout again, and it may have been edited since it was found valid.
		err = checkNumbers("job", reflect.TypeOf(template), content)
	}
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(content, template, true)
	}
	if err != nil {
		return nil, fmt.Errorf("spec.%s.job is not a pod template: %w", s.field, err)
	}
	return template, nil
}

// templateHash represents a template in the journal, which must not contain its environment or arguments.
func templateHash(t *corev1.PodTemplateSpec) string {
	if t == nil {
		return ""
	}
	// Marshalling a decoded template cannot fail.
	canonical, _ := json.Marshal(t)
	return digest(canonical)
}
