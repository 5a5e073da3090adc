package parity

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/model"
)

// drainTimeout is short only where it is meant to run out.
func (s scenario) drainTimeout() time.Duration {
	if s.protected {
		return 3 * time.Second
	}
	return 10 * time.Minute
}

// onModel requires the same outcome from several seeds, because the lab's timing will differ from all of them.
func (s scenario) onModel(t *testing.T) outcome {
	t.Helper()
	first := s.runOnModel(t, 1)
	for seed := uint64(2); seed <= 10; seed++ {
		require.Equal(t, first, s.runOnModel(t, seed), "the outcome depends on the timing")
	}
	return first
}

func (s scenario) runOnModel(t *testing.T, seed uint64) outcome {
	t.Helper()
	o := outcome{Counts: map[string]int{}, Deleted: map[string]int{}, Evicted: map[string]int{}}
	var w *sim.World
	w = sim.New(seed, sim.Options{Hooks: sim.Hooks{Cluster: func(c guard.Cluster) guard.Cluster { return countingCluster{c, w.Cluster, &o} }}})
	result := w.RunScript(func() {
		s.build(w)
		w.Start()
		w.RunUntilIdle()
	})
	require.Nil(t, result.Violation)

	status := w.View().RolloutStatus("driver")
	o.Phase, o.Reason = string(status.Phase), string(status.Reason.Code)
	for row := range w.View().Progress.All() {
		o.Counts[string(row.Phase)]++
	}
	for _, n := range w.Cluster.Nodes {
		if n.Marks.Cordoned {
			o.Cordoned = append(o.Cordoned, n.Name)
		}
		if n.Marks.Claim != nil {
			o.Claimed = append(o.Claimed, n.Name)
		}
	}
	return o
}

func (s scenario) build(w *sim.World) {
	c := w.Cluster
	for i := range s.nodes {
		n := c.AddNode(nodeName(i), "a", i < s.controlPlanes)
		c.EditNode(n, func() { n.Marks.Cordoned = s.busy != "" && n.Name != s.busy })
	}
	driver := c.AddDaemonSet("gpu", "driver", "driver", model.Template{Image: "v1"}, true)
	if s.busy != "" {
		if web := c.AddWorkload(model.Workload{App: "web", Controller: model.ReplicaSet, Replicas: 1}); s.protected {
			c.AddPDB(web, 0)
		}
	}
	w.RunUntilIdle()
	for _, n := range c.Nodes {
		c.EditNode(n, func() { n.Marks.Cordoned = n.Name == s.cordoned })
	}
	c.SetTemplate(driver, model.Template{Image: s.image})
	w.RunUntilIdle()

	spec := sim.Spec("gpu", "driver")
	spec.Mode, spec.UpgradeCordoned, spec.Drain.Timeout, spec.MaxRestarts = s.mode, s.upgradeCordoned, s.drainTimeout(), 1
	spec.MaxParallel, spec.MaxUnavailable = event.Amount{Value: s.maxParallel}, event.Amount{Value: 100, Percent: true}
	c.AddRollout("driver", spec)
}

// countingCluster counts the requests that the witness counts in the lab.
type countingCluster struct {
	guard.Cluster
	cluster *model.Cluster
	outcome *outcome
}

func (c countingCluster) Evict(ctx context.Context, pod event.Ref) error {
	return c.count(c.outcome.Evicted, pod, func() error { return c.Cluster.Evict(ctx, pod) })
}

func (c countingCluster) DeletePod(ctx context.Context, pod event.Ref) error {
	return c.count(c.outcome.Deleted, pod, func() error { return c.Cluster.DeletePod(ctx, pod) })
}

func (c countingCluster) count(byNode map[string]int, ref event.Ref, remove func() error) error {
	pod := c.cluster.Pod(ref.Namespace, ref.Name)
	err := remove()
	if err == nil {
		byNode[pod.Node]++
	}
	return err
}

func (c countingCluster) PatchNode(ctx context.Context, node event.NodeCopy, to event.Marks) (event.NodeCopy, error) {
	patched, err := c.Cluster.PatchNode(ctx, node, to)
	busy := model.Where(c.cluster.Nodes, func(n *model.Node) bool {
		return n.Marks.Claim != nil && n.Marks.State != event.StateFailed
	})
	c.outcome.Peak = max(c.outcome.Peak, len(busy))
	return patched, err
}
