//go:build nodes

package nodes_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/nodes"
)

func TestQuorum(t *testing.T) {
	c := newCluster(t, nodes.ClusterSpec{Kubernetes: nodes.NewKubernetes, ControlPlanes: 3, Workers: 1})
	c.must(c.InstallRollbook(t.Context(), "w1"))
	c.scenario("lasts through a rolling reboot", func(c *cluster) { controlPlaneReboots(c, "round-1", 0) })
	c.scenario("lasts with graceful shutdown on", func(c *cluster) { controlPlaneReboots(c, "round-2", 30*time.Second) })

	// Show that CheckQuorum can fail.
	c.must(errors.Join(c.Node("cp1").CutPower(), c.Node("cp2").CutPower()))
	require.ErrorContains(t, c.CheckQuorum(c.ctx()), "no quorum")
}

func controlPlaneReboots(c *cluster, round string, grace time.Duration) {
	c.setShutdownGrace(grace, c.Nodes...)
	boots := c.boots()
	stop := c.watchQuorum()
	// These limits would allow all three nodes at once, so only the rule for the control plane
	// protects the quorum.
	c.applyExample("reboot", rebootPatch(round, `"cp1", "cp2", "cp3"`, `"maxParallel": 3, "maxUnavailable": 3,`))
	c.mustRun("wait", "reboot")

	assert.NoError(c.t, stop())
	assert.Equal(c.t, map[string]int{"cp1": 1, "cp2": 1, "cp3": 1}, c.bootsSince(boots))
}

// watchQuorum checks etcd's quorum four times a second. stop ends the checks, and returns the first failure.
func (c *cluster) watchQuorum() (stop func() error) {
	watching, cancel := context.WithCancel(c.t.Context())
	lost := make(chan error, 1)
	go func() {
		var err error
		for ; err == nil && watching.Err() == nil; time.Sleep(250 * time.Millisecond) {
			err = c.CheckQuorum(c.t.Context())
		}
		lost <- err
	}()
	return func() error {
		cancel()
		return <-lost
	}
}
