//go:build nodes

package nodes_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

const (
	onDemand          = "reboot-on-demand"
	sentinelNamespace = "--namespace=rollbook-sentinel"
)

func TestOnDemand(t *testing.T) {
	c := newCluster(t, threeNodes).withGPUs()
	l := c.listen()
	c.kubectl("--namespace=rollbook", "create", "secret", "generic", "chat", "--from-literal=url="+l.url+"/chat")
	c.setSentinelValues("sentinel.enabled=true", "sentinel.interval=2s", "clusterName=lab-1", "credentials.chat=chat")

	c.scenario("a node reboots between its hooks each time it asks", func(c *cluster) { nodeRebootsEachTimeItAsks(c, l) })
	c.scenario("a file that outlasts the reboot is stale", fileOutlastsTheReboot)
}

func nodeRebootsEachTimeItAsks(c *cluster, l *listener) {
	hook := func(stage string) string {
		return fmt.Sprintf(`{"job": {"spec": {"containers": [{"name": "hook", "image": "busybox:1.37",
			"command": ["wget", "-O-", "%s/hook?stage=%s&node=$(ROLLBOOK_NODE)&outcome=$(ROLLBOOK_OUTCOME)"]}]}}}`, l.url, stage)
	}
	c.applyExample(onDemand, fmt.Sprintf(`{"spec": {
		"hooks": [{"name": "tell", "before": %s, "after": %s}],
		"whileClaimed": {"labels": {%q: "true"}},
		"notify": [{"credentials": "chat"}]}}`, hook("before"), hook("after"), corev1.LabelNodeExcludeBalancers))
	c.waitStatus(onDemand, "Complete")

	for run := 1; run <= 2; run++ {
		c.startTrainers()
		boots := c.boots()
		c.runOn("w1", "touch /var/run/reboot-required")
		message := l.waitMessage(c, run)

		for _, want := range []string{"lab-1", onDemand, "w1"} {
			assert.Contains(c.t, message, want)
		}
		assert.Equal(c.t, map[string]int{"w1": 1}, c.bootsSince(boots))
		assert.Equal(c.t, []hookCall{
			{stage: "before", node: "w1", boots: boots["w1"], cordoned: true, labelled: true, trainers: 1},
			{stage: "after", node: "w1", outcome: "Upgraded", boots: boots["w1"] + 1, cordoned: true, labelled: true},
		}, l.takeHookCalls())
		assert.NotContains(c.t, c.node("w1").Labels, corev1.LabelNodeExcludeBalancers)
		c.waitRebootAnnotation("w1", "")
		report := c.witnessReport()
		assert.Equal(c.t, map[string]int{"w1": run}, report.Cordons)
		assert.Len(c.t, report.Evicted, 1, "only w1 was drained")
	}
}

// The nodes have the host's uptime, so by the clock the file is new after the reboot too.
func fileOutlastsTheReboot(c *cluster) {
	const file = "/var/lib/reboot/required"
	c.setSentinelValues("sentinel.file=" + file)
	c.applyExample(onDemand, "{}")
	boots := c.boots()
	c.runOn("w1", "touch "+file)
	c.waitRebootAnnotation("w1", "stale")
	c.mustRun("wait", onDemand)
	c.eventually(func(context.Context) error {
		if why := c.mustRun("why", "w1"); !strings.Contains(why, "StaleSentinel") {
			return fmt.Errorf("the node is not named: %s", why)
		}
		return nil
	})

	c.kubectl(sentinelNamespace, "delete", "pods", "--field-selector=spec.nodeName=w1")
	c.eventually(func(ctx context.Context) error {
		logs, err := c.Kubectl(ctx, sentinelNamespace, "logs", "--selector=app.kubernetes.io/name=rollbook-sentinel")
		if err == nil && !strings.Contains(logs, `msg="watching the file" file=/host/required node=w1`) {
			return fmt.Errorf("the new sentinel has not looked yet: %s", logs)
		}
		return err
	})
	assert.Equal(c.t, "stale", c.node("w1").Annotations[v1alpha1.RebootRequired])
	c.save("why.txt", []byte(c.mustRun("why", "w1")+c.mustRun("status", onDemand)))

	c.runOn("w1", "rm "+file)
	c.waitRebootAnnotation("w1", "")
	assert.Equal(c.t, map[string]int{"w1": 1}, c.bootsSince(boots))
	assert.Equal(c.t, []string{"w1"}, c.witnessReport().Started)
}

