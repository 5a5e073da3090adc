package api

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
)

var rewrite = flag.Bool("rewrite", false, "write openapi.json")

func TestTheOpenAPIDocumentMatchesTheRoutes(t *testing.T) {
	generated, err := printable.JSON(generateDocument())
	require.NoError(t, err)
	if *rewrite {
		var indented bytes.Buffer
		require.NoError(t, json.Indent(&indented, generated, "", "  "))
		openAPIDocument = append(indented.Bytes(), '\n')
		require.NoError(t, os.WriteFile("openapi.json", openAPIDocument, 0o644))
	}
	served := httptest.NewRecorder()
	require.NoError(t, serveOpenAPI(served, httptest.NewRequest(http.MethodGet, prefix+"/openapi.json", nil)))
	require.Equal(t, string(generated)+"\n", served.Body.String(), "openapi.json is out of date; run make generate")
}

// document is as much of OpenAPI 3.0 as this API uses.
type document struct {
	OpenAPI string `json:"openapi"`
	Info    struct {
		Title       string `json:"title"`
		Description string `json:"description"`
		Version     string `json:"version"`
	} `json:"info"`
	Paths      map[string]pathItem   `json:"paths"`
	Security   []map[string][]string `json:"security"`
	Components struct {
		Schemas         schemas                   `json:"schemas"`
		SecuritySchemes map[string]securityScheme `json:"securitySchemes"`
	} `json:"components"`
}

type securityScheme struct {
	Type        string `json:"type"`
	Scheme      string `json:"scheme"`
	Description string `json:"description"`
}

type pathItem struct {
	Get operation `json:"get"`
}

type operation struct {
	ID         string              `json:"operationId"`
	Summary    string              `json:"summary"`
	Parameters []parameter         `json:"parameters,omitempty"`
	Responses  map[string]response `json:"responses"`
}

// parameter without Name and In is a response's header.
type parameter struct {
	Name        string  `json:"name,omitempty"`
	In          string  `json:"in,omitempty"`
	Description string  `json:"description"`
	Required    bool    `json:"required,omitempty"`
	Schema      *schema `json:"schema"`
}

type response struct {
	Description string               `json:"description"`
	Headers     map[string]parameter `json:"headers,omitempty"`
	Content     map[string]content   `json:"content"`
}

type content struct {
	Schema *schema `json:"schema"`
}

const momentFormats = "a sequence number, a time (in UTC unless it names a zone), or a duration ago such as 90m"

var parameterDescriptions = map[string]string{
	"at":            "Answer from the state at this moment: " + momentFormats + ".",
	"since":         "Start at " + momentFormats + ".",
	"limit":         "The most items in the page.",
	"continue":      "The token of the page before.",
	"name":          "The object's name.",
	"node":          "The name of a node.",
	"rollout":       "The name of a rollout.",
	"run":           "The run's number, or " + history.LatestRun + ".",
	"type":          "Classes or types of event with commas between them, such as decision,result.evict.",
	"head":          "16 to 64 hex digits of a hash that the chain must pass through.",
	"Last-Event-ID": "Resume after the event with this sequence number. It overrides since.",
}

var placeholder = regexp.MustCompile(`\{(\w+)\}`)

func generateDocument() document {
	d := document{OpenAPI: "3.0.3", Paths: map[string]pathItem{}, Security: []map[string][]string{{}, {"kubernetes": {}}}}
	d.Info.Title, d.Info.Version = "rollbook", "v1"
	d.Info.Description = "What rollbook saw, decided and did. Fields, phases and reasons may be added, and none is renamed or removed."
	d.Components.Schemas = schemas{"CloudEvent": cloudEventSchema()}
	d.Components.SecuritySchemes = map[string]securityScheme{"kubernetes": {"http", "bearer", "A Kubernetes token. It is needed over TLS, and not on plain loopback."}}
	for _, e := range new(server).endpoints() {
		d.Paths[prefix+e.path] = pathItem{e.operation(d.Components.Schemas)}
	}
	return d
}

func (e endpoint) operation(known schemas) operation {
	op := operation{ID: e.id, Summary: e.summary}
	addParameter := func(name, in string) {
		p := parameter{Name: name, In: in, Description: parameterDescriptions[name], Required: in == "path", Schema: &schema{Type: "string"}}
		if name == "limit" {
			p.Schema = &schema{Type: "integer", Minimum: 1, Maximum: query.MaxLimit}
		}
		op.Parameters = append(op.Parameters, p)
	}
	for _, match := range placeholder.FindAllStringSubmatch(e.path, -1) {
		addParameter(match[1], "path")
	}
	for _, name := range e.parameters {
		addParameter(name, "query")
	}
	answer, body := response{Description: e.summary}, &schema{Type: "object"}
	switch {
	case e.body != nil:
		body = known.of(reflect.TypeOf(e.body))
	case e.mediaType == batchType:
		body = &schema{Type: "array", Items: reference("CloudEvent")}
		answer.Headers = map[string]parameter{
			"Rollbook-Continue": {Description: "The token for what follows, also on the last page.", Required: true, Schema: &schema{Type: "string"}},
			"Link":              {Description: "The next page, if the journal goes on.", Schema: &schema{Type: "string"}},
		}
	case e.mediaType == streamType:
		addParameter("Last-Event-ID", "header")
		body = &schema{Type: "string"}
	case e.mediaType == tarType:
		body = &schema{Type: "string", Format: "binary"}
	}
	answer.Content = map[string]content{e.mediaType: {body}}
	op.Responses = map[string]response{
		"200":     answer,
		"default": {Description: "The cause and the next step", Content: map[string]content{problemType: {known.of(reflect.TypeFor[client.Problem]())}}},
	}
	return op
}
