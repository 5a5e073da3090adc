package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// RolloutKind is the kind that Rollout reads.
var RolloutKind = v1alpha1.GroupVersion.WithKind("NodeRollout")

var specSchema = sync.OnceValues(func() (*spec.Schema, error) {
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema spec.Schema }
			}
		}
	}
	if err := yaml.Unmarshal([]byte(crdText), &crd); err != nil {
		return nil, fmt.Errorf("the built-in CRD does not parse: %w", err)
	}
	return new(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]), nil
})

// Rollout returns a NodeRollout as the API server would store it, or the reason
// for which it would refuse it. It asks no server: the schema is that of the built-in CRD.
func Rollout(o Object) (*unstructured.Unstructured, error) {
	head, err := Decode[struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            json.RawMessage   `json:"spec"`
		Status          json.RawMessage   `json:"status"`
	}](o)
	if err != nil {
		return nil, err
	}
	// kubectl drops the namespace that Helm and Kustomize give every object.
	meta := metav1.ObjectMeta{Name: head.Metadata.Name, Labels: head.Metadata.Labels, Annotations: head.Metadata.Annotations}
	if wrong := apivalidation.ValidateObjectMeta(&meta, false, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")); len(wrong) > 0 {
		return nil, wrong[0]
	}
	if o.content["spec"] == nil {
		return nil, errors.New("spec: is required")
	}
	schema, err := specSchema()
	if err != nil {
		return nil, err
	}
	content := runtime.DeepCopyJSONValue(o.content["spec"])
	if err := walk("spec", schema, content, complete); err != nil {
		return nil, err
	}
	if wrong := validate.NewSchemaValidator(schema, nil, "spec", strfmt.Default).Validate(content).Errors; len(wrong) > 0 {
		return nil, errors.New(slices.Min(plainly(wrong)))
	}
	if err := walk("spec", schema, content, check); err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{Object: map[string]any{"spec": content}}
	u.SetGroupVersionKind(RolloutKind)
	u.SetName(meta.Name)
	u.SetAnnotations(meta.Annotations)
	return u, nil
}

// plainly rewords the validator's errors, which are written for a request's body.
func plainly(wrong []error) (messages []string) {
	for _, err := range wrong {
		message := strings.Replace(err.Error(), " in body ", ": ", 1)
		if path, _, either := strings.Cut(message, " must validate at least one schema"); either {
			return []string{strings.Trim(path, `"`) + ": must be a whole number or a percentage"}
		}
		message = strings.Replace(message, "should match '"+percentText.String()+"'", "must be a number from 1, or a percentage from 1% to 100%", 1)
		messages = append(messages, message)
	}
	return messages
}

// walk visits a value and then each part of it that the schema describes.
func walk(path string, s *spec.Schema, value any, visit func(string, *spec.Schema, any) error) error {
	err := visit(path, s, value)
	switch v := value.(type) {
	case map[string]any:
		for _, name := range names(v) {
			if property, known := s.Properties[name]; known && err == nil {
				err = walk(path+"."+name, &property, v[name], visit)
			}
		}
	case []any:
		for i := 0; i < len(v) && s.Items != nil && err == nil; i++ {
			err = walk(fmt.Sprintf("%s[%d]", path, i), s.Items.Schema, v[i], visit)
		}
	}
	return err
}

// complete does to a mapping what the API server does before it validates.
func complete(path string, s *spec.Schema, value any) error {
	if list, ok := value.([]any); ok && s.MaxItems != nil && int64(len(list)) > *s.MaxItems {
		return fmt.Errorf("%s: has %d entries, and the limit is %d", path, len(list), *s.MaxItems)
	}
	fields, ok := value.(map[string]any)
	if open, _ := s.Extensions.GetBool("x-kubernetes-preserve-unknown-fields"); !ok || open || !s.Type.Contains("object") {
		return nil
	}
	for _, name := range names(fields) {
		if _, known := s.Properties[name]; !known && s.AdditionalProperties == nil {
			return UnknownField(path, name, names(s.Properties))
		}
	}
	maps.DeleteFunc(fields, func(_ string, v any) bool { return v == nil })
	for name, property := range s.Properties {
		if _, given := fields[name]; !given && property.Default != nil {
			fields[name] = runtime.DeepCopyJSONValue(property.Default)
			if number, is := property.Default.(float64); is {
				fields[name] = int64(number)
			}
		}
	}
	return nil
}

// check applies Kubernetes' extensions to a value that is otherwise valid.
func check(path string, s *spec.Schema, value any) error {
	if kind, _ := s.Extensions.GetString("x-kubernetes-list-type"); kind == "set" || kind == "map" {
		keys, _ := s.Extensions.GetStringSlice("x-kubernetes-list-map-keys")
		items, _ := value.([]any)
		seen := map[string]bool{}
		for i, item := range items {
			if len(keys) > 0 {
				item = operand{item}.get(keys[0]).value
			}
			key := fmt.Sprint(item)
			if seen[key] {
				return fmt.Errorf("%s[%d]: %q is in the list twice", path, i, key)
			}
			seen[key] = true
		}
	}
	for _, r := range rulesOf(s) {
		if holds := twins[r.Rule]; holds != nil && !holds(operand{value}) {
			return fmt.Errorf("%s%s: %s", path, r.FieldPath, cmp.Or(r.Message, r.Rule))
		}
	}
	return nil
}
