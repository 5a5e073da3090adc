package drain_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

func evict(c *cluster) (d *node.Desired, why event.Reason) {
	d = c.Continue(func(v *node.View, d *node.Desired) { why = drain.Evict(v, d, drain.Leaving(v)) })
	return d, why
}

func TestEvict(t *testing.T) {
	refuse := func(c *cluster, p *event.Pod, byPDB bool) {
		c.AddCommand(event.Evict, p.Ref, &event.Result{Outcome: event.Denied, ByPDB: byPDB}).PDBVersion = "1"
	}
	both := []string{"Evict api", "Evict web"}
	for name, tc := range map[string]struct {
		given    func(*cluster, *event.Pod)
		want     event.Code
		commands []string
	}{
		"all pods at once":          {func(*cluster, *event.Pod) {}, event.Evicting, both},
		"not a terminating pod":     {func(_ *cluster, p *event.Pod) { p.Terminating = true }, event.Evicting, both[:1]},
		"none while one cannot go":  {func(_ *cluster, p *event.Pod) { p.EmptyDir = true }, event.EmptyDir, nil},
		"none in mode WhenDrained":  {func(c *cluster, _ *event.Pod) { c.SetMode(event.WhenDrained); c.Claim(event.StateChanged) }, event.NotDrained, nil},
		"on a NotReady node":        {func(c *cluster, _ *event.Pod) { c.Node.Ready = false }, event.NodeNotReady, both},
		"refused by a PDB":          {func(c *cluster, p *event.Pod) { c.AddPDB("a", "web"); refuse(c, p, true) }, event.DisruptionBudget, both},
		"refused for two PDBs":      {func(c *cluster, p *event.Pod) { c.AddPDB("a", "web"); c.AddPDB("b", "web"); refuse(c, p, false) }, event.MultipleBudgets, both},
		"refused by something else": {func(c *cluster, p *event.Pod) { c.AddPDB("a", "web"); refuse(c, p, false) }, event.Refused, both},
	} {
		c := plannertest.New(t)
		c.Claim(event.StateClaimed)
		c.AddPod("api")
		tc.given(c, c.AddPod("web"))
		d, why := evict(c)
		require.Equal(t, tc.want, why.Code, name)
		require.Equal(t, tc.commands, plannertest.Commands(d.Commands), name)
	}
}

func TestARefusedEvictionIsIssuedAgainWhenThePDBAllowsIt(t *testing.T) {
	c := plannertest.New(t)
	c.Claim(event.StateClaimed)
	pdb := c.AddPDB("pdb", "web")
	refused := c.AddCommand(event.Evict, c.AddPod("web").Ref, &event.Result{Outcome: event.Denied, ByPDB: true})
	refused.PDBVersion, pdb.Version = "1", "2"

	d, _ := evict(c)
	require.Equal(t, []*event.Command{refused}, d.Commands, "the PDB has changed, but still allows nothing")
	require.Contains(t, c.Watches, node.Topic{Kind: event.Budgets, Namespace: "default"})

	pdb.Allowed = 1
	d, why := evict(c)
	require.Equal(t, event.Evicting, why.Code)
	require.Empty(t, d.Commands[0].ID)
	require.Equal(t, "2", d.Commands[0].PDBVersion)
}

func TestAPodThatKeepsComingBackIsEvictedThreeTimes(t *testing.T) {
	c := plannertest.New(t)
	c.Claim(event.StateClaimed)
	for round, want := range []event.Code{event.Evicting, event.Evicting, event.Evicting, event.PodReturns} {
		pod := c.AddPod("web-" + strconv.Itoa(round))
		pod.IgnoresCordon = true
		evict(c)
		d, why := evict(c)
		require.Equal(t, want, why.Code, "round %d", round)
		require.Equal(t, want == event.PodReturns, len(d.Commands) == 0, "round %d", round)
		c.Delete(pod)
	}
}

