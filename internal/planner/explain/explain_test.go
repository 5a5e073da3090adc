package explain_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/explain"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

type cluster = plannertest.Cluster

var queued = event.Progress{Phase: event.Pending, Reason: event.Queued.Reason()}

// addOther adds a node that has this row. Its zone is the first letter of its name.
func addOther(c *cluster, name string, row event.Progress) {
	row.Node = c.AddNode(name, "zone="+name[:1]).Name
	c.AddRow(row)
}

func TestAQueuedNodeIsToldWhatItWaitsForAndWhoIsBehindThat(t *testing.T) {
	draining := event.Progress{Phase: event.Draining, Claimed: true, Slot: true, Unavailable: true, Turn: event.Turn{Digest: "new", Wave: 1}}
	down, done := event.Progress{Phase: event.Deferred, Unavailable: true}, event.Progress{Phase: event.Current, Turn: draining.Turn}
	one, oneZoneAtATime := event.Amount{Value: 1}, func(c *cluster) { c.Spec.Topology = []event.Topology{{Key: "zone", OneAtATime: true}} }
	type rows = map[string]event.Progress
	for name, tc := range map[string]struct {
		given  func(*cluster)
		others rows
		want   event.Code
		nodes  []string
	}{
		"nothing":           {func(*cluster) {}, nil, event.Queued, nil},
		"a slot":            {func(*cluster) {}, rows{"a2": draining, "a3": down}, event.MaxParallel, []string{"a2"}},
		"unavailable nodes": {func(c *cluster) { c.Spec.MaxUnavailable = one }, rows{"a2": down, "b1": down, "b2": queued}, event.MaxUnavailable, []string{"a2", "b1"}},
		"failures":          {func(*cluster) {}, rows{"a2": {Phase: event.Failed, Failed: true}, "a3": draining}, event.MaxFailed, []string{"a2"}},
		"its zone's limit":  {func(c *cluster) { c.Spec.Topology = []event.Topology{{Key: "zone", MaxUnavailable: one}} }, rows{"a2": down, "b1": down}, event.TopologyLimit, []string{"a2"}},
		"a busy zone":       {oneZoneAtATime, rows{"b1": draining, "b2": queued}, event.AnotherDomain, []string{"b1", "b2"}},
		"a begun zone":      {oneZoneAtATime, rows{"b1": done, "b2": queued, "c1": queued}, event.AnotherDomain, []string{"b2"}},
		"a canary at work":  {func(c *cluster) { c.Spec.Waves = []event.Wave{{Size: one}} }, rows{"b1": draining, "b2": queued}, event.LaterWave, []string{"b1"}},
		"canaries to start": {func(c *cluster) { c.Spec.Waves = []event.Wave{{Nodes: *plannertest.Selector("zone", "b")}} }, rows{"b1": queued, "b2": queued}, event.LaterWave, []string{"b1", "b2"}},
		"a gate":            {func(c *cluster) { c.Spec.Gates = []event.Gate{{Name: "alerts"}} }, nil, event.CheckingGates, nil},
		"a recorded abort":  {func(c *cluster) { c.RolloutStatus("r").Controls.Abort = "stamp" }, nil, event.RolloutAborted, nil},
		"a stall, before any limit": {func(c *cluster) {
			c.RolloutStatus("r").Phase, c.RolloutStatus("r").Reason = event.Stalled, event.RollingUpdate.Reason()
		}, rows{"a2": draining}, event.RollingUpdate, nil},
	} {
		c := plannertest.New(t)
		c.Spec.MaxUnavailable = event.Amount{Value: 10}
		c.SetStatus("new")
		tc.given(c)
		addOther(c, "a1", queued)
		for other, row := range tc.others {
			addOther(c, other, row)
		}
		before := c.Dump()
		x := explain.New(c.State, "r").Node(c.Progress.Get("r", "a1"))
		require.Equal(t, tc.want, x.Reason.Code, name)
		require.Equal(t, tc.nodes, x.Nodes, name)
		require.Equal(t, before, c.Dump(), name)
	}
}

func TestThePodsBehindANodesReason(t *testing.T) {
	c := plannertest.New(t)
	c.Spec.WaitFor = &event.WaitFor{Pods: plannertest.Selector("app", "training")}
	c.AddPod("training")
	c.AddPod("web")
	c.AddDaemonPod(c.AddDaemonSet("driver"), "old")
	for why, want := range map[event.Reason][]string{
		event.Evicting.Reason():                              {"training", "web"},
		event.NotDrained.Reason():                            {"training", "web"},
		event.DrainTimeout.CausedBy(event.Evicting.Reason()): {"training", "web"},
		event.WaitingForPods.Reason():                        {"training"},
		event.Confirming.Reason():                            nil,
	} {
		x := explain.New(c.State, "r").Node(c.AddRow(event.Progress{Reason: why}))
		require.Equal(t, why, x.Reason)
		require.Equal(t, want, plannertest.Names(x.Pods), why.Code)
	}
}

func TestTheNodesBehindARolloutsReason(t *testing.T) {
	c := plannertest.New(t)
	require.Equal(t, event.NotSynced, explain.New(c.State, "r").Rollout().Reason.Code, "before the first decision")
	addOther(c, "queued", queued)
	addOther(c, "blocked", event.Progress{Phase: event.Pending, Reason: event.EmptyDir.Reason()})
	addOther(c, "busy", event.Progress{Phase: event.Pending, Reason: event.NotDrained.Reason()})
	addOther(c, "claimed", event.Progress{Phase: event.Draining, Claimed: true})
	addOther(c, "crashed", event.Progress{Phase: event.Failed, Reason: event.CrashLoop.Reason(), Failed: true})
	addOther(c, "soaked", event.Progress{Phase: event.Failed, Reason: event.SoakFailed.Reason(), Failed: true})
	for why, want := range map[event.Code][]string{
		event.NodesBlocked:  {"blocked"},
		event.NotDrained:    {"busy"},
		event.InProgress:    {"claimed"},
		event.MaxFailed:     {"crashed", "soaked"},
		event.SoakFailed:    {"soaked"},
		event.RolloutPaused: nil,
	} {
		c.SetStatus("new").Reason = why.Reason()
		require.Equal(t, explain.Explanation{Reason: why.Reason(), Nodes: want}, explain.New(c.State, "r").Rollout())
	}
}

func TestARowOutlivesItsNodeOrItsRollout(t *testing.T) {
	for _, kind := range []event.Kind{event.Nodes, event.Rollouts} {
		c := plannertest.New(t)
		row := c.AddRow(queued)
		c.AddOwnPod()
		c.Delete(slices.Collect(c.Objects(kind))[0])
		e := explain.New(c.State, "r")
		require.Equal(t, explain.Explanation{Reason: row.Reason}, e.Node(row), kind)
		_, here := e.OwnPod(row)
		require.False(t, here, kind)
	}
}

func TestOwnPodIsExplainedOnItsNodeOnly(t *testing.T) {
	c := plannertest.New(t)
	c.AddOwnPod()
	c.AddNode("n2").Marks.Cordoned = true
	e := explain.New(c.State, "r")
	outcome, here := e.OwnPod(&event.Progress{Node: "n1"})
	require.True(t, here)
	require.Equal(t, drain.OwnPodFitsNowhere, outcome)
	_, here = e.OwnPod(&event.Progress{Node: "n2"})
	require.False(t, here)
}
