package surface

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
)

// schema is what a client relies on in an OpenAPI schema.
type schema struct {
	Ref        string            `json:"$ref"`
	Type       string            `json:"type"`
	Default    json.RawMessage   `json:"default"`
	Enum       []string          `json:"enum"`
	Required   []string          `json:"required"`
	Properties map[string]schema `json:"properties"`
	Items      *schema           `json:"items"`
	Values     *schema           `json:"additionalProperties"`
}

func (s *schema) lines(at string) []string {
	if s == nil {
		return nil
	}
	lines := []string{at}
	if kind := s.Type + s.Ref; kind != "" {
		lines[0] += " is " + kind
	}
	if s.Default != nil {
		lines = append(lines, at+" defaults to "+string(s.Default))
	}
	for _, value := range s.Enum {
		lines = append(lines, at+" can be "+value)
	}
	for _, name := range s.Required {
		lines = append(lines, at+"."+name+" is required")
	}
	for name, property := range s.Properties {
		lines = append(lines, property.lines(at+"."+name)...)
	}
	return append(append(lines, s.Items.lines(at+"[]")...), s.Values.lines(at+".*")...)
}

func TestTheFieldsOfTheCRDs(t *testing.T) {
	Check(t, "testdata/crd.txt", crdLines(t, "noderollouts"), *rewrite)
	Check(t, "testdata/crd_nodebudgets.txt", crdLines(t, "nodebudgets"), *rewrite)
}

func crdLines(t *testing.T, resource string) []string {
	text, err := fs.ReadFile(module, "deploy/crd/rollbook.dev_"+resource+".yaml")
	require.NoError(t, err)
	var crd struct {
		Metadata struct{ Name string }
		Spec     struct {
			Scope string
			Names struct {
				Kind       string
				ShortNames []string
			}
			Versions []struct {
				Name   string
				Served bool
				Schema struct{ OpenAPIV3Schema schema }
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &crd))
	name := crd.Metadata.Name
	lines := []string{name + " has the kind " + crd.Spec.Names.Kind, name + " has the scope " + crd.Spec.Scope}
	for _, short := range crd.Spec.Names.ShortNames {
		lines = append(lines, name+" has the short name "+short)
	}
	for _, version := range crd.Spec.Versions {
		if version.Served {
			lines = append(lines, version.Schema.OpenAPIV3Schema.lines(version.Name)...)
		}
	}
	return lines
}

func TestTheRoutesOfTheAPI(t *testing.T) {
	j, err := journal.Open(t.TempDir(), journal.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, j.Close()) }()
	answer := httptest.NewRecorder()
	api.NewHandler(state.New, j).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://127.0.0.1/api/v1/openapi.json", nil))
	var document struct {
		Paths map[string]struct {
			Get struct {
				Parameters []struct{ Name, In string }
				Responses  map[string]struct {
					Content map[string]struct{ Schema schema }
				}
			}
		}
		Components struct{ Schemas map[string]schema }
	}
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &document))
	var lines []string
	for route, item := range document.Paths {
		for _, parameter := range item.Get.Parameters {
			lines = append(lines, route+" takes "+parameter.Name+" in the "+parameter.In)
		}
		for status, response := range item.Get.Responses {
			for mediaType, body := range response.Content {
				lines = append(lines, body.Schema.lines(route+" "+status+" "+mediaType)...)
			}
		}
	}
	for name, component := range document.Components.Schemas {
		lines = append(lines, component.lines(name)...)
	}
	Check(t, "testdata/openapi.txt", lines, *rewrite)
}
