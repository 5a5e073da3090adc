package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
)

// balancerCall is a hook's request, and what the balancer saw of the node at that time.
type balancerCall struct {
	ID, Rollout, Node, Hook, Stage, Outcome string

	at                 time.Time
	cordoned, excluded bool
}

func TestTheLoadBalancerExampleTakesANodeOutBeforeItsPodsLeave(t *testing.T) {
	const node, delay = "node-01", time.Second
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Node{Name: node}))
	c.addDaemonSet(lab.Workload{Namespace: "ingress", Name: "proxy"}, 1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	web := c.onlyPod("web")
	c.must(c.SetImage(c.ctx, "ingress", "proxy", "proxy:v2"))

	var mu sync.Mutex
	var calls []balancerCall
	hasConnections := true
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var call balancerCall
		assert.NoError(t, json.NewDecoder(request.Body).Decode(&call))
		if n, err := c.Node(c.ctx, node); assert.NoError(t, err) {
			call.cordoned, call.excluded = n.Spec.Unschedulable, n.Labels[corev1.LabelNodeExcludeBalancers] == "true"
		}
		mu.Lock()
		defer mu.Unlock()
		call.at = time.Now()
		if calls = append(calls, call); hasConnections {
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	t.Cleanup(balancer.Close)
	c.rollbook.start()
	c.must(c.Apply(c.ctx, []byte(c.editedFile("../../deploy/examples/load-balancer.yaml", "https://balancer.example.com", balancer.URL, "delay: 3m", "delay: "+delay.String()))))

	c.eventually(func(context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		if hasConnections = len(calls) == 0; hasConnections {
			return errors.New("the balancer has had no request")
		}
		return nil
	})
	rollout{c, "load-balancer"}.waitUpgraded(node)
	assert.NotContains(t, c.node(node).Labels, corev1.LabelNodeExcludeBalancers)
	assert.Equal(t, []string{web.Name}, c.evictedPods())

	mu.Lock()
	defer mu.Unlock()
	firstAfter := slices.IndexFunc(calls, func(call balancerCall) bool { return call.Stage == "after" })
	require.GreaterOrEqual(t, firstAfter, 2, "before is asked again after a 202")
	for i, call := range calls {
		want := balancerCall{ID: calls[0].ID, Rollout: "load-balancer", Node: node, Hook: "balancer", Stage: "before", at: call.at, cordoned: true, excluded: true}
		if i >= firstAfter {
			want.ID, want.Stage, want.Outcome = calls[firstAfter].ID, "after", "Upgraded"
		}
		assert.Equal(t, want, call)
	}
	for _, pod := range c.witnessHistory().Pods {
		if pod.Object.UID == web.UID && (pod.Gone || pod.Object.DeletionTimestamp != nil) {
			assert.GreaterOrEqual(t, pod.Seen.Sub(calls[firstAfter-1].at), delay)
		}
	}
}
