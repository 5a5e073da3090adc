package forecast_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/forecast"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

type cluster = plannertest.Cluster

const deployment = "Deployment/web"

// fourNodes returns a cluster with the outdated nodes a1, a2, b1 and b2, in the zones a and b. Its Node is a1.
func fourNodes(t *testing.T) *cluster {
	c := plannertest.New(t)
	c.Delete(c.Node)
	c.Spec.MaxUnavailable = event.Amount{Value: 100, Percent: true}
	ds := c.AddDaemonSet("driver")
	for _, name := range []string{"b2", "b1", "a2", "a1"} {
		c.Node = c.AddNode(name, "zone="+name[:1])
		c.AddDaemonPod(ds, "old")
	}
	return c
}

func forecastOf(t *testing.T, c *cluster) forecast.Forecast {
	all := forecast.Rollouts(c.State, c.Record, []string{"missing", "r"})
	require.Len(t, all, 1)
	require.Empty(t, slices.Collect(c.Commands()))
	return all[0]
}

func TestOrderAndBatches(t *testing.T) {
	one := event.Amount{Value: 1}
	for name, tc := range map[string]struct {
		maxParallel int
		given       func(*cluster)
		// want has each node's batch, name and wave.
		want string
	}{
		"maxParallel":               {2, func(*cluster) {}, "1 a1, 1 a2, 2 b1, 2 b2"},
		"maxUnavailable":            {4, func(c *cluster) { c.Spec.MaxUnavailable = event.Amount{Value: 3} }, "1 a1, 1 a2, 1 b1, 2 b2"},
		"a pause changes no order":  {2, func(c *cluster) { c.Spec.Paused = true }, "1 a1, 1 a2, 2 b1, 2 b2"},
		"empty nodes first":         {2, func(c *cluster) { c.AddPod("web") }, "1 a2, 1 b1, 2 b2, 2 a1"},
		"a blocked node last":       {2, func(c *cluster) { c.AddPod("cache").EmptyDir = true }, "1 a2, 1 b1, 2 b2, 2 a1"},
		"a Deferred node is out":    {2, func(c *cluster) { c.Node.Marks.Skip = true }, "1 a2, 1 b1, 2 b2, 0 a1"},
		"a Current one is unlisted": {2, func(c *cluster) { c.Pods.Get("gpu", "driver-old-a1").Revision = "new" }, "1 a2, 1 b1, 2 b2"},
		"a claimed node first":      {2, func(c *cluster) { c.Claim(event.StateClaimed) }, "0 a1, 1 a2, 1 b1, 2 b2"},
		"one zone at a time":        {3, func(c *cluster) { c.Spec.Topology = []event.Topology{{Key: "zone", OneAtATime: true}} }, "1 a1, 1 a2, 2 b1, 2 b2"},
		"one node of each zone":     {4, func(c *cluster) { c.Spec.Topology = []event.Topology{{Key: "zone", MaxUnavailable: one}} }, "1 a1, 1 b1, 2 a2, 2 b2"},
		"a canary": {4, func(c *cluster) {
			c.Spec.Waves = []event.Wave{{Name: "canary", Size: one, Nodes: *plannertest.Selector("zone", "b")}}
		}, "1 b1 canary, 2 a1, 2 a2, 2 b2"},
		"the control plane first, one by one": {4, func(c *cluster) {
			c.Spec.Groups, c.Spec.Version = nil, &event.VersionSpec{Version: "v1.34.3", Verify: event.ByKubelet}
			c.AddControlPlane("b1")
			c.AddControlPlane("b2")
		}, "1 b1, 2 b2, 3 a1, 3 a2"},
	} {
		c := fourNodes(t)
		c.Spec.MaxParallel.Value = tc.maxParallel
		tc.given(c)
		var got []string
		for _, n := range forecastOf(t, c).Nodes {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%d %s %s", n.Batch, n.Node.Name, n.Wave)))
		}
		require.Equal(t, tc.want, strings.Join(got, ", "), name)
	}
}

