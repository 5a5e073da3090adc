package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/rollbook/rollbook/internal/typo"
)

// Decode fills in a typed object, and refuses a field that the type lacks.
func Decode[T any](o Object) (*T, error) {
	data, err := json.Marshal(o.content)
	if err != nil {
		return nil, err
	}
	return DecodeField[T]("", data)
}

// DecodeField is Decode for a field that was left as raw JSON. path names the field in errors. Empty data gives the zero value.
func DecodeField[T any](path string, data json.RawMessage) (*T, error) {
	typed := new(T)
	if len(data) == 0 {
		return typed, nil
	}
	unknown, err := kjson.UnmarshalStrict(data, typed, kjson.DisallowUnknownFields)
	if err != nil {
		return nil, wrongValueIn(reflect.TypeFor[T](), path, data, err)
	}
	if len(unknown) == 0 {
		return typed, nil
	}
	field, ok := errors.AsType[kjson.FieldError](unknown[0])
	if !ok {
		return nil, unknown[0]
	}
	return nil, unknownFieldIn(reflect.TypeFor[T](), path, field.FieldPath())
}

func join(path, field string) string { return strings.Trim(path+"."+field, ".") }

// UnknownField is the error for a field that is not among those known at path.
func UnknownField(path, field string, known []string) error {
	if near := Nearest(field, known); near != "" {
		return fmt.Errorf("unknown field %q; did you mean %q?", join(path, field), near)
	}
	return fmt.Errorf("unknown field %q; check its spelling and its indentation", join(path, field))
}

// unknownFieldIn is UnknownField for a field at some depth in a value of type t, which is itself at path.
func unknownFieldIn(t reflect.Type, path, fieldPath string) error {
	parts := strings.Split(fieldPath, ".")
	parents, field := parts[:len(parts)-1], parts[len(parts)-1]
	for _, parent := range parents {
		name, _, _ := strings.Cut(parent, "[")
		t = fieldsOf(t)[name]
	}
	return UnknownField(join(path, strings.Join(parents, ".")), field, sortedKeys(fieldsOf(t)))
}

// fieldsOf returns the JSON fields of a struct, also behind pointers and slices. Any other type has none, and nor has nil.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	switch {
	case t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice):
		return fieldsOf(t.Elem())
	case t == nil || t.Kind() != reflect.Struct:
		return nil
	}
	fields := map[string]reflect.Type{}
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Type
		} else if f.Anonymous {
			maps.Copy(fields, fieldsOf(f.Type))
		}
	}
	return fields
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// Nearest returns the known word that this one is probably a typo of, or "" if there is none.
func Nearest(word string, known []string) (nearest string) {
	limit := min(len(word)/4, 2) + 1
	for _, k := range known {
		if len(word) > len(k)+2 || len(k) > len(word)+2 {
			continue
		}
		if d := typo.Distance(strings.ToLower(word), strings.ToLower(k)); d < limit {
			nearest, limit = k, d
		}
	}
	return nearest
}
