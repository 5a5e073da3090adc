//go:build nodes

package nodes_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/nodes"
	"github.com/rollbook/rollbook/test/witness"
)

const (
	// stepTimeout bounds each wait and each command, and runTimeout the wait for a whole run.
	stepTimeout = 4 * time.Minute
	runTimeout  = 10 * time.Minute
	// lag is the witness's tolerance. rollbook's watches back off while the only API server is down.
	lag = 10 * time.Second
)

// cluster wraps a nodes.Cluster with helpers that fail the test on an error.
type cluster struct {
	*nodes.Cluster
	t       *testing.T
	witness *witness.Witness
}

// newCluster gives the test a cluster of its own, which may run beside others.
func newCluster(t *testing.T, spec nodes.ClusterSpec) *cluster {
	t.Helper()
	t.Parallel()
	spec.Name = strings.ToLower(strings.TrimPrefix(t.Name(), "Test"))
	created, err := sharedLab.NewCluster(t.Context(), spec)
	require.NoError(t, err)
	c := &cluster{Cluster: created, t: t}
	t.Cleanup(func() {
		if t.Failed() {
			c.dumpState()
		}
		assert.NoError(t, created.Stop())
	})
	return c
}

// scenario runs a subtest under a witness. Afterwards neither the witness nor "rollbook audit" may find a broken
// promise, and no node may keep rollbook's marks. A failure ends the whole test, because the next scenario would
// start from a broken cluster.
func (c *cluster) scenario(name string, run func(*cluster)) {
	c.t.Helper()
	passed := c.t.Run(name, func(t *testing.T) {
		s := &cluster{Cluster: c.Cluster, t: t}
		s.must(s.WaitReady(s.ctx()))
		var err error
		s.witness, err = witness.StartOn(context.Background(), witness.Cluster{Client: c.Client, Dynamic: c.Dynamic, Requests: c.Requests}, witness.Options{Lag: lag})
		s.must(err)
		defer s.witness.Stop()
		defer s.saveHistory()
		evictions := s.evictionsSoFar()
		run(s)

		s.must(s.WaitReady(s.ctx()))
		report := s.witnessReport()
		assert.NoError(t, report.Err(), "the witness saw promises broken")
		assert.Empty(t, report.Marks)
		s.checkJournal(evictions, report)
		s.saveJournal()
		s.kubectl("delete", "noderollouts", "--all")
	})
	if !passed {
		c.t.FailNow()
	}
}

func (c *cluster) ctx() context.Context { return c.ctxWithTimeout(stepTimeout) }

// ctxWithTimeout does not derive from the test's context, which is cancelled before the cleanups run.
func (c *cluster) ctxWithTimeout(timeout time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	c.t.Cleanup(cancel)
	return ctx
}

func (c *cluster) must(err error) {
	c.t.Helper()
	require.NoError(c.t, err)
}

func (c *cluster) eventually(check func(context.Context) error) {
	c.t.Helper()
	c.must(nodes.Wait(c.ctx(), check))
}

func (c *cluster) witnessReport() witness.Report {
	c.t.Helper()
	report, err := c.witness.Report(c.ctx())
	c.must(err)
	return report
}

func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	output, err := c.Kubectl(c.ctx(), args...)
	c.must(err)
	return strings.TrimSpace(output)
}

// runOn runs a script on a node.
func (c *cluster) runOn(node, script string) string {
	c.t.Helper()
	output, err := c.Node(node).Run(c.ctx(), script)
	c.must(err)
	return strings.TrimSpace(output)
}

// runOnAll runs a script on every node, and returns what it printed, by node.
func (c *cluster) runOnAll(script string) map[string]string {
	c.t.Helper()
	outputs := map[string]string{}
	for _, n := range c.Nodes {
		outputs[n.Name] = c.runOn(n.Name, script)
	}
	return outputs
}

// forEveryNode returns a map with the same value for every node.
func forEveryNode[T any](c *cluster, value T) map[string]T {
	values := map[string]T{}
	for _, n := range c.Nodes {
		values[n.Name] = value
	}
	return values
}

func (c *cluster) setShutdownGrace(grace time.Duration, on ...*nodes.Node) {
	c.t.Helper()
	for _, n := range on {
		c.must(n.SetShutdownGrace(c.ctx(), grace))
	}
}

// waitUnreachable waits until Kubernetes has noticed that the node does not report.
func (c *cluster) waitUnreachable(name string) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) error {
		node, err := c.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err == nil && nodes.Readiness(node) != corev1.ConditionUnknown {
			return fmt.Errorf("node %s has Ready=%s", name, nodes.Readiness(node))
		}
		return err
	})
}

func (c *cluster) cordoned() []string {
	c.t.Helper()
	return strings.Fields(c.kubectl("get", "nodes", "--field-selector=spec.unschedulable=true", "--output=jsonpath={.items[*].metadata.name}"))
}

func (c *cluster) boots() map[string]int {
	boots := map[string]int{}
	for _, n := range c.Nodes {
		boots[n.Name] = n.Boots()
	}
	return boots
}

// bootsSince returns how often each node has booted since the given counts. It omits nodes that have not.
func (c *cluster) bootsSince(before map[string]int) map[string]int {
	since := map[string]int{}
	for name, now := range c.boots() {
		if now > before[name] {
			since[name] = now - before[name]
		}
	}
	return since
}

// saveHistory saves the journal's events and the witness's history, which go test -artifacts keeps.
func (c *cluster) saveHistory() {
	ctx := c.ctxWithTimeout(30 * time.Second)
	events, err := c.Rollbook(ctx, "events")
	assert.NoError(c.t, err)
	c.save("events.txt", []byte(events.Stdout+events.Stderr))
	if c.t.Failed() {
		c.t.Logf("the journal ends:\n%s", host.LastLines(events.Stdout+events.Stderr))
	}
	if history, err := c.witness.History(ctx); err == nil {
		data, err := json.Marshal(history)
		c.must(err)
		c.save("history.json", data)
	}
}

func (c *cluster) dumpState() {
	ctx := c.ctxWithTimeout(30 * time.Second)
	c.t.Logf("the cluster at the end:\n%s", withError(c.Kubectl(ctx, "get", "nodes,pods", "--all-namespaces", "--output=wide")))
	for _, n := range c.Nodes {
		c.save(n.Name+".log", []byte(withError(n.Run(ctx, "journalctl; tail --lines=200 /var/log/pods/*/*/*.log"))))
	}
}

func withError(output string, err error) string {
	if err != nil {
		return output + "\n" + err.Error()
	}
	return output
}

func (c *cluster) save(name string, content []byte) {
	assert.NoError(c.t, os.WriteFile(filepath.Join(c.t.ArtifactDir(), name), content, 0o644))
}