func TestFindings(t *testing.T) {
	for name, tc := range map[string]struct {
		given func(*cluster)
		// want has each finding's effect, reason, nodes and pods.
		want []string
	}{
		"none":           {func(c *cluster) { c.AddPod("web") }, nil},
		"a person's PDB": {func(c *cluster) { c.AddPod("web").Owner = deployment; c.AddPDB("pdb", "web") }, []string{"Blocks DisruptionBudget a1 web"}},
		"a PDB with an owner": {func(c *cluster) {
			c.AddPod("db").Owner, c.AddPDB("pdb", "db").Owned = deployment, true
		}, []string{"Waits DisruptionBudget a1 db"}},
		"the PDB of a custom resource's pod": {func(c *cluster) {
			c.AddPod("engine").Owner, c.AddPDB("pdb", "engine").NeverAllows = "InstanceManager/engine", true
		}, []string{"Waits DisruptionBudget a1 engine"}},
		"the PDB of a Job's pod": {func(c *cluster) { c.AddPod("db").Owner = "Job/db"; c.AddPDB("pdb", "db") }, []string{"Waits DisruptionBudget a1 db"}},
		"a PDB that is an operator's for one of its pods": {func(c *cluster) {
			job, web := c.AddPod("job"), c.AddPod("web")
			job.Owner, job.Labels, web.Owner = "Job/job", web.Labels, deployment
			c.AddPDB("pdb", "web")
		}, []string{"Blocks DisruptionBudget a1 web", "Waits DisruptionBudget a1 job"}},
		"an operator's PDB beside another": {func(c *cluster) {
			c.AddPod("db").Owner, c.AddPDB("own", "db").Owned = deployment, true
			c.AddPDB("other", "db")
		}, []string{"Warns MultipleBudgets a1 db"}},
		"every obstacle of a pod": {func(c *cluster) {
			pod := c.AddPod("bare")
			pod.Controller, pod.EmptyDir = "", true
		}, []string{"Blocks NoController a1 bare", "Blocks EmptyDir a1 bare"}},
		"one finding for one fix": {func(c *cluster) {
			c.AddPod("cache-1").EmptyDir, c.AddPod("cache-2").EmptyDir = true, true
			c.Node = c.State.Node("b1")
			c.AddPod("cache-3").EmptyDir = true
		}, []string{"Blocks EmptyDir a1 b1 cache-1 cache-2 cache-3"}},
		"the most serious first": {func(c *cluster) {
			c.Spec.Paused, c.Node.Marks.Cordoned, c.Node = true, true, c.State.Node("b2")
			c.AddPod("cache").EmptyDir = true
		}, []string{"Blocks EmptyDir b2 cache", "Defers Cordoned a1", "Waits Paused"}},
		"every stall": {func(c *cluster) {
			c.DaemonSets.Get("gpu", "driver").OnDelete, c.Spec.Groups = false, append(c.Spec.Groups, event.Group{Namespace: "typo"})
		}, []string{"Blocks RollingUpdate", "Blocks NoDaemonSet"}},
		"a limit that is used up": {func(c *cluster) {
			c.Node.Ready, c.Spec.MaxUnavailable = false, event.Amount{Value: 1}
		}, []string{"Blocks MaxUnavailable a1", "Defers NodeNotReady a1"}},
		"an empty wave": {func(c *cluster) { c.Spec.Waves = []event.Wave{{Nodes: *plannertest.Selector("zone", "c")}} }, []string{"Blocks WaveEmpty"}},
		"a soak and approval": {func(c *cluster) {
			c.Spec.Waves = []event.Wave{{Size: event.Amount{Value: 1}, Soak: time.Hour, Manual: true}}
		}, []string{"Waits Soaking", "Waits AwaitingApproval"}},
		"a window and a gate": {func(c *cluster) { c.Spec.Windows, c.Spec.Gates = []event.Window{{}}, []event.Gate{{Name: "alerts"}} }, []string{"Waits OutsideWindow", "Waits CheckingGates"}},
		"waitFor": {func(c *cluster) {
			c.AddPod("job").EmptyDir, c.Spec.WaitFor = true, &event.WaitFor{Pods: &event.Selector{}}
		}, []string{"Waits WaitingForPods a1 job"}},
		"another tool's drain": {func(c *cluster) { c.AddPod("web"); c.SetMode(event.WhenDrained) }, []string{"Waits NotDrained a1 web"}},
		"rollbook's own pod":   {func(c *cluster) { c.AddOwnPod() }, []string{"Waits MovingSelf a1 rollbook-0"}},
	} {
		c := fourNodes(t)
		tc.given(c)
		require.Equal(t, tc.want, describe(forecastOf(t, c).Findings), name)
	}
}

