package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/witness"
)

// hookSecret is in the path and the query of a hookServer's URL, and must never be repeated.
const hookSecret = "s3cret"

// hookCall is one request to a hookServer.
type hookCall struct {
	ID, Rollout, Node, Hook, Stage, Outcome string
	Run                                     int

	request *http.Request
	body    string
	// cordoned is whether the node was cordoned when the request arrived.
	cordoned bool
}

// String returns a text such as "after noout node-01 Upgraded".
func (call hookCall) String() string {
	return strings.TrimSpace(strings.Join([]string{call.Stage, call.Hook, call.Node, call.Outcome}, " "))
}

// hookServer is a loopback server for a rollout's hooks. It records each request, and answers 200 unless told otherwise.
type hookServer struct {
	c   *cluster
	url string

	mu      sync.Mutex
	calls   []hookCall
	answers map[string]http.HandlerFunc
}

func (c *cluster) serveHooks() *hookServer {
	s := &hookServer{c: c, answers: map[string]http.HandlerFunc{}}
	server := httptest.NewServer(s)
	c.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.url = server.URL + "/" + hookSecret + "?key=" + hookSecret
	return s
}

func (s *hookServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		// The controller was killed.
		return
	}
	call := hookCall{request: r, body: string(body)}
	assert.NoError(s.c.t, json.Unmarshal(body, &call))
	if node, err := s.c.Node(s.c.ctx, call.Node); err == nil {
		call.cordoned = node.Spec.Unschedulable
	}
	s.mu.Lock()
	s.calls = append(s.calls, call)
	answer := s.answers[call.Stage+" "+call.Hook+" "+call.Node]
	s.mu.Unlock()
	if answer != nil {
		answer(w, r)
	}
}

// hook returns an entry of spec.hooks whose two stages call the server. fields are further ones, in YAML's flow style.
func (s *hookServer) hook(name string, fields ...string) string {
	return fmt.Sprintf("{name: %s, before: {http: {url: %q}}, after: {http: {url: %[2]q}}, %s}", name, s.url, strings.Join(fields, ", "))
}

// answer sets the answer to a call such as "before noout node-01", whatever its outcome. nil restores 200.
func (s *hookServer) answer(call string, with http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[call] = with
}

// callsFor returns the requests about a node, in order.
func (s *hookServer) callsFor(node string) []hookCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(call hookCall) bool { return call.Node != node })
}

// waitCalls waits until a call such as "before noout node-01" has arrived at least count times, and returns those requests.
func (s *hookServer) waitCalls(text string, count int) (calls []hookCall) {
	s.c.t.Helper()
	s.c.eventually(func(context.Context) error {
		all := s.callsFor(strings.Fields(text)[2])
		if calls = slices.DeleteFunc(slices.Clone(all), func(call hookCall) bool { return call.String() != text }); len(calls) < count {
			return fmt.Errorf("the calls are %q, want %d of %q", all, count, text)
		}
		return nil
	})
	return calls
}

// assertCalls checks the calls about a node so far, each without the node's name, such as "after noout Upgraded".
// Requests in a row that have one ID count as one. All must have found the node cordoned.
func (s *hookServer) assertCalls(node string, want ...string) {
	s.c.t.Helper()
	var got []string
	for _, call := range slices.CompactFunc(s.callsFor(node), func(a, b hookCall) bool { return a.ID == b.ID }) {
		got = append(got, strings.Replace(call.String(), " "+node, "", 1))
	}
	assert.Equal(s.c.t, want, got, "the hook calls for %s", node)
	for _, call := range s.callsFor(node) {
		assert.True(s.c.t, call.cordoned, "%s came without a cordon", call)
	}
}

// hookJob returns a stage of a hook that runs a Job, in YAML's flow style.
func hookJob(image string) string {
	return "{job: {spec: {containers: [{name: hook, image: " + image + "}]}}}"
}

// waitHookPod waits until a pod runs for the hook, on any node, and returns it.
func (c *cluster) waitHookPod(want witness.HookRun) (pod corev1.Pod) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) error {
		list, err := c.Client.CoreV1().Pods(ownNamespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		var running []witness.HookRun
		for _, pod = range list.Items {
			if run, isHook := witness.HookRunOf(&pod); isHook && lab.IsReady(&pod) && pod.DeletionTimestamp == nil {
				if running = append(running, run); run == want {
					return nil
				}
			}
		}
		return fmt.Errorf("the hook pods that run are for %+v, want %+v", running, want)
	})
	return pod
}

// endHookPod waits for the hook's pod, ends it, and returns it.
func (c *cluster) endHookPod(run witness.HookRun, state lab.PodState) corev1.Pod {
	c.t.Helper()
	pod := c.waitHookPod(run)
	c.must(c.SetPodState(c.ctx, pod.Namespace, pod.Name, state))
	return pod
}

// startedHooks returns what each hook pod so far was for, in order.
func (c *cluster) startedHooks() (runs []witness.HookRun) {
	c.t.Helper()
	seen := map[types.UID]bool{}
	for _, v := range c.witnessHistory().Pods {
		if run, isHook := witness.HookRunOf(v.Object); isHook && !seen[v.Object.UID] {
			seen[v.Object.UID] = true
			runs = append(runs, run)
		}
	}
	return runs
}
