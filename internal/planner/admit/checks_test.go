package admit_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/state"
)

type cluster = plannertest.Cluster

func newChecker(c *cluster) *admit.Checker {
	return admit.NewChecker(c.State, &run.Tracker{Rollout: c.Rollout, PendingControlPlane: func(*state.State) event.Reason { return event.NoReason }})
}

var queued = event.Progress{Phase: event.Pending, Reason: event.Queued.Reason()}

// addOther adds a node that has this row, in a zone.
func addOther(c *cluster, name, zone string, row event.Progress) {
	row.Node = c.AddNode(name, "zone="+zone).Name
	c.AddRow(row)
}

// limits has, for each check in its order, a change to the cluster that makes the node n1 fail that check and no other.
var limits = []struct {
	want  event.Code
	given func(*cluster)
	// exempt is the kinds of node that pass the check anyway.
	exempt []string
}{
	{event.RolloutAborted, func(c *cluster) { c.Rollout.ControlState.Abort = "stamp" }, nil},
	{event.RolloutPaused, func(c *cluster) { c.Spec.Paused = true }, nil},
	{event.MaxFailed, func(c *cluster) { addOther(c, "failed", "a", event.Progress{Phase: event.Failed, Failed: true}) }, []string{"repair"}},
	{event.LaterWave, func(c *cluster) {
		addOther(c, "canary", "canary", queued)
		editSpec(c, func(spec *event.Spec) { spec.Waves = []event.Wave{{Nodes: *plannertest.Selector("zone", "canary")}} })
	}, []string{"repair", "on target", "goes first"}},
	{event.OutsideWindow, func(c *cluster) { c.Spec.Windows = []event.Window{{}} }, []string{"repair"}},
	{event.AnotherDomain, func(c *cluster) {
		addOther(c, "begun", "b", event.Progress{Phase: event.Draining, Slot: true})
		editSpec(c, func(spec *event.Spec) {
			spec.Topology = append(spec.Topology, event.Topology{Key: "zone", OneAtATime: true})
		})
	}, []string{"slotless", "goes first"}},
	{event.MaxParallel, func(c *cluster) {
		addOther(c, "draining", "a", event.Progress{Phase: event.Draining, Slot: true})
		c.Spec.MaxParallel.Value = 1
	}, []string{"slotless"}},
	{event.MaxUnavailable, func(c *cluster) {
		addOther(c, "down", "c", event.Progress{Phase: event.Deferred, Unavailable: true})
		c.Spec.MaxUnavailable = event.Amount{Value: 1}
	}, []string{"unavailable"}},
	{event.TopologyLimit, func(c *cluster) {
		addOther(c, "neighbor", "a", event.Progress{Phase: event.Deferred, Unavailable: true})
		editSpec(c, func(spec *event.Spec) {
			spec.Topology = append(spec.Topology, event.Topology{Key: "zone", MaxUnavailable: event.Amount{Value: 1}})
		})
	}, []string{"unavailable"}},
	{event.Quorum, func(c *cluster) { c.AddControlPlane("cp").Ready = false }, []string{"needs no quorum"}},
	{event.CheckingGates, func(c *cluster) { c.Spec.Gates = []event.Gate{{Name: "alerts"}} }, []string{"repair"}},
}

// editSpec puts an edited copy of the rollout into the state, which then sorts the rows into new cohorts.
func editSpec(c *cluster, edit func(*event.Spec)) {
	c.Rollout.Rollout = new(*c.Rollout.Rollout)
	c.Spec = &c.Rollout.Spec
	edit(c.Spec)
	c.Put(c.Rollout.Rollout)
}

// withRoom returns a cluster with generous limits, in which the control-plane node n1 of zone a is queued.
func withRoom(t *testing.T) *cluster {
	c := plannertest.New(t)
	c.Spec.MaxParallel, c.Spec.MaxUnavailable = event.Amount{Value: 10}, event.Amount{Value: 10}
	c.Node = c.AddControlPlane("n1")
	c.Node.Labels = plannertest.Labels("zone=a")
	c.AddRow(queued)
	return c
}

