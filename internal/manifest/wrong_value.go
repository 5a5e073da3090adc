package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"regexp"
	"strings"

	kjson "sigs.k8s.io/json"
)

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