func TestTimedOutNamesWhatTheDrainWaitedFor(t *testing.T) {
	web := &event.Pod{Ref: plannertest.Ref("default", "web"), Terminating: true}
	leaving := []*event.Pod{{}, web}
	require.Equal(t, event.Reason{Code: event.DrainTimeout, Cause: event.PodTerminating, Object: web.Ref}, drain.TimedOut(event.Evicting.Reason(), leaving))
	require.Equal(t, event.Reason{Code: event.DrainTimeout, Cause: event.DisruptionBudget}, drain.TimedOut(event.DisruptionBudget.Reason(), leaving))
}

func TestOwnPodOutcome(t *testing.T) {
	for name, tc := range map[string]struct {
		given func(c *cluster, other *event.Node)
		want  drain.OwnPod
	}{
		"another node is in service": {func(*cluster, *event.Node) {}, drain.OwnPodMoves},
		"it is being upgraded":       {func(_ *cluster, n *event.Node) { n.Marks = event.Marks{Cordoned: true, Claim: &event.Claim{}} }, drain.OwnPodMoves},
		"someone has cordoned it":    {func(_ *cluster, n *event.Node) { n.Marks.Cordoned = true }, drain.OwnPodFitsNowhere},
		"it is being removed":        {func(_ *cluster, n *event.Node) { n.Leaving = true }, drain.OwnPodFitsNowhere},
		"the volume is not there":    {func(c *cluster, _ *event.Node) { c.OwnPlacement.Volumes = []event.Placement{{}} }, drain.OwnPodFitsNowhere},
		"the placement is unknown":   {func(c *cluster, _ *event.Node) { c.OwnPlacement = nil }, drain.OwnPodNotMovable},
		"drain.except selects it":    {func(c *cluster, _ *event.Node) { c.Spec.Drain.Except = &event.Selector{} }, drain.OwnPodNotDrained},
		"an old release's claim":     {func(c *cluster, _ *event.Node) { c.Claim(event.StateClaimed).Rules = 0 }, drain.OwnPodNotDrained},
	} {
		c := plannertest.New(t)
		c.AddOwnPod()
		tc.given(c, c.AddNode("n2"))
		require.Equal(t, tc.want, drain.OwnPodOutcome(c.View()), name)
		require.Equal(t, tc.want == drain.OwnPodMoves, len(drain.Leaving(c.View())) == 1, name)
	}
}

func TestOwnPodLeavesLastAndBehindATaint(t *testing.T) {
	c := plannertest.New(t)
	c.Claim(event.StateClaimed)
	own, web, other := c.AddOwnPod(), c.AddPod("web"), c.AddNode("n2")
	d, _ := evict(c)
	require.Equal(t, []string{"Evict web"}, plannertest.Commands(d.Commands))
	require.False(t, d.KeepOff)

	c.Delete(web)
	other.Marks.Claim = &event.Claim{}
	d, why := evict(c)
	require.Equal(t, event.Reason{Code: event.MovingSelf, Object: own.Ref, Via: "n2"}, why)
	require.False(t, d.KeepOff, "it has nowhere to go yet")

	other.Marks.Claim = nil
	d, _ = evict(c)
	require.True(t, d.KeepOff)
	require.Empty(t, d.Commands, "the taint is not on the node yet")

	c.Node.Marks.KeepOff = true
	d, _ = evict(c)
	require.Equal(t, []string{"Evict rollbook-0"}, plannertest.Commands(d.Commands))

	finish := func(v *node.View, d *node.Desired) {
		require.Equal(t, event.MovingSelf, drain.FinishOwnPodMove(v, d).Code)
	}
	c.Delete(own)
	require.True(t, c.Continue(finish).KeepOff, "the new pod is not bound yet")
	c.Put(&event.Pod{Ref: own.Ref, Node: "n2"})
	require.False(t, c.Continue(finish).KeepOff)
}
