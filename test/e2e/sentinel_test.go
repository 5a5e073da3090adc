package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// nodeSentinel runs "rollbook sentinel" for one node, as Alice, behind a proxy that counts its requests.
type nodeSentinel struct {
	c             *cluster
	node, file    string
	proxy         *lab.Proxy
	process       *lab.Process
	reads, writes atomic.Int64
}

func (c *cluster) newSentinel(node string) *nodeSentinel {
	c.t.Helper()
	c.must(c.Grant(c.ctx, lab.Alice, policyRule("", "nodes", "get", "patch")))
	proxy, err := c.StartProxy(1)
	c.must(err)
	s := &nodeSentinel{c: c, node: node, file: filepath.Join(c.t.TempDir(), "reboot-required"), proxy: proxy}
	proxy.Set(lab.Faults{Before: func(call lab.Call) lab.Fault {
		if call.Writes() {
			s.writes.Add(1)
		} else {
			s.reads.Add(1)
		}
		return lab.Pass
	}})
	return s
}

// start starts the sentinel, and waits for it to log the text.
func (s *nodeSentinel) start(text string) {
	s.c.t.Helper()
	var err error
	s.process, err = s.c.StartRollbook(s.c.ctx, "sentinel", "--file", s.file, "--node", s.node, "--interval", "20ms", "--kubeconfig", s.proxy.Kubeconfig(lab.Alice))
	s.c.must(err)
	s.c.waitLogged(s.process, text)
}

// restartAfter stops the sentinel, and waits until a new one has dealt with what happened meanwhile.
func (s *nodeSentinel) restartAfter(meanwhile func()) {
	s.c.t.Helper()
	code, err := s.process.Terminate(s.c.ctx)
	s.c.must(err)
	require.Zero(s.c.t, code, s.process.Log())
	meanwhile()
	s.start(sentinelReady)
}

const sentinelReady = "watching the file"

// touch creates the file in one step, so that the sentinel never sees it with another time.
func (s *nodeSentinel) touch(modified time.Time) {
	s.c.t.Helper()
	s.c.must(os.WriteFile(s.file+".new", nil, 0o600))
	s.c.must(os.Chtimes(s.file+".new", modified, modified))
	s.c.must(os.Rename(s.file+".new", s.file))
}

func (s *nodeSentinel) bootID() string { return s.c.node(s.node).Status.NodeInfo.BootID }

func (s *nodeSentinel) waitAnnotation(want string) {
	s.c.t.Helper()
	s.c.must(s.process.WaitUntil(s.c.ctx, func(context.Context) error {
		if got := s.c.node(s.node).Annotations[v1alpha1.RebootRequired]; got != want {
			return fmt.Errorf("the annotation is %q, want %q", got, want)
		}
		return nil
	}))
}

// assertKeeps requires the annotation to keep the value for some intervals, with no write. There must be a file.
func (s *nodeSentinel) assertKeeps(want string) {
	s.c.t.Helper()
	s.waitAnnotation(want)
	reads, writes := s.reads.Load(), s.writes.Load()
	s.c.eventually(func(context.Context) error {
		if more := s.reads.Load() - reads; more < 5 {
			return fmt.Errorf("the sentinel has read its node %d more times", more)
		}
		return nil
	})
	assert.Equal(s.c.t, writes, s.writes.Load(), "writes")
	s.waitAnnotation(want)
}

func TestTheSentinelAsksOnceForEachVersionOfItsFile(t *testing.T) {
	const node = "node-01"
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Node{Name: node}))
	s := c.newSentinel(node)
	longAgo, tomorrow := time.Unix(1, 0), time.Now().Add(24*time.Hour)
	boot := func() { c.must(c.Boot(c.ctx, node)) }
	remove := func() { c.must(os.Remove(s.file)) }
	s.start(sentinelReady)

	s.touch(time.Now())
	s.assertKeeps(s.bootID())
	boot()
	s.assertKeeps("stale")
	s.touch(time.Now())
	s.waitAnnotation(s.bootID())
	remove()
	s.waitAnnotation("")
	s.touch(longAgo)
	s.assertKeeps("stale")

	t.Log("By the clock, this file is new in every boot. Only the Node can remember it, even without earlier managedFields.")
	c.must(c.EditNode(c.ctx, node, func(n *corev1.Node) { n.ManagedFields = []metav1.ManagedFieldsEntry{{}} }))
	s.touch(tomorrow)
	s.waitAnnotation(s.bootID())
	s.restartAfter(func() {})
	s.assertKeeps(s.bootID())
	for range 2 {
		s.restartAfter(boot)
		s.assertKeeps("stale")
	}
	s.restartAfter(func() { s.touch(time.Now()) })
	s.waitAnnotation(s.bootID())
	s.restartAfter(remove)
	s.waitAnnotation("")

	t.Log("Someone else's request stays, with no file and with an old one.")
	s.restartAfter(func() { c.annotate(node, v1alpha1.RebootRequired, s.bootID()) })
	s.waitAnnotation(s.bootID())
	s.touch(longAgo)
	s.assertKeeps(s.bootID())
	boot()
	s.waitAnnotation("stale")
}

func TestTheSentinelOutlastsAnOutageAndExitsOnAWrongSetup(t *testing.T) {
	const node = "node-01"
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Node{Name: node}))
	s := c.newSentinel(node)

	c.StopAPIServer()
	s.start("cannot reach the cluster")
	c.must(c.StartAPIServer(c.ctx))
	c.waitLogged(s.process, sentinelReady)
	reads := s.reads.Load()

	for user, want := range map[lab.User]string{lab.Admin: "the cluster has no node typo", lab.Bob: "needs get and patch on node typo"} {
		result := c.cli("sentinel", "--file", s.file, "--node", "typo", "--kubeconfig", c.Kubeconfig(user))
		assert.Equal(t, 1, result.Code)
		assert.Contains(t, result.Stderr, want)
	}
	assert.Equal(t, reads, s.reads.Load(), "with no file it has sent no request meanwhile")

	c.must(c.Grant(c.ctx, lab.Alice, policyRule("", "nodes", "get")))
	s.touch(time.Now())
	c.waitLogged(s.process, "the cluster refused")
	c.must(c.Grant(c.ctx, lab.Alice, policyRule("", "nodes", "get", "patch")))
	s.waitAnnotation(s.bootID())
}