func (c *cluster) setSentinelValues(values ...string) {
	c.t.Helper()
	c.must(c.SetChartValues(c.ctx(), values...))
	c.kubectl(sentinelNamespace, "rollout", "status", "daemonset/rollbook-sentinel")
}

func (c *cluster) node(name string) *corev1.Node {
	c.t.Helper()
	node, err := c.Client.CoreV1().Nodes().Get(c.ctx(), name, metav1.GetOptions{})
	c.must(err)
	return node
}

func (c *cluster) waitRebootAnnotation(node, want string) {
	c.t.Helper()
	c.eventually(func(context.Context) error {
		if got := c.node(node).Annotations[v1alpha1.RebootRequired]; got != want {
			return fmt.Errorf("node %s has the annotation %q, want %q", node, got, want)
		}
		return nil
	})
}

// hookCall is a request from a hook's Job, with the state of its node while the Job waited for the answer.
type hookCall struct {
	stage, node, outcome string
	boots, trainers      int
	cordoned, labelled   bool
}

// listener is the chat's webhook, and what the hooks' Jobs call.
type listener struct {
	url string

	mu        sync.Mutex
	messages  []string
	hookCalls []hookCall
}

func (c *cluster) listen() *listener {
	c.t.Helper()
	l, mux := &listener{}, http.NewServeMux()
	mux.HandleFunc("POST /chat", func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ Text string }
		assert.NoError(c.t, json.NewDecoder(r.Body).Decode(&body))
		c.t.Logf("chat: %s", body.Text)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.messages = append(l.messages, body.Text)
	})
	mux.HandleFunc("GET /hook", func(_ http.ResponseWriter, r *http.Request) {
		call, err := c.observeHook(r)
		assert.NoError(c.t, err)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.hookCalls = append(l.hookCalls, call)
	})
	var err error
	l.url, err = c.Serve(mux)
	c.must(err)
	return l
}

func (c *cluster) observeHook(r *http.Request) (hookCall, error) {
	call := hookCall{stage: r.FormValue("stage"), node: r.FormValue("node")}
	if call.stage == "after" {
		call.outcome = r.FormValue("outcome")
	}
	node, err := c.Client.CoreV1().Nodes().Get(r.Context(), call.node, metav1.GetOptions{})
	if err != nil {
		return call, err
	}
	call.boots, call.cordoned, call.labelled = c.Node(node.Name).Boots(), node.Spec.Unschedulable, node.Labels[corev1.LabelNodeExcludeBalancers] == "true"
	pods, err := c.Client.CoreV1().Pods("").List(r.Context(), metav1.ListOptions{LabelSelector: "app=trainer", FieldSelector: "spec.nodeName=" + node.Name})
	if err != nil {
		return call, err
	}
	call.trainers = len(slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }))
	return call, nil
}

// waitMessage waits for the chat's nth message, which must be its last.
func (l *listener) waitMessage(c *cluster, n int) string {
	c.t.Helper()
	var messages []string
	c.eventually(func(context.Context) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		if messages = slices.Clone(l.messages); len(messages) < n {
			return fmt.Errorf("the chat has only the messages %q", messages)
		}
		return nil
	})
	require.Len(c.t, messages, n)
	return messages[n-1]
}

func (l *listener) takeHookCalls() (calls []hookCall) {
	l.mu.Lock()
	defer l.mu.Unlock()
	calls, l.hookCalls = l.hookCalls, nil
	return calls
}