func describe(findings []forecast.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, strings.Join(slices.Concat([]string{string(f.Effect), string(f.Reason.Code)}, f.Nodes, plannertest.Names(f.Pods)), " "))
	}
	return all
}

func TestWithNothingOutdatedItFindsWhatWouldBlockTheNextChange(t *testing.T) {
	for name, tc := range map[string]struct {
		given func(*cluster)
		want  []string
	}{
		"nothing":        {func(c *cluster) { c.AddPod("web") }, nil},
		"a person's PDB": {func(c *cluster) { c.AddPod("web").Owner = deployment; c.AddPDB("pdb", "web") }, []string{"Blocks DisruptionBudget a1 web"}},
		"an emptyDir":    {func(c *cluster) { c.AddPod("cache").EmptyDir = true }, []string{"Blocks EmptyDir a1 cache"}},
		"a limit that is used up": {func(c *cluster) {
			c.Node.Marks.Cordoned, c.Spec.MaxUnavailable = true, event.Amount{Value: 1}
		}, []string{"Blocks MaxUnavailable a1"}},
		"an empty wave":     {func(c *cluster) { c.Spec.Waves = []event.Wave{{Nodes: *plannertest.Selector("zone", "c")}} }, []string{"Blocks WaveEmpty"}},
		"a canary":          {func(c *cluster) { c.Spec.Waves = []event.Wave{{Size: event.Amount{Value: 1}, Manual: true}} }, nil},
		"an operator's PDB": {func(c *cluster) { c.AddPod("db"); c.AddPDB("pdb", "db").Owned = true }, nil},
		"a skipped node":    {func(c *cluster) { c.AddPod("cache").EmptyDir, c.Node.Marks.Skip = true, true }, nil},
		"no drain":          {func(c *cluster) { c.AddPod("cache").EmptyDir = true; c.SetMode(event.Observe) }, nil},
		"a node version": {func(c *cluster) {
			c.Spec.Groups, c.Spec.Version = nil, &event.VersionSpec{Version: c.Node.Version, Verify: event.ByKubelet}
			c.AddPod("cache").EmptyDir = true
		}, []string{"Blocks EmptyDir a1 cache"}},
		"the next hold": {func(c *cluster) {
			c.Spec.Groups, c.Spec.Maintenance = nil, &event.MaintenanceSpec{}
			c.AddPod("cache").EmptyDir = true
		}, []string{"Blocks EmptyDir a1 cache"}},
		"another node is outdated and Deferred": {func(c *cluster) {
			c.AddPod("cache").EmptyDir, c.State.Node("b2").Marks.Skip, c.Pods.Get("gpu", "driver-old-b2").Revision = true, true, "old"
		}, []string{"Blocks EmptyDir a1 cache"}},
		"a change is still to be made": {func(c *cluster) {
			c.AddPod("cache").EmptyDir, c.Pods.Get("gpu", "driver-old-b2").Revision = true, "old"
		}, nil},
	} {
		c := fourNodes(t)
		for pod := range c.Pods.All() {
			pod.Revision = "new"
		}
		tc.given(c)
		f := forecastOf(t, c)
		require.Equal(t, tc.want, describe(f.NextChange), name)
		require.False(t, slices.ContainsFunc(f.Findings, func(f forecast.Finding) bool { return f.Effect == forecast.Blocks }), name)
	}
}

func TestANodesReasonIsWhatBlocksItAndNotWhatItWaitsFor(t *testing.T) {
	c := fourNodes(t)
	c.AddPod("db")
	c.AddPDB("pdb", "db").Owned, c.AddPod("scratch").EmptyDir = true, true
	require.Equal(t, event.EmptyDir, forecastOf(t, c).Nodes[3].Reason)
}

func TestEvictionsCountOnlyPodsThatADrainWouldEvict(t *testing.T) {
	c := fourNodes(t)
	c.AddPod("web")
	c.AddPod("cache").EmptyDir, c.AddPod("leaving").Terminating, c.AddPod("done").Finished = true, true, true
	c.Pods.Get("gpu", "driver-old-b2").Revision = "new"
	f := forecastOf(t, c)
	require.Equal(t, 1, f.Current)
	require.Equal(t, forecast.Node{Node: c.Node, Phase: event.Pending, Reason: event.EmptyDir, Batch: 3, Evictions: 2}, f.Nodes[2])
}
