package drain_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

func obstacle(c *cluster) (why event.Reason) {
	c.Visit(func(v *node.View, d *node.Desired) { why = drain.AwaitDrainable(v, d) })
	return why
}

func TestObstaclesBeforeTheClaim(t *testing.T) {
	waitFor := func(c *cluster, cordon bool) {
		c.Spec.WaitFor = &event.WaitFor{Pods: plannertest.Selector("app", "web"), Cordon: cordon}
	}
	for name, tc := range map[string]struct {
		given func(*cluster, *event.Pod)
		want  event.Code
	}{
		"none":                          {func(*cluster, *event.Pod) {}, ""},
		"a PDB is none":                 {func(c *cluster, _ *event.Pod) { c.AddPDB("pdb", "web") }, ""},
		"emptyDir":                      {func(_ *cluster, p *event.Pod) { p.EmptyDir = true }, event.EmptyDir},
		"emptyDir of an awaited pod":    {func(c *cluster, p *event.Pod) { waitFor(c, true); p.EmptyDir = true }, ""},
		"waitFor without a cordon":      {func(c *cluster, _ *event.Pod) { waitFor(c, false) }, event.WaitingForPods},
		"the awaited pod has finished":  {func(c *cluster, p *event.Pod) { waitFor(c, false); p.Finished = true }, ""},
		"WhenDrained, with a workload":  {func(c *cluster, _ *event.Pod) { c.SetMode(event.WhenDrained) }, event.NotDrained},
		"WhenDrained, on an empty node": {func(c *cluster, p *event.Pod) { c.SetMode(event.WhenDrained); c.Delete(p) }, ""},
	} {
		c := plannertest.New(t)
		tc.given(c, c.AddPod("web"))
		require.Equal(t, tc.want, obstacle(c).Code, name)
	}
}

func TestWaitForEndsOnlyIfItHasATimeout(t *testing.T) {
	for timeout, want := range map[time.Duration]event.Code{0: event.WaitingForPods, 5 * time.Hour: event.WaitingForPods, 4 * time.Hour: ""} {
		c := plannertest.New(t)
		c.AddPod("training")
		c.Spec.WaitFor = &event.WaitFor{Pods: &event.Selector{}, Timeout: timeout}
		require.Equal(t, event.WaitingForPods, obstacle(c).Code)
		c.Advance(4 * time.Hour)
		require.Equal(t, want, obstacle(c).Code, timeout)
	}
}

func TestWhenAFailedDrainIsTriedAgain(t *testing.T) {
	timedOut := func(cause event.Code) event.Reason {
		return event.Reason{Code: event.DrainTimeout, Cause: cause, Object: plannertest.Ref("default", "web"), Via: "disk"}
	}
	pdb, anHour := timedOut(event.DisruptionBudget), func(c *cluster) { c.Advance(time.Hour) }
	for name, tc := range map[string]struct {
		failure event.Reason
		then    func(*cluster)
		retried bool
	}{
		"the PDB allows an eviction": {pdb, func(c *cluster) { c.AddPDB("pdb", "web").Allowed = 1 }, true},
		"the pod is gone":            {pdb, func(c *cluster) { c.Delete(c.Pods.Get("default", "web")) }, true},
		"the spec changes":           {pdb, func(c *cluster) { c.Rollout.Generation++ }, true},
		"the target changes":         {pdb, func(c *cluster) { c.Rollout.Target.Digest = "newer" }, true},
		"someone asks":               {pdb, func(c *cluster) { c.Node.Marks.Requested = "r" }, true},
		"an hour after a PDB":        {pdb, anHour, false},
		"an hour after a refusal":    {timedOut(event.Refused), anHour, true},
		"less than an hour after":    {timedOut(event.Refused), func(c *cluster) { c.Advance(time.Hour - time.Second) }, false},
		"an hour after a volume":     {timedOut(event.VolumeInUse), anHour, true},
		"the volume is detached":     {timedOut(event.VolumeInUse), func(c *cluster) { c.Node.VolumesInUse = nil }, true},
		"an hour after an uncordon":  {event.CordonContested.Reason(), anHour, false},
	} {
		c := plannertest.New(t)
		c.AddPod("web")
		c.AddPDB("pdb", "web")
		c.Node.VolumesInUse = []string{"disk"}
		c.Visit(func(v *node.View, d *node.Desired) {
			d.Row.Work.ClosedPDBs = drain.ClosedPDBs(v)
			drain.SetAside(v, d, tc.failure)
		})
		require.Equal(t, tc.failure, obstacle(c), name)
		tc.then(c)
		require.Equal(t, tc.retried, obstacle(c) == event.NoReason, name)
	}
}
