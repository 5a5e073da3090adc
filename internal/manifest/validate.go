package manifest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// store returns the object as the API server would store it, or the reason why the server would refuse to create it.
func (s *crdSchema) store(o Object) (*unstructured.Unstructured, error) {
	top, err := Decode[struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            json.RawMessage   `json:"spec"`
		Status          json.RawMessage   `json:"status"`
	}](o)
	if err != nil {
		return nil, err
	}
	// The namespace is left out. Helm and Kustomize give one to every object, and kubectl drops it.
	meta := metav1.ObjectMeta{Name: top.Metadata.Name, Labels: top.Metadata.Labels, Annotations: top.Metadata.Annotations}
	if errs := apivalidation.ValidateObjectMeta(&meta, false, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")); len(errs) > 0 {
		return nil, errs[0]
	}
	u := &unstructured.Unstructured{Object: map[string]any{"spec": runtime.DeepCopyJSONValue(o.content["spec"])}}
	u.SetGroupVersionKind(o.GroupVersionKind)
	u.SetName(meta.Name)
	u.SetAnnotations(meta.Annotations)
	if err := s.defaultAndValidate(u); err != nil {
		return nil, err
	}
	// The schema may have a default for the status too, but only the spec was read.
	delete(u.Object, "status")
	return u, nil
}

// defaultAndValidate takes the API server's steps in the server's order, and stops at the first that fails.
// Of several errors it returns the first in the alphabet, because their order is random.
func (s *crdSchema) defaultAndValidate(u *unstructured.Unstructured) error {
	if err := checkLists(nil, s.structural, u.Object); err != nil {
		return err
	}
	if unknown := pruning.PruneWithOptions(u.Object, s.structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}); len(unknown) > 0 {
		return unknownFieldIn(s.goType, "", unknown[0])
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(u.Object, s.structural)
	defaulting.Default(u.Object, s.structural)
	if errs := validate.NewSchemaValidator(s.structural.ToKubeOpenAPI(), nil, "", strfmt.Default).Validate(u.Object).Errors; len(errs) > 0 {
		return errors.New(slices.Min(schemaMessages(errs)))
	}
	if errs := listtype.ValidateListSetsAndMaps(nil, s.structural, u.Object); len(errs) > 0 {
		first := slices.MinFunc(errs, byField)
		return fmt.Errorf("%w; it is in the list twice, so keep one", first)
	}
	if errs, _ := s.rules.Validate(context.Background(), nil, s.structural, u.Object, nil, celconfig.RuntimeCELCostBudget); len(errs) > 0 {
		first := slices.MinFunc(errs, byField)
		return fmt.Errorf("%s: %s", first.Field, first.Detail)
	}
	return nil
}

// checkLists refuses two mistakes in lists before the libraries see them. They would report a missing
// dash as an unknown field, and take minutes on a very long list of wrong entries.
func checkLists(path *field.Path, s *schema.Structural, value any) error {
	switch v := value.(type) {
	case map[string]any:
		if s.Type == "array" {
			return fmt.Errorf("%s: must be a list; start each entry with a dash", path)
		}
		for _, name := range sortedKeys(s.Properties) {
			if err := checkLists(path.Child(name), new(s.Properties[name]), v[name]); err != nil {
				return err
			}
		}
	case []any:
		if rules := s.ValueValidation; rules != nil && rules.MaxItems != nil && int64(len(v)) > *rules.MaxItems {
			return fmt.Errorf("%s: has %d entries, and the limit is %d", path, len(v), *rules.MaxItems)
		}
		for i := 0; i < len(v) && s.Items != nil; i++ {
			if err := checkLists(path.Index(i), s.Items, v[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func byField(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) }

var unquoted = regexp.MustCompile(`must be of type string: "(boolean|integer|number)"$`)

// schemaMessages rewords the schema validator's errors, which are written about the body of a request.
func schemaMessages(errs []error) (messages []string) {
	for _, err := range errs {
		message := strings.TrimPrefix(strings.Replace(err.Error(), " in body ", ": ", 1), ".")
		if path, _, intOrString := strings.Cut(message, " must validate at least one schema"); intOrString {
			return []string{strings.Trim(path, `"`) + ": must be a whole number or a percentage"}
		}
		if path, outOfRange := strings.CutPrefix(message, "Checked value must be of type integer with format int32 in "); outOfRange {
			return []string{path + ": must be a whole number of at most 2147483647"}
		}
		if strings.Contains(message, "must be of type date-time") {
			message += "; give a date, a time and a zone, such as 2026-12-20T00:00:00Z or 2026-12-20T00:00:00+01:00"
		}
		if unquoted.MatchString(message) {
			message += "; put the value in quotes"
		}
		messages = append(messages, strings.Replace(message, `should match '^([1-9][0-9]?|100)%$'`, "must be a number from 1, or a percentage from 1% to 100%", 1))
	}
	return messages
}
