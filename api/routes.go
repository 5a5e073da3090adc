package api

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
)

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"
	batchType   = "application/cloudevents-batch+json"
	streamType  = "text/event-stream"
	tarType     = "application/x-tar"
)

// endpoint declares a route, for the server and for the OpenAPI document.
type endpoint struct {
	path, id, summary string
	parameters        []string
	mediaType         string
	// body is a nil pointer to the type of a JSON response. Only the OpenAPI generator reads it.
	body   any
	answer func(http.ResponseWriter, *http.Request) error
}

func (s *server) endpoints() []endpoint {
	var journal *client.Journal
	return []endpoint{
		stateRoute(s, s.queues.status, "/rollouts", "listRollouts", "Where each rollout stands",
			func(r *http.Request, m *history.Moment, page query.Page) (*client.List[client.Rollout], error) {
				return m.Rollouts(r.Context(), page)
			}, "limit", "continue"),
		stateRoute(s, s.queues.status, "/rollouts/{name}", "getRollout", "Where one rollout stands",
			func(r *http.Request, m *history.Moment, _ query.Page) (client.Rollout, error) {
				rollout, err := m.Rollout(r.Context(), r.PathValue("name"))
				rollout.Warning = m.View().Warning
				return rollout, err
			}),
		stateRoute(s, s.queues.lists, "/rollouts/{name}/nodes", "listNodes", "Where each of a rollout's nodes stands",
			func(r *http.Request, m *history.Moment, page query.Page) (*client.List[client.Node], error) {
				return m.Nodes(r.PathValue("name"), page)
			}, "limit", "continue"),
		stateRoute(s, s.queues.status, "/nodes/{name}", "getNode", "A node in each rollout, with its blockers and its timeline",
			func(r *http.Request, m *history.Moment, _ query.Page) (*client.NodeDetail, error) {
				return m.Node(r.Context(), r.PathValue("name"))
			}),
		stateRoute(s, s.queues.status, "/nodebudgets", "listNodeBudgets", "How much of each NodeBudget is used",
			func(_ *http.Request, m *history.Moment, page query.Page) (*client.List[client.NodeBudget], error) {
				return m.NodeBudgets(page)
			}, "limit", "continue"),
		stateRoute(s, s.queues.status, "/nodebudgets/{name}", "getNodeBudget", "How much of one NodeBudget is used",
			func(r *http.Request, m *history.Moment, _ query.Page) (client.NodeBudget, error) {
				return m.NodeBudget(r.PathValue("name"))
			}),
		stateRoute(s, s.queues.status, "/runs", "listRuns", "The runs, by rollout and number",
			func(r *http.Request, m *history.Moment, page query.Page) (*client.List[client.Run], error) {
				return m.Runs(r.URL.Query().Get("rollout"), page)
			}, "rollout", "limit", "continue"),
		stateRoute(s, s.queues.lists, "/runs/{rollout}/{run}", "getTimeline", "A run as a timeline, with where its time went",
			func(r *http.Request, m *history.Moment, page query.Page) (*client.Timeline, error) {
				return m.Timeline(r.Context(), r.PathValue("rollout"), r.PathValue("run"), page)
			}, "limit", "continue"),
		stateRoute(s, s.queues.impact, "/runs/{rollout}/{run}/impact", "getImpact", "What a run cost",
			func(r *http.Request, m *history.Moment, _ query.Page) (*client.Impact, error) {
				return s.impact.Run(r.Context(), m, r.PathValue("rollout"), r.PathValue("run"), time.Now())
			}),
		stateRoute(s, s.queues.impact, "/impact", "getTotalImpact", "What several runs cost together",
			func(r *http.Request, m *history.Moment, _ query.Page) (*client.Impact, error) {
				return s.impact.Total(r.Context(), m, r.URL.Query().Get("rollout"), r.URL.Query().Get("since"), time.Now())
			}, "rollout", "since"),
		stateRoute(s, s.queues.impact, "/pods/{namespace}/{name}", "getPod", "Who removed the pods of one name, for what, and what took their place",
			func(r *http.Request, m *history.Moment, _ query.Page) (*client.PodDetail, error) {
				return s.impact.Pod(r.Context(), m, r.PathValue("namespace"), r.PathValue("name"), time.Now())
			}),
		{
			path: "/events", id: "listEvents", summary: "The journal as CloudEvents, oldest first",
			parameters: []string{"node", "rollout", "type", "since", "limit", "continue"}, mediaType: batchType, answer: s.events,
		},
		{
			path: "/events/stream", id: "streamEvents", summary: "The journal as server-sent events, each one CloudEvent, without end",
			parameters: []string{"node", "rollout", "type", "since"}, mediaType: streamType, answer: s.stream,
		},
		{path: "/journal", id: "getJournal", summary: "The journal's ID, range, head and size", mediaType: jsonType, body: journal, answer: s.describe},
		{
			path: "/journal/verify", id: "verifyJournal", summary: "The journal, after a check of all of it",
			parameters: []string{"head"}, mediaType: jsonType, body: journal, answer: s.verify,
		},
		{path: "/journal/backup", id: "backUpJournal", summary: "A consistent copy of the journal's folder", mediaType: tarType, answer: s.backup},
		{path: "/openapi.json", id: "getOpenAPI", summary: "This document", mediaType: jsonType, answer: serveOpenAPI},
	}
}

// stateRoute is a route that answers from one state: the current one, or the past one that the parameter "at" names.
// present is the queue for the current one.
func stateRoute[T any](s *server, present *queue, path, id, summary string, ask func(*http.Request, *history.Moment, query.Page) (T, error), parameters ...string) endpoint {
	return endpoint{
		path: path, id: id, summary: summary, parameters: append([]string{"at"}, parameters...), mediaType: jsonType, body: (*T)(nil),
		answer: func(w http.ResponseWriter, r *http.Request) error {
			page, err := pageOf(r)
			if err != nil {
				return err
			}
			at, arrived, q := r.URL.Query().Get("at"), time.Now(), present
			if at != "" {
				q = s.queues.past
			}
			return q.answer(w, r, jsonType, func() ([]byte, error) {
				moment, err := s.reader.At(r.Context(), at, arrived)
				if err != nil {
					return nil, err
				}
				answer, err := ask(r, moment, page)
				if err != nil {
					return nil, err
				}
				return printable.JSON(answer)
			})
		},
	}
}

// openAPIDocument is written by make generate, from the routes and the wire types. The generator
// is in openapi_test.go, where it can read the routes and is left out of the binary.
//
//go:embed openapi.json
var openAPIDocument json.RawMessage

// serveOpenAPI answers on one line, like every other route. The file is indented for readable diffs.
func serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, openAPIDocument)
}
