package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

// gateServer is a loopback server for a gate to query. It counts requests, and its handler can be replaced.
type gateServer struct {
	*httptest.Server
	handler  atomic.Pointer[http.HandlerFunc]
	requests atomic.Int32
}

func (c *cluster) serveGate(handler http.HandlerFunc) *gateServer {
	g := &gateServer{}
	g.handler.Store(&handler)
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.requests.Add(1)
		(*g.handler.Load())(w, r)
	}))
	c.t.Cleanup(func() {
		g.CloseClientConnections()
		g.Close()
	})
	return g
}

func respondWith(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Each gate gets its own rollout. They run in parallel, so the test waits only once for the
// slow gate's 10s timeout.
func TestAnUnreachableSlowOrInvalidGateStaysClosedAndSaysWhy(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "node-01"}))
	gone := c.serveGate(respondWith(200, ""))
	slow := c.serveGate(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	invalid := c.serveGate(respondWith(200, "<html>Sign in</html>"))
	gates := []struct{ name, kind, answer string }{
		{"slow", "http: {url: '" + slow.URL + "/s3cret?key=s3cret'}", "it did not answer within 10s"},
		{"gone", "http: {url: '" + gone.URL + "/s3cret?key=s3cret'}", "it refused the connection"},
		{"invalid", "prometheus: {url: '" + invalid.URL + "/s3cret?key=s3cret', query: up}", "its reply is not that of a Prometheus query"},
		{"absent", "pods: {namespace: ceph, selector: {matchLabels: {app: osd}}}", "no pod in namespace ceph matches app=osd"},
	}
	c.rollbook.start()
	gone.Close()
	for _, g := range gates {
		c.addDaemonSet(lab.Workload{Namespace: gpu, Name: g.name}, 1)
		c.must(c.SetImage(c.ctx, gpu, g.name, "driver:v2"))
		c.applyRollout(g.name, "{daemonSets: [{namespace: gpu, names: ["+g.name+"]}], gates: [{name: check, "+g.kind+"}]}")
	}
	for _, g := range gates {
		assert.Contains(t, rollout{c, g.name}.waitNode("node-01", "Pending", "GateClosed").Message, "check does not pass: "+g.answer)
	}
	assert.Empty(t, c.witnessReport().Started)
	assert.Greater(t, invalid.requests.Load(), int32(1))
	assert.Less(t, invalid.requests.Load(), slow.requests.Load()*10, "rollbook waits between two requests to a gate")
	assert.Len(t, c.journalEvents("fact.gate"), len(gates), "a repeated answer is not journalled again")
	for _, e := range c.journalEvents("") {
		assert.NotContains(t, string(e.data)+e.summary, "s3cret")
	}
	assert.NotContains(t, c.rollbook.Log(), "s3cret")
}

func TestAGateIsAskedOnlyWhileANodeWaitsForIt(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	credentials := t.TempDir()
	c.must(os.Mkdir(filepath.Join(credentials, "freeze"), 0o700))
	mountToken := func(token string) {
		c.must(os.WriteFile(filepath.Join(credentials, "freeze", "token"), []byte(token), 0o600))
	}
	mountToken("s3cret-old\n")
	freeze := c.serveGate(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer s3cret-new" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	gate := "gates: [{name: freeze, http: {url: '" + freeze.URL + "', credentials: freeze}}]"
	c.rollbook.flags = []string{"--credentials", credentials}
	c.rollbook.start()
	r := c.applyDriverRollout(gate)
	r.waitComplete()
	c.applyDriverRollout(gate + ", paused: true")
	r.waitStatus("Complete")
	c.setDriverImage("driver:v2")
	r.waitPhase("Paused", "")
	c.barrier()
	require.Zero(t, freeze.requests.Load(), "while Complete or Paused")

	c.applyDriverRollout(gate)
	r.waitMessage("Waiting", "it answered HTTP 401")
	mountToken("s3cret-new\n")
	c.rollbook.restart()
	r.waitUpgraded("node-01")

	asked := freeze.requests.Load()
	c.waitLeaseRenewal()
	assert.Equal(t, asked, freeze.requests.Load(), "after the run")
	for _, e := range c.journalEvents("") {
		assert.NotContains(t, string(e.data)+e.summary, "s3cret")
	}
}

func TestAPodsGateCountsAnUnscheduledPodAndNotOneThatSucceeded(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	osd := map[string]string{"role": "osd"}
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "storage", Labels: osd}))
	c.must(c.AddPod(c.ctx, lab.Workload{Namespace: "ceph", Name: "ready", Labels: osd, Node: "storage"}))
	c.must(c.AddPod(c.ctx, lab.Workload{Namespace: "ceph", Name: "finished", Labels: osd, Node: "storage", Manual: true}))
	c.must(c.AddPod(c.ctx, lab.Workload{Namespace: "ceph", Name: "unscheduled", Labels: osd, NodeSelector: pinnedTo("nowhere")}))
	c.must(c.SetPodState(c.ctx, "ceph", "finished", lab.PodState{Succeeded: true}))
	c.must(c.WaitReady(c.ctx, "ceph", "ready", 1))
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("nodeSelector: {matchLabels: {kubernetes.io/hostname: node-01}}, gates: [{name: ceph, pods: {namespace: ceph, selector: {matchLabels: {role: osd}}}}]")
	r.waitMessage("Waiting", "pod ceph/unscheduled is not Ready")
	assert.Empty(t, c.witnessReport().Started)

	c.must(c.Client.CoreV1().Pods("ceph").Delete(c.ctx, "unscheduled", metav1.DeleteOptions{}))
	r.waitUpgraded("node-01")
}
