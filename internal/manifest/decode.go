package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"regexp"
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

// wrongValueIn explains why data did not decode into type t. The library's error has the names of Go's types, and no index
// or map key, so this decodes one entry at a time until it has the innermost that fails.
func wrongValueIn(t reflect.Type, path string, data json.RawMessage, cause error) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for e := range entriesOf(t, path, data) {
		if err := kjson.UnmarshalCaseSensitivePreserveInts(e.data, reflect.New(e.goType).Interface()); err != nil {
			return wrongValueIn(e.goType, e.path, e.data, err)
		}
	}
	// The library does not export the type of this error, so its text is parsed.
	parts := wrongType.FindStringSubmatch(cause.Error())
	if parts == nil {
		return fmt.Errorf("%s: %w", cmp.Or(path, "the object"), cause)
	}
	jsonType, goType := parts[1], parts[2]
	if !decodesItself(t) {
		goType = t.Kind().String()
	}
	if bits, isInteger := strings.CutPrefix(goType, "int"); isInteger && largeNumber.MatchString(jsonType) {
		return fmt.Errorf("%s: %s is too large; it must fit in %s bits", path, valueName(jsonType), cmp.Or(bits, "64"))
	}
	return fmt.Errorf("%s: must be %s, not %s", path, typeName(goType), valueName(jsonType))
}

var (
	wrongType = regexp.MustCompile(`cannot unmarshal (.+) into Go .+ of type (\S+)$`)
	// largeNumber matches a whole number as the library quotes it. It writes one of more than 20 digits with an exponent.
	largeNumber = regexp.MustCompile(`^number (-?\d+|-?[\d.]+e\+\d+)$`)
)

// entry is one value of a list or a mapping, and the type that it is decoded into.
type entry struct {
	path   string
	data   json.RawMessage
	goType reflect.Type
}

// entriesOf yields the entries of data, if it is the list or the mapping that t calls for.
func entriesOf(t reflect.Type, path string, data json.RawMessage) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		var list []json.RawMessage
		var mapping map[string]json.RawMessage
		switch kind := t.Kind(); {
		case decodesItself(t):
		case kind == reflect.Slice && json.Unmarshal(data, &list) == nil:
			for i, item := range list {
				if !yield(entry{fmt.Sprintf("%s[%d]", path, i), item, t.Elem()}) {
					return
				}
			}
		case (kind == reflect.Map || kind == reflect.Struct) && json.Unmarshal(data, &mapping) == nil:
			fields := fieldsOf(t)
			for _, key := range sortedKeys(mapping) {
				goType := fields[key]
				if kind == reflect.Map {
					goType = t.Elem()
				}
				if goType != nil && !yield(entry{join(path, key), mapping[key], goType}) {
					return
				}
			}
		}
	}
}

func decodesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

func typeName(goType string) string {
	switch {
	case goType == "bool":
		return "true or false, without quotes"
	case goType == "string":
		return "text, in quotes if need be"
	case strings.HasPrefix(goType, "int"):
		return "a whole number, without quotes"
	case goType == "slice":
		return "a list"
	case goType == "map" || goType == "struct":
		return "a mapping"
	}
	return "a value of type " + goType
}

func valueName(jsonType string) string {
	return strings.NewReplacer("string", "text", "array", "a list", "object", "a mapping", "bool", "true or false", "number ", "", "number", "a number").Replace(jsonType)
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
