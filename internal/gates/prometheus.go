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
)

const queryPath = "/api/v1/query"

// queryReply is the envelope of Prometheus' HTTP API.
type queryReply struct {
	Status    string   `json:"status"`
	ErrorType string   `json:"errorType"`
	Error     string   `json:"error"`
	Warnings  []string `json:"warnings"`
	Infos     []string `json:"infos"`
	// IsPartial is how VictoriaMetrics says that a store behind it did not answer.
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

func (w web) askPrometheus(ctx context.Context, gate v1alpha1.PrometheusGate) answer {
	base, err := url.Parse(gate.URL)
	if err != nil {
		return no("its URL is not valid")
	}
	r, err := w.get(ctx, queryURL(*base, gate.Query), gate.Credentials)
	if err != nil {
		return no(err.Error())
	}
	return judgeQuery(r, concealer(base, r.token))
}

// queryURL takes the server's root or the query endpoint itself, and keeps parameters such as a tenant.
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

// concealer takes what could be secret in a request out of words that the server chose.
func concealer(u *url.URL, token string) *strings.Replacer {
	secrets := []string{token, u.RawQuery, strings.TrimRight(u.EscapedPath(), "/"), strings.TrimRight(u.Path, "/")}
	for _, parameter := range slices.Sorted(maps.Keys(u.Query())) {
		// A value such as "true" is no secret, and is found in much else.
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

func judgeQuery(r reply, conceal *strings.Replacer) answer {
	const rubbish = "its reply is not that of a Prometheus query"
	var q queryReply
	unreadable := json.Unmarshal(r.body, &q) != nil
	switch {
	case !unreadable && q.Status == "error" && q.ErrorType == "bad_data":
		// This error alone depends on nothing but the query.
		return no("it refused the query: " + conceal.Replace(q.Error))
	case !r.succeeded():
		return no(r.clause())
	case unreadable || q.Status != "success":
		return no(rubbish)
	case slices.Contains([]string{"scalar", "matrix", "string"}, q.Data.ResultType):
		return no("the query returns a " + q.Data.ResultType + ", not an instant vector")
	}
	var found []series
	if q.Data.ResultType != "vector" || json.Unmarshal(q.Data.Result, &found) != nil || found == nil {
		return no(rubbish)
	}
	names := make([]string, len(found))
	for i, s := range found {
		names[i] = conceal.Replace(s.String())
	}
	switch {
	case len(names) == 1:
		return no("the query returns " + names[0])
	case len(names) > 1:
		return no(fmt.Sprintf("the query returns %d series, the first %s", len(names), slices.Min(names)))
	}
	return judgeEmpty(q, conceal)
}

// judgeEmpty doubts a result of no series if data may be missing from it.
func judgeEmpty(q queryReply, conceal *strings.Replacer) answer {
	const empty = "the query returns no series"
	// Older servers, and Thanos, put hints about the query's style among the warnings.
	warnings := slices.DeleteFunc(slices.Clone(q.Warnings), func(w string) bool { return strings.HasPrefix(w, "PromQL info:") })
	hints := slices.Concat(q.Warnings, q.Infos)
	switch {
	case len(warnings) > 0:
		return no(empty + ", but with a warning, so data may be missing: " + firstOf(warnings, conceal))
	case q.IsPartial:
		return no(empty + ", but the reply is marked as partial, so data may be missing")
	case len(hints) > 0:
		return yes(empty + ", with the note: " + firstOf(hints, conceal))
	}
	return yes(empty)
}

// storeAddress matches what a warning about a store may hold and an answer may not:
// the store's URL, and the local port of a connection, which differs each time.
var storeAddress = regexp.MustCompile(`\w+://[^\s"]+|:\d+->`)

// firstOf picks the same one of a server's remarks, whatever their order.
func firstOf(remarks []string, conceal *strings.Replacer) string {
	shown := make([]string, len(remarks))
	for i, remark := range remarks {
		shown[i] = conceal.Replace(storeAddress.ReplaceAllString(remark, "…"))
	}
	return slices.Min(shown)
}