func keyOf(c *cluster) admit.Key { return admit.KeyOf(c.State, c.Rollout, c.Node, c.View().Was, false) }

func TestEachCheckAlone(t *testing.T) {
	kinds := map[string]func(*admit.Key){
		"ordinary":        func(*admit.Key) {},
		"repair":          func(k *admit.Key) { k.Repair = true },
		"on target":       func(k *admit.Key) { k.OnTarget = true },
		"goes first":      func(k *admit.Key) { k.GoesFirst = true },
		"slotless":        func(k *admit.Key) { k.DrainedByOthers = true },
		"unavailable":     func(k *admit.Key) { k.Unavailable = true },
		"needs no quorum": func(k *admit.Key) { k.NeedsQuorum = false },
	}
	for _, limit := range limits {
		c := withRoom(t)
		require.Zero(t, checkWithGates(c, keyOf(c)))
		limit.given(c)
		for kind, edit := range kinds {
			key, want := keyOf(c), limit.want
			if edit(&key); slices.Contains(limit.exempt, kind) {
				want = ""
			}
			require.Equal(t, want, checkWithGates(c, key).Code, "%s, for the kind %q", limit.want, kind)
		}
	}
}

// checkWithGates returns what the rollout waits for if its only queued node has this key.
func checkWithGates(c *cluster, key admit.Key) event.Reason {
	var q admit.Queue
	q.Upsert(admit.Candidate{Node: c.Node, Key: key})
	return q.Summary(c.State, newChecker(c).Rollout).Wait
}

func TestTheFirstCheckThatFailsIsReported(t *testing.T) {
	c := withRoom(t)
	for _, limit := range slices.Backward(limits) {
		limit.given(c)
		require.Equal(t, limit.want, checkWithGates(c, keyOf(c)).Code)
	}
}

func TestOnlyWorkersWaitForTheControlPlane(t *testing.T) {
	c := withRoom(t)
	checker := newChecker(c)
	checker.PendingControlPlane = event.ControlPlaneFirst.Reason()
	require.Zero(t, checker.Check(keyOf(c)))
	require.Equal(t, event.ControlPlaneFirst, checker.Check(admit.KeyOf(c.State, c.Rollout, c.AddNode("worker"), &queued, true)).Code)
}

func TestHowManyNodesStartAtOnce(t *testing.T) {
	for down, want := range map[int]int{0: 3, 4: 1, 5: 0} {
		c := plannertest.New(t)
		c.Spec.MaxParallel, c.Spec.MaxUnavailable = event.Amount{Value: 3}, event.Amount{Value: 10, Percent: true}
		for i := range 50 {
			addOther(c, strconv.Itoa(i), "a", event.Progress{Phase: event.Pending, Unavailable: i < down})
		}
		checker, started := newChecker(c), 0
		for ; started < 50 && checker.Check(admit.Key{}) == event.NoReason; started++ {
			row := queued
			checker.Counts.Add(&row, -1)
			admit.Key{}.SetStarted(&row)
			checker.Counts.Add(&row, 1)
		}
		require.Equal(t, want, started, "with %d nodes down", down)
	}
}

func TestQuorum(t *testing.T) {
	claimedBy := func(c *cluster, phase event.NodePhase) {
		c.AddRow(event.Progress{Rollout: c.AddRollout("other").Name, Node: "cp", Phase: phase, Claimed: true})
	}
	for name, tc := range map[string]struct {
		given  func(c *cluster, other *event.Node)
		repair bool
		want   event.Code
	}{
		"the other is healthy":       {given: func(*cluster, *event.Node) {}},
		"it is cordoned":             {given: func(_ *cluster, n *event.Node) { n.Marks.Cordoned = true }, want: event.Quorum},
		"both are always cordoned":   {given: func(c *cluster, n *event.Node) { n.Marks.Cordoned, c.Node.Marks.Cordoned = true, true }},
		"its etcd is not Ready":      {given: func(c *cluster, _ *event.Node) { c.Put(&event.Pod{Node: "cp", Mirror: true}) }, want: event.Quorum},
		"another rollout claims it":  {given: func(c *cluster, _ *event.Node) { claimedBy(c, event.Cordoning) }, want: event.Quorum},
		"it has failed":              {given: func(c *cluster, _ *event.Node) { claimedBy(c, event.Failed) }, want: event.Quorum},
		"both have failed":           {given: func(c *cluster, _ *event.Node) { claimedBy(c, event.Failed) }, repair: true},
		"a Job runs without a claim": {given: func(c *cluster, n *event.Node) { c.Put(&event.Job{Node: n.Ref}) }, want: event.Quorum},
		"mode Replace cordons none":  {given: func(c *cluster, n *event.Node) { n.Ready = false; c.SetMode(event.Replace) }},
	} {
		c := withRoom(t)
		tc.given(c, c.AddControlPlane("cp"))
		require.Equal(t, tc.want, newChecker(c).Check(admit.KeyOf(c.State, c.Rollout, c.Node, &queued, tc.repair)).Code, name)
	}
}

