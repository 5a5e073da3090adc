package manifest

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Object is one object of a file, of any kind.
type Object struct {
	schema.GroupVersionKind
	Name string

	file    string
	line    int
	content map[string]any
}

// appendObjects appends the objects in a value. o supplies their file and line and, for the items of
// a typed list such as a NodeRolloutList, their kind.
func appendObjects(objects []Object, o Object, value any) (_ []Object, err error) {
	switch v := value.(type) {
	case nil:
		return objects, nil
	case []any:
		for _, item := range v {
			if objects, err = appendObjects(objects, o, item); err != nil {
				return nil, err
			}
		}
		return objects, nil
	case map[string]any:
		o.content = v
	default:
		return nil, errors.New("this is plain text, not an object with apiVersion and kind; start a comment with #")
	}
	if kind, ok := o.content["kind"].(string); ok {
		o.Kind = kind
	}
	if apiVersion, ok := o.content["apiVersion"].(string); ok {
		o.GroupVersionKind = schema.FromAPIVersionAndKind(apiVersion, o.Kind)
	}
	switch {
	case o.Kind == "":
		return nil, missingField("kind", o.content)
	case o.Version == "":
		return nil, missingField("apiVersion", o.content)
	}
	if kind, isList := strings.CutSuffix(o.Kind, "List"); isList {
		if items, has := o.content["items"]; has {
			if o.Kind = kind; kind == "" {
				o.GroupVersionKind = schema.GroupVersionKind{}
			}
			return appendObjects(objects, o, items)
		} else if kind == "" {
			return nil, missingField("items", o.content)
		}
	}
	metadata, _ := o.content["metadata"].(map[string]any)
	o.Name, _ = metadata["name"].(string)
	return append(objects, o), nil
}

func missingField(field string, content map[string]any) error {
	if near := Nearest(field, sortedKeys(content)); near != "" && near != field {
		return fmt.Errorf("unknown field %q; did you mean %q?", near, field)
	}
	return fmt.Errorf("the object has no %s; give whole Kubernetes objects, such as kubectl get -o yaml prints", field)
}

// String names the object, as in "Plan k3s-server".
func (o Object) String() string { return strings.TrimSpace(o.Kind + " " + o.Name) }

// Wrap puts the object's file, line and name before an error about it.
func (o Object) Wrap(err error) error {
	return fmt.Errorf("%s: line %d: %s: %w", o.file, o.line, o, err)
}

// Is reports whether the object is of a kind. A kind or apiVersion that is nearly right is an
// error, because otherwise a typo would make the caller skip the object silently.
func (o Object) Is(want schema.GroupVersionKind) (bool, error) {
	// No resource has a kind with spaces or with letters outside ASCII, so that is a typo too.
	nearKind := Nearest(o.Kind, []string{want.Kind}) != "" || len(validation.IsDNS1035Label(strings.ToLower(o.Kind))) > 0
	nearGroup := o.Group == "" || Nearest(o.Group, []string{want.Group}) != ""
	if o.GroupVersionKind != want && (nearKind && o.Group == want.Group || nearGroup && o.Kind == want.Kind) {
		return false, o.Wrap(fmt.Errorf("unknown kind %q of apiVersion %q; did you mean %s of %s?", o.Kind, o.GroupVersion(), want.Kind, want.GroupVersion()))
	}
	return o.GroupVersionKind == want, nil
}

// Kinds lists the kinds among the objects, each once.
func Kinds(objects []Object) []string {
	seen := map[string]bool{}
	for _, o := range objects {
		seen[o.GroupKind().String()] = true
	}
	return sortedKeys(seen)
}
