package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// maxAnswer is far above the largest page, and keeps a wrong address from filling memory.
const maxAnswer = 256 << 20

// busyTries is how often a request is sent to a server that answers 429.
const busyTries = 10

// Client reads one server. It is safe for concurrent use. An error that the server reports is a *Problem. If the
// server is busy, a call tries up to ten times, as Retry-After says. No call has a deadline but that of its context.
type Client struct {
	server *url.URL
	http   *http.Client
	// at is empty for the present.
	at string
}

// New returns a client for the server at a URL such as http://127.0.0.1:8080.
// With a nil httpClient it uses http.DefaultClient.
func New(server string, httpClient *http.Client) (*Client, error) {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.RawQuery != "" || parsed.Fragment != "" {
		return nil, fmt.Errorf("%q is not a URL such as http://127.0.0.1:8080", server)
	}
	return &Client{server: parsed, http: cmp.Or(httpClient, http.DefaultClient)}, nil
}

// At returns a client whose rollouts, nodes, budgets, runs and timelines are those of a past moment:
// a sequence number, a time, or a duration ago. The empty string is the present.
func (c *Client) At(moment string) *Client {
	then := *c
	then.at = moment
	return &then
}

// Rollouts returns every rollout.
func (c *Client) Rollouts(ctx context.Context) (*List[Rollout], error) {
	return fetchAll[Rollout](ctx, c, "rollouts", url.Values{})
}

// Rollout returns one rollout.
func (c *Client) Rollout(ctx context.Context, name string) (*Rollout, error) {
	return fetchOne[Rollout](ctx, c, "rollouts/"+segment(name), url.Values{"at": {c.at}})
}

// Nodes returns every node of a rollout.
func (c *Client) Nodes(ctx context.Context, rollout string) (*List[Node], error) {
	return fetchAll[Node](ctx, c, "rollouts/"+segment(rollout)+"/nodes", url.Values{})
}

// Node returns a node in each rollout that selects it, with its blockers and its timeline.
func (c *Client) Node(ctx context.Context, name string) (*NodeDetail, error) {
	return fetchOne[NodeDetail](ctx, c, "nodes/"+segment(name), url.Values{"at": {c.at}})
}

// NodeBudgets returns every NodeBudget. If rollbook cannot read them, the list is not Synced, and its Warning says why.
func (c *Client) NodeBudgets(ctx context.Context) (*List[NodeBudget], error) {
	return fetchAll[NodeBudget](ctx, c, "nodebudgets", url.Values{})
}

// NodeBudget returns one NodeBudget.
func (c *Client) NodeBudget(ctx context.Context, name string) (*NodeBudget, error) {
	return fetchOne[NodeBudget](ctx, c, "nodebudgets/"+segment(name), url.Values{"at": {c.at}})
}

// Runs returns a rollout's runs, or with an empty name those of every rollout.
func (c *Client) Runs(ctx context.Context, rollout string) (*List[Run], error) {
	return fetchAll[Run](ctx, c, "runs", url.Values{"rollout": {rollout}})
}

// Timeline returns a run with all its nodes. Run 0 is the latest.
func (c *Client) Timeline(ctx context.Context, rollout string, run int) (*Timeline, error) {
	route, number := "runs/"+segment(rollout)+"/", "latest"
	if run != 0 {
		number = strconv.Itoa(run)
	}
	whole, err := fetchOne[Timeline](ctx, c, route+number, url.Values{"at": {c.at}})
	for err == nil && whole.Continue != "" {
		var page *Timeline
		if page, err = fetchOne[Timeline](ctx, c, route+strconv.Itoa(whole.Number), url.Values{"at": {c.pinned(whole.View)}, "continue": {whole.Continue}}); err != nil {
			return nil, err
		}
		whole.Nodes, whole.Continue = append(whole.Nodes, page.Nodes...), page.Continue
	}
	return whole, err
}

// pinned returns the moment to ask for on later pages. A relative time such as 90m would
// move between requests, so it is replaced by the first page's sequence.
func (c *Client) pinned(first View) string {
	if c.at == "" {
		return ""
	}
	return strconv.FormatUint(first.Sequence, 10)
}

// segment escapes a name for a path, in which dots alone would name another route.
func segment(name string) string {
	if name == "." || name == ".." {
		return strings.Repeat("%2E", len(name))
	}
	return url.PathEscape(name)
}

