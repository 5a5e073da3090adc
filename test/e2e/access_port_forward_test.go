package e2e

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/rollbook/rollbook/test/lab"
)

const forwardNamespace, forwardPod = "platform", "rollbook-0"

// startPortForwardKubelet starts a stand-in kubelet that serves port-forwards to the controller's pod. The
// controller runs on the test's machine, so they go to 127.0.0.1.
func startPortForwardKubelet(c *cluster) *httptest.Server {
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/portForward/"+forwardNamespace+"/"+forwardPod {
			http.NotFound(w, r)
			return
		}
		if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
			return
		}
		connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
			go func() {
				<-replied
				defer func() { _ = stream.Close() }()
				address := net.JoinHostPort("127.0.0.1", stream.Headers().Get(corev1.PortHeader))
				if stream.Headers().Get(corev1.StreamType) != corev1.StreamTypeData || "http://"+address != c.rollbook.server {
					return
				}
				if api, err := new(net.Dialer).DialContext(c.ctx, "tcp", address); err == nil {
					go func() { _, _ = io.Copy(api, stream); _ = api.Close() }()
					_, _ = io.Copy(stream, api)
				}
			}()
			return nil
		})
		if connection != nil {
			<-connection.CloseChan()
		}
	}))
	c.t.Cleanup(kubelet.Close)
	return kubelet
}

// runControllerAsPod creates a pod whose kubelet is the stand-in, and configures the controller to identify itself
// as that pod. A port-forward through the API server then reaches the controller.
func runControllerAsPod(c *cluster) {
	const node = "home"
	// The node is NotReady so that kwok does not overwrite its status.
	c.must(c.AddNodes(c.ctx, lab.Node{Name: node, NotReady: true, Taints: []corev1.Taint{{Key: "home", Effect: corev1.TaintEffectNoSchedule}}}))
	port := startPortForwardKubelet(c).Listener.Addr().(*net.TCPAddr).Port
	addresses := []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: "127.0.0.1"}}
	c.must(c.EditNodeStatus(c.ctx, node, func(s *corev1.NodeStatus) {
		s.Addresses, s.DaemonEndpoints.KubeletEndpoint.Port = addresses, int32(port)
	}))
	c.must(c.AddPod(c.ctx, lab.Workload{Namespace: forwardNamespace, Name: forwardPod, Node: node}))
	require.Equal(c.t, addresses, c.node(node).Status.Addresses)
	c.rollbook.flags, c.rollbook.env = []string{"--namespace", forwardNamespace}, []string{"POD_NAME=" + forwardPod}
}

// findControllerRules let a user read the Lease to find the controller's pod, and port-forward to that pod.
var findControllerRules = []rbacv1.PolicyRule{
	{APIGroups: []string{"coordination.k8s.io"}, Resources: []string{"leases"}, ResourceNames: []string{"rollbook"}, Verbs: []string{"get"}},
	{APIGroups: []string{""}, Resources: []string{"pods/portforward"}, ResourceNames: []string{forwardPod}, Verbs: []string{"get", "create"}},
}

// cliAs is like cli, with the user's kubeconfig.
func (c *cluster) cliAs(user lab.User, args ...string) lab.Result {
	c.t.Helper()
	return c.cli(append(args, "--kubeconfig", c.Kubeconfig(user))...)
}

func TestAuditReachesTheControllerThroughAPortForward(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	runControllerAsPod(c)
	c.must(c.Grant(c.ctx, lab.Alice, findControllerRules...))
	c.must(c.Grant(c.ctx, lab.Bob, findControllerRules[0]))
	c.rollbook.start()
	c.setDriverImage("driver:v2")
	c.applyDriverRollout("maxParallel: 1").waitUpgraded(nodeNames(2)...)

	got := c.cliAs(lab.Alice, "audit", driver, "-o", "csv")
	require.Zero(t, got.Code, got.Stderr)
	rows, err := csv.NewReader(strings.NewReader(got.Stdout)).ReadAll()
	c.must(err)
	require.Len(t, rows, 3, got.Stdout)
	for _, row := range rows[1:] {
		assert.Subset(t, row, []string{driver, "driver:v2", "Upgraded", "Drain"})
	}
	c.mustRun("audit", "--server", c.rollbook.server)

	refused := c.cliAs(lab.Bob, "audit")
	assert.Equal(t, 1, refused.Code)
	assert.Contains(t, refused.Stderr, "ask for get and create on pods/portforward in the namespace "+forwardNamespace)

	status, _, err := httpRequest{url: c.rollbook.server + "/api/v1/rollouts", host: "rebound.example"}.send(c.ctx, http.DefaultClient)
	c.must(err)
	assert.Equal(t, http.StatusForbidden, status, "a request with an unknown Host header")

	c.rollbook.stop()
	assert.Contains(t, c.cliAs(lab.Alice, "audit").Stderr, "no running rollbook holds the Lease")
}

func TestTheCLISendsItsTokenOnlyToTheLeaseHolder(t *testing.T) {
	c, keys := newCluster(t), t.TempDir()
	writeKeyPair(t, keys)
	runControllerAsPod(c)
	c.must(c.Grant(c.ctx, lab.Alice, append(findControllerRules, readJournalRule)...))
	c.must(c.Grant(c.ctx, lab.Bob, findControllerRules...))
	c.rollbook.flags = append(c.rollbook.flags, tlsFlags(keys)...)
	c.rollbook.start()

	got := c.cliAs(lab.Alice, "audit")
	assert.Zero(t, got.Code, got.Stderr)
	assert.Contains(t, c.cliAs(lab.Bob, "audit").Stderr, `user "bob" may not read the journal`)

	writeKeyPair(t, keys)
	c.eventually(func(context.Context) error {
		if got := c.cliAs(lab.Alice, "audit", "--server", strings.Replace(c.rollbook.server, "http:", "https:", 1)); got.Code != 0 {
			return errors.New(got.Stderr)
		}
		return nil
	})

	var requests atomic.Int32
	another := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer another.Close()
	got = c.cliAs(lab.Alice, "audit", "--server", another.URL)
	assert.Equal(t, 1, got.Code)
	assert.Contains(t, got.Stderr, "no token was sent")
	assert.Zero(t, requests.Load())
}
