package gang_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

func addMember(c *plannertest.Cluster, name string, row event.Progress, gangs ...event.Gang) *event.Progress {
	c.AddNode(name).Marks.Cordoned = row.Claimed
	row.Node, row.Gangs = name, gangs
	return c.AddRow(row)
}

var (
	queued   = event.Progress{Phase: event.Pending, Reason: event.Queued.Reason()}
	claimed  = event.Progress{Phase: event.Cordoning, Claimed: true}
	ready    = event.Progress{Phase: event.Waiting, Claimed: true, Reason: event.AwaitingGang.Reason()}
	draining = event.Progress{Phase: event.Draining, Claimed: true, Work: event.Work{GangCordoned: true}}
)

func TestANodesGangsAreThoseOfItsDomainsAndOfThePodsThatWouldBeEvicted(t *testing.T) {
	c := plannertest.New(t)
	c.Node = c.AddNode("n1", "clique=c1", "zone=east")
	c.Spec.Together, c.Spec.Drain.Except = []string{"app"}, plannertest.Selector("app", "stays")
	c.Spec.Topology = []event.Topology{{Key: "clique", Together: true}, {Key: "rack", Together: true}, {Key: "zone"}}
	c.AddPod("train")
	c.AddPod("stays")
	c.AddPod("done").Finished = true
	require.Equal(t, []event.Gang{"/clique=c1", "default/app=train"}, gang.Of(c.View()))

	c.SetMode(event.Replace)
	require.Equal(t, []event.Gang{"/clique=c1"}, gang.Of(c.View()))
	c.SetMode(event.WhenDrained)
	require.Empty(t, gang.Of(c.View()))
}

func TestASetFollowsSharedNodesButNotThoseBeingDrained(t *testing.T) {
	c := plannertest.New(t)
	first := addMember(c, "a", queued, "x")
	addMember(c, "b", queued, "x", "y")
	addMember(c, "c", queued, "y")
	addMember(c, "d", draining, "y", "z")
	addMember(c, "e", queued, "z")
	require.Equal(t, []string{"a", "b", "c"}, gang.Nodes(c.State, "r", "y"))
	require.Zero(t, gang.SetOf(c.State, first).Blocked())

	addMember(c, "b", event.Progress{Phase: event.Deferred, Reason: event.NodeNotReady.Reason()}, "x", "y")
	addMember(c, "c", event.Progress{Phase: event.Pending, Reason: event.EmptyDir.Reason()}, "y")
	why := gang.SetOf(c.State, first).Blocked()
	require.Equal(t, "c", why.Object.Name, "the one that needs a person is named")
	require.True(t, why.WaitsForPerson())
}

func TestAClaimedNodeWaitsForTheOthers(t *testing.T) {
	for name, test := range map[string]struct {
		others            []event.Progress
		waits, startAgain bool
	}{
		"all are ready":                          {others: []event.Progress{ready, draining}},
		"one is not cordoned yet":                {others: []event.Progress{ready, claimed}, waits: true},
		"one has no claim":                       {others: []event.Progress{claimed, queued}, waits: true, startAgain: true},
		"a replacement has gone to another node": {others: []event.Progress{queued, draining}},
	} {
		c := plannertest.New(t)
		for i, row := range test.others {
			addMember(c, "other"+strconv.Itoa(i), row, "x")
		}
		why, startAgain := gang.Wait(c.View(), []event.Gang{"x"})
		require.Equal(t, test.waits, why != event.NoReason, name)
		require.Equal(t, test.startAgain, startAgain, name)
	}
}

func TestANodeThatSomeoneHasUncordonedIsNotReady(t *testing.T) {
	c := plannertest.New(t)
	addMember(c, "a", ready, "x")
	c.State.Node("a").Marks.Cordoned = false
	why, _ := gang.Wait(c.View(), []event.Gang{"x"})
	require.Equal(t, "a", why.Object.Name)
}
