package api

import (
	"reflect"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/query/history"
)

type schema struct {
	Ref        string   `json:"$ref,omitempty"`
	Type       string   `json:"type,omitempty"`
	Format     string   `json:"format,omitempty"`
	Minimum    int      `json:"minimum,omitempty"`
	Maximum    int      `json:"maximum,omitempty"`
	Items      *schema  `json:"items,omitempty"`
	Properties schemas  `json:"properties,omitempty"`
	Required   []string `json:"required,omitempty"`
	Values     *schema  `json:"additionalProperties,omitempty"`
}

// schemas are keyed by name.
type schemas map[string]*schema

func reference(name string) *schema { return &schema{Ref: "#/components/schemas/" + name} }

// of returns the schema of a wire type as encoding/json writes it, and adds the structs in it to known.
func (known schemas) of(t reflect.Type) *schema {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return &schema{Type: "string", Format: "date-time"}
	case kind == reflect.Pointer:
		return known.of(t.Elem())
	case kind == reflect.Slice:
		return &schema{Type: "array", Items: known.of(t.Elem())}
	case kind == reflect.Map:
		return &schema{Type: "object", Values: known.of(t.Elem())}
	case kind == reflect.Struct:
		return known.object(t)
	case kind == reflect.String:
		return &schema{Type: "string"}
	case kind == reflect.Bool:
		return &schema{Type: "boolean"}
	case kind == reflect.Float64:
		return &schema{Type: "number", Format: "double"}
	}
	return &schema{Type: "integer", Format: "int64"}
}

func (known schemas) object(t reflect.Type) *schema {
	name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	if strings.HasPrefix(name, "List[") {
		name = strings.TrimSuffix(name[strings.LastIndex(name, ".")+1:], "]") + "List"
	}
	object := &schema{Type: "object", Properties: schemas{}}
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		key, omitted, _ := strings.Cut(field.Tag.Get("json"), ",")
		object.Properties[key] = known.of(field.Type)
		if omitted == "" {
			object.Required = append(object.Required, key)
		}
	}
	known[name] = object
	return reference(name)
}

func cloudEventSchema() *schema {
	required := []string{"specversion", "id", "source", "type", "datacontenttype", history.SequenceAttribute, history.SummaryAttribute}
	properties := schemas{"time": {Type: "string", Format: "date-time"}, "data": {Type: "object"}}
	for _, name := range append([]string{"subject", "correlationid", "causationid", "rollout", "node"}, required...) {
		properties[name] = &schema{Type: "string"}
	}
	return &schema{Type: "object", Properties: properties, Required: append(required, "time", "data")}
}