func (q EventQuery) filters() url.Values {
	return url.Values{"node": {q.Node}, "rollout": {q.Rollout}, "type": {q.Type}, "since": {q.Since}}
}

// Events returns one page of events.
func (c *Client) Events(ctx context.Context, q EventQuery) (*EventPage, error) {
	query := q.filters()
	query.Set("continue", q.Continue)
	if q.Limit != 0 {
		query.Set("limit", strconv.Itoa(q.Limit))
	}
	var page EventPage
	header, err := fetch(ctx, c, "events", query, "application/cloudevents-batch+json", &page.Items)
	if err != nil {
		return nil, err
	}
	page.Continue, page.More = header.Get("Rollbook-Continue"), strings.Contains(header.Get("Link"), `rel="next"`)
	return &page, nil
}

// Journal describes the server's journal.
func (c *Client) Journal(ctx context.Context) (*Journal, error) {
	return fetchOne[Journal](ctx, c, "journal", nil)
}

// Verify has the server check its whole journal. Unless head is empty, the hash
// chain must also pass through it.
func (c *Client) Verify(ctx context.Context, head string) (*Journal, error) {
	return fetchOne[Journal](ctx, c, "journal/verify", url.Values{"head": {head}})
}

// Backup returns a consistent copy of the journal, as a tar for journal.Unpack. The caller closes it.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	response, err := c.get(ctx, "journal/backup", nil, "application/x-tar")
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func fetchOne[T any](ctx context.Context, c *Client, route string, query url.Values) (*T, error) {
	var one T
	if _, err := fetch(ctx, c, route, query, "application/json", &one); err != nil {
		return nil, err
	}
	return &one, nil
}

func fetchAll[T any](ctx context.Context, c *Client, route string, query url.Values) (*List[T], error) {
	query.Set("at", c.at)
	all, err := fetchOne[List[T]](ctx, c, route, query)
	for err == nil && all.Continue != "" {
		query.Set("at", c.pinned(all.View))
		query.Set("continue", all.Continue)
		var page *List[T]
		if page, err = fetchOne[List[T]](ctx, c, route, query); err != nil {
			return nil, err
		}
		all.Items, all.Continue = append(all.Items, page.Items...), page.Continue
	}
	return all, err
}

func fetch[T any](ctx context.Context, c *Client, route string, query url.Values, mediaType string, into *T) (http.Header, error) {
	response, err := c.get(ctx, route, query, mediaType)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(into); err != nil {
		return nil, fmt.Errorf("cannot read the answer of %s: %w", c.server.Redacted(), err)
	}
	return response.Header, nil
}

func (c *Client) get(ctx context.Context, route string, query url.Values, mediaType string) (*http.Response, error) {
	maps.DeleteFunc(query, func(key string, _ []string) bool { return query.Get(key) == "" })
	address := strings.TrimRight(c.server.String(), "/") + "/api/v1/" + route
	if len(query) > 0 {
		address += "?" + query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", mediaType)
	var busy error
	for tries := 1; ; tries++ {
		response, err := c.http.Do(request)
		switch {
		case err != nil && busy != nil && ctx.Err() != nil:
			// The server is there, and being busy is why the time ran out.
			return nil, busy
		case err != nil:
			if failed, ok := errors.AsType[*url.Error](err); ok {
				err = failed.Err
			}
			return nil, fmt.Errorf("cannot reach rollbook at %s: %w; check that it runs and that this is its --listen address", c.server.Redacted(), err)
		}
		if err = c.check(response, mediaType); err == nil {
			return response, nil
		}
		_ = response.Body.Close()
		if response.StatusCode != http.StatusTooManyRequests || tries == busyTries {
			return nil, err
		}
		busy = err
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		select {
		case <-time.After(time.Duration(min(max(seconds, 1), 60)) * time.Second):
		case <-ctx.Done():
			return nil, busy
		}
	}
}

// check returns the error in a response, or nil if it is the answer that was asked for.
func (c *Client) check(response *http.Response, mediaType string) error {
	answered, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if response.StatusCode == http.StatusOK && answered == mediaType {
		return nil
	}
	var problem Problem
	if answered == "application/problem+json" && json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) == nil && problem.Detail != "" {
		return &problem
	}
	return fmt.Errorf("%s does not answer as rollbook's API does (HTTP %d, %q); check that this is rollbook's --listen address",
		c.server.Redacted(), response.StatusCode, answered)
}
