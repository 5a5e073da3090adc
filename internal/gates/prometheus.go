package gates

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/outbound"
)

const queryPath = "/api/v1/query"

// queryReply is the envelope of Prometheus' HTTP API.
type queryReply struct {
	Status    string   `json:"status"`
	ErrorType string   `json:"errorType"`
	Error     string   `json:"error"`
	Warnings  []string `json:"warnings"`
	Infos     []string `json:"infos"`
	// IsPartial is set by VictoriaMetrics if one of its storage nodes did not answer.
	IsPartial bool `json:"isPartial"`
	Data      struct {
		ResultType string          `json:"resultType"`
		Result     json.RawMessage `json:"result"`
	} `json:"data"`
}

type series struct {
	Metric map[string]string `json:"metric"`
}

func (s series) String() string {
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(s.Metric)) {
		if name != "__name__" {
			labels = append(labels, fmt.Sprintf("%s=%q", name, s.Metric[name]))
		}
	}
	if name := s.Metric["__name__"]; name != "" && len(labels) == 0 {
		return name
	}
	return s.Metric["__name__"] + "{" + strings.Join(labels, ",") + "}"
}

func (w httpClient) askPrometheus(ctx context.Context, gate v1alpha1.PrometheusGate) answer {
	base, err := url.Parse(gate.URL)
	if err != nil {
		return fail("its URL is not valid")
	}
	r, err := w.Get(ctx, queryURL(*base, gate.Query), gate.Credentials)
	if err != nil {
		return fail(err.Error())
	}
	return evaluateQuery(r, newRedactor(base, r.Token))
}

// queryURL accepts either the server's root URL or the query endpoint. It keeps existing parameters, such as a tenant.
func queryURL(u url.URL, query string) string {
	address := &u
	if !strings.HasSuffix(u.Path, queryPath) {
		address = u.JoinPath(queryPath)
	}
	parameters := u.Query()
	parameters.Set("query", query)
	address.RawQuery = parameters.Encode()
	return address.String()
}

// newRedactor returns a replacer that removes the request's possible secrets from text that the server sent back.
func newRedactor(u *url.URL, token string) *strings.Replacer {
	secrets := []string{token, u.RawQuery, strings.TrimRight(u.EscapedPath(), "/"), strings.TrimRight(u.Path, "/")}
	for _, parameter := range slices.Sorted(maps.Keys(u.Query())) {
		// A short value such as "true" is not a secret, and would match unrelated text.
		secrets = append(secrets, slices.DeleteFunc(u.Query()[parameter], func(value string) bool { return len(value) < 8 })...)
	}
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, secret, "…")
		}
	}
	return strings.NewReplacer(pairs...)
}

func evaluateQuery(r outbound.Reply, redactor *strings.Replacer) answer {
	const malformed = "its reply is not that of a Prometheus query"
	var q queryReply
	unreadable := json.Unmarshal(r.Body, &q) != nil
	switch {
	case !unreadable && q.Status == "error" && q.ErrorType == "bad_data":
		// This is the only error whose text is stable, because it depends only on the query.
		return fail("it refused the query: " + redactor.Replace(q.Error))
	case !r.Succeeded():
		return fail(r.Message())
	case unreadable || q.Status != "success":
		return fail(malformed)
	case slices.Contains([]string{"scalar", "matrix", "string"}, q.Data.ResultType):
		return fail("the query returns a " + q.Data.ResultType + ", not an instant vector")
	}
	var found []series
	if q.Data.ResultType != "vector" || json.Unmarshal(q.Data.Result, &found) != nil || found == nil {
		return fail(malformed)
	}
	names := make([]string, len(found))
	for i, s := range found {
		names[i] = redactor.Replace(s.String())
	}
	switch {
	case len(names) == 1:
		return fail("the query returns " + names[0])
	case len(names) > 1:
		return fail(fmt.Sprintf("the query returns %d series, the first %s", len(names), slices.Min(names)))
	}
	return evaluateEmpty(q, redactor)
}

// evaluateEmpty handles a result with no series. That passes, unless the server says that data may be missing.
func evaluateEmpty(q queryReply, redactor *strings.Replacer) answer {
	const empty = "the query returns no series"
	// Older Prometheus servers, and Thanos, put hints about query style among the warnings.
	warnings := slices.DeleteFunc(slices.Clone(q.Warnings), func(w string) bool { return strings.HasPrefix(w, "PromQL info:") })
	hints := slices.Concat(q.Warnings, q.Infos)
	switch {
	case len(warnings) > 0:
		return fail(empty + ", but with a warning, so data may be missing: " + firstMessage(warnings, redactor))
	case q.IsPartial:
		return fail(empty + ", but the reply is marked as partial, so data may be missing")
	case len(hints) > 0:
		return pass(empty + ", with the note: " + firstMessage(hints, redactor))
	}
	return pass(empty)
}

// storeAddress matches the parts of a warning that must not enter the journal: a store's URL, and a
// connection's local port, which differs each time.
var storeAddress = regexp.MustCompile(`\w+://[^\s"]+|:\d+->`)

// firstMessage redacts the server's messages and returns the first in sort order, so that their order does not matter.
func firstMessage(messages []string, redactor *strings.Replacer) string {
	shown := make([]string, len(messages))
	for i, message := range messages {
		shown[i] = redactor.Replace(storeAddress.ReplaceAllString(message, "…"))
	}
	return slices.Min(shown)
}
