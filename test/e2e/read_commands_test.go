package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
)

// runReadCommand runs a read-only command, requires it to succeed, and returns its stdout. source is --server or
// --journal, and its value.
func (c *cluster) runReadCommand(line string, source ...string) string {
	c.t.Helper()
	result := c.mustRun(append(strings.Fields(line), source...)...)
	c.t.Logf("rollbook %s\n%s%s", line, result.Stderr, result.Stdout[:min(len(result.Stdout), 3000)])
	return result.Stdout
}

func TestReadCommandsExplainAStuckNodeLiveAndFromTheJournal(t *testing.T) {
	c := newCluster(t)
	c.addDriver(3)
	c.setNodeLabel("node-02", corev1.LabelTopologyZone, "b")
	c.addPodWithBlockingPDB("db", "node-02")
	c.addPodWithBlockingPDB("queue", "node-03")
	db := c.onlyPod("db")
	c.setNodeBudget("fleet", "maxUnavailable: 2, topology: [{key: topology.kubernetes.io/zone, maxUnavailable: 1}]")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Current", "")
	assert.Equal(t, "b", r.waitNode("node-02", "Draining", "DisruptionBudget").Zone)
	live := []string{"--server", c.rollbook.server}

	stuck, err := c.rollbook.api.Node(c.ctx, "node-02")
	c.must(err)
	why := c.runReadCommand("why node-02", live...)
	assert.Contains(t, why, "PodDisruptionBudget apps/db: allows 0 disruptions")
	assert.Contains(t, why, "Pod apps/"+db.Name)
	assert.Contains(t, why, "kubectl -n apps describe pdb db")
	assert.Contains(t, c.runReadCommand("why node-03", live...), "Node node-02: Draining (DisruptionBudget): disruption budget db does not allow evicting pod apps/"+db.Name)
	assert.Contains(t, c.runReadCommand("status", live...), "a node (from 1 node), 1 at a time")
	c.checkAgainstOpenAPI()

	for _, app := range []string{"db", "queue"} {
		c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: app, MinAvailable: "0"}))
	}
	r.waitUpgraded(nodeNames(3)...)
	c.checkAgainstOpenAPI()
	c.rollbook.stop()
	stopped := []string{"--journal", c.rollbook.journal}

	var then client.NodeDetail
	c.must(json.Unmarshal([]byte(c.runReadCommand(fmt.Sprint("why node-02 -o json --at ", stuck.Sequence), stopped...)), &then))
	assert.Equal(t, stuck.Rollouts, then.Rollouts)
	assert.Regexp(t, `driver +1 .* Complete .*\(driver:v2\)`, c.runReadCommand("history", stopped...))
	replay := c.runReadCommand("replay", stopped...)
	assert.Contains(t, replay, "3 of 3 nodes upgraded")
	assert.Contains(t, replay, "Where the time went")

	var line client.Timeline
	c.must(json.Unmarshal([]byte(c.runReadCommand("replay -o json", stopped...)), &line))
	slices.SortFunc(line.Nodes, func(a, b client.NodeTimeline) int { return a.Started.Compare(b.Started) })
	for i, node := range line.Nodes {
		assert.Equal(t, c.witnessReport().Started[i], node.Name, "the order that the witness saw")
		var spent float64
		for _, span := range node.Spans {
			spent += span.Seconds
		}
		assert.InDelta(t, node.Ended.Sub(line.Started).Seconds(), spent, 0.0005, "the spans of %s leave no gap", node.Name)
	}
	for exported := range strings.Lines(c.runReadCommand("events -o json", stopped...)) {
		var e cloudevent.Event
		require.NoError(t, e.UnmarshalJSON([]byte(exported)))
		require.NoError(t, e.Validate())
	}
}

// checkAgainstOpenAPI requests every route in the OpenAPI document. Each response must match the document's
// schema, and have no field that it lacks.
func (c *cluster) checkAgainstOpenAPI() {
	t := c.t
	t.Helper()
	fetch := func(path string) (status int, mediaType string, body []byte) {
		request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, c.rollbook.server+path, nil)
		c.must(err)
		answer, err := http.DefaultClient.Do(request)
		c.must(err)
		defer func() { _ = answer.Body.Close() }()
		if mediaType = answer.Header.Get("Content-Type"); strings.HasSuffix(mediaType, "json") {
			body, err = io.ReadAll(answer.Body)
			c.must(err)
		}
		return answer.StatusCode, mediaType, body
	}
	_, _, text := fetch("/api/v1/openapi.json")
	document, err := openapi3.NewLoader().LoadFromData(text)
	c.must(err)
	c.must(document.Validate(c.ctx))
	for _, schema := range document.Components.Schemas {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	objects := strings.NewReplacer(
		"/nodes/{name}", "/nodes/node-02", "/nodebudgets/{name}", "/nodebudgets/fleet", "{namespace}/{name}", gpu+"/"+c.driverPod("node-01").Name,
		"{name}", driver, "{rollout}", driver, "{run}", "1")
	check := func(route, query string, want int) {
		path := objects.Replace(route) + query
		status, mediaType, body := fetch(path)
		require.Equal(t, want, status, "%s: %s", path, body)
		responses := document.Paths.Value(route).Get.Responses
		content := cmp.Or(responses.Status(status), responses.Default()).Value.Content[mediaType]
		require.NotNil(t, content, "%s answers %s", path, mediaType)
		if body != nil {
			// The validator accepts only untyped JSON.
			var value any
			c.must(json.Unmarshal(body, &value))
			assert.NoError(t, content.Schema.Value.VisitJSON(value, openapi3.EnableFormatValidation()), path)
		}
	}
	journal, err := c.rollbook.api.Journal(c.ctx)
	c.must(err)
	routes := slices.Collect(maps.Keys(document.Paths.Map()))
	for _, promised := range []string{"rollouts", "rollouts/{name}", "rollouts/{name}/nodes", "nodes/{name}", "runs", "events", "events/stream", "journal", "journal/backup"} {
		assert.Contains(t, routes, "/api/v1/"+promised)
	}
	for _, route := range routes {
		check(route, "", http.StatusOK)
		check(route, "?colour=red", http.StatusBadRequest)
		takes := document.Paths.Value(route).Get.Parameters
		if takes.GetByInAndName("query", "at") != nil {
			check(route, fmt.Sprint("?at=", journal.Last-5), http.StatusOK)
			check(route, "?at=2001-01-01", http.StatusBadRequest)
		}
		if takes.GetByInAndName("query", "limit") != nil {
			check(route, "?limit=1", http.StatusOK)
		}
	}
}