func TestGatesCountOnlyJustAfterTheyHavePassed(t *testing.T) {
	for name, tc := range map[string]struct {
		then func(*cluster, *event.Command)
		want event.Code
	}{
		"just passed":              {func(*cluster, *event.Command) {}, ""},
		"passed a while ago":       {func(c *cluster, _ *event.Command) { c.Advance(time.Second) }, event.CheckingGates},
		"edited since":             {func(c *cluster, _ *event.Command) { c.Spec.Gates = []event.Gate{{Hash: "edited"}} }, event.CheckingGates},
		"under the previous Lease": {func(_ *cluster, check *event.Command) { check.Inherited = true }, event.CheckingGates},
		"closed in a withdrawn round": {func(c *cluster, _ *event.Command) {
			c.Record(0, &event.GateAnswer{Rollout: c.Rollout.Ref, Gate: "alerts"})
		}, event.GateClosed},
		"closed since": {func(c *cluster, _ *event.Command) {
			c.Advance(time.Minute)
			c.Record(0, &event.GateAnswer{Rollout: c.Rollout.Ref, Gate: "alerts"})
		}, event.GateClosed},
	} {
		c := plannertest.New(t)
		c.Spec.Gates = []event.Gate{{Name: "alerts"}}
		check := &event.Command{Action: event.CheckGates, Object: c.Rollout.Ref, Gates: c.Spec.Gates}
		c.PutCommand(state.IssuedCommand{Command: check, Result: &event.Result{Outcome: event.Done, At: c.Time}})
		tc.then(c, check)
		require.Equal(t, tc.want, admit.ClosedGate(c.State, c.Rollout).Code, name)
	}
}

func TestNodesShareALaneIfNoCheckCanTellThemApart(t *testing.T) {
	c := plannertest.New(t)
	c.Spec.Topology, c.Spec.Waves = []event.Topology{{Key: "zone"}}, []event.Wave{{Nodes: *plannertest.Selector("canary", "true")}}
	lane := func(n *event.Node) admit.Lane { return admit.KeyOf(c.State, c.Rollout, n, &queued, false).Lane() }
	first := lane(c.AddNode("first", "zone=a", "rack=1"))
	require.Equal(t, first, lane(c.AddNode("another rack", "zone=a", "rack=2")))
	require.NotEqual(t, first, lane(c.AddNode("another zone", "zone=b")))
	require.NotEqual(t, first, lane(c.AddNode("canary", "zone=a", "canary=true")))
	require.NotEqual(t, lane(c.AddControlPlane("cp1")), lane(c.AddControlPlane("cp2")))
}

func TestARepairTakesNoPlaceInTheOrderOfTurns(t *testing.T) {
	r := plannertest.New(t).Rollout
	for traits, want := range map[admit.Traits]event.Turn{
		{}:                {Digest: "new", Sequence: 7, Wave: 1},
		{Repair: true}:    {Digest: "new"},
		{GoesFirst: true}: {},
	} {
		var row event.Progress
		traits.RecordTurn(&row, r, 7)
		require.False(t, traits.RecordTurn(&row, r, 8), "a node has one turn for each target")
		require.Equal(t, want, row.Turn, traits)
	}
}
