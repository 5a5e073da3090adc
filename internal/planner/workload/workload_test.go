package workload_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/workload"
)

var web = event.Workload{Namespace: "default", Owner: "Deployment/web"}

type cluster struct {
	*plannertest.Cluster
	made uint32
}

// newCluster has one replica of web on each of the nodes n1, n2 and so on.
func newCluster(t *testing.T, replicas int) *cluster {
	c := &cluster{Cluster: plannertest.New(t)}
	for i := range replicas {
		c.addReplica(c.AddNode("n" + strconv.Itoa(i+1)).Name)
	}
	return c
}

func (c *cluster) addReplica(on string) *event.Pod {
	c.made++
	c.Node = c.State.Node(on)
	pod := c.AddPod("web-" + strconv.Itoa(int(c.made)))
	pod.Owner, pod.Created, pod.Labels = web.Owner, c.made, plannertest.Labels("app=web")
	return pod
}

func (c *cluster) evict(pod *event.Pod) {
	if change := workload.BeforeEviction(c.State, pod); change != nil {
		c.Record(0, change)
	}
	c.Delete(pod)
}

// check returns what keeps the node from starting under this limit.
func (c *cluster) check(name string, limit event.Amount) event.Reason {
	c.Node = c.State.Node(name)
	load := workload.NewLoad(c.State, c.Rollout)
	for _, demand := range workload.Demands(c.View()) {
		if why := load.Check(demand, workload.Limits{Workload: limit, PDBs: true}); why != event.NoReason {
			return why
		}
	}
	return event.NoReason
}

func TestAPercentageIsOfAllReplicasAndRoundsDown(t *testing.T) {
	c, quarter := newCluster(t, 11), event.Amount{Value: 25, Percent: true}
	c.evict(c.PodsOn("n1")[0])
	require.Zero(t, c.check("n3", quarter), "2 of 11 may be out")

	c.AddRow(event.Progress{Node: "n2", Claimed: true, Slot: true})
	why := c.check("n3", quarter)
	require.Equal(t, event.WorkloadLimit, why.Code)
	require.Equal(t, 2, why.Count)
	require.Equal(t, web, why.Workload())
}

func TestPodsOfASimilarNameOrAnotherKindDoNotCount(t *testing.T) {
	c := newCluster(t, 2)
	c.evict(c.PodsOn("n1")[0])
	c.addReplica("n1").Owner = "Deployment/web-api"
	c.addReplica("n1").Owner = "StatefulSet/web"
	require.Equal(t, event.WorkloadLimit, c.check("n2", event.Amount{Value: 1}).Code)
}

func TestTheReplicasOfAWorkloadWithALongNameAreFound(t *testing.T) {
	c, name := plannertest.New(t), strings.Repeat("w", 70)
	pod := c.AddPod(name[:58] + "x7k2p")
	pod.Owner = event.OwnerOf("Deployment", name)
	require.Equal(t, []*event.Pod{pod}, slices.Collect(node.PodsOf(c.State, pod.Workload())))
}

func TestAPodWithABudgetCountsAgainstThatInstead(t *testing.T) {
	c := newCluster(t, 3)
	pdb := c.AddPDB("web", "web")
	require.Nil(t, workload.BeforeEviction(c.State, c.PodsOn("n1")[0]))
	require.Equal(t, event.AwaitingBudget, c.check("n1", event.Amount{}).Code)

	pdb.Allowed = 2
	c.AddRow(event.Progress{Node: "n1", Claimed: true, Slot: true})
	require.Zero(t, c.check("n2", event.Amount{Value: 1}))
	c.AddRow(event.Progress{Node: "n2", Claimed: true, Slot: true})
	require.Equal(t, event.AwaitingBudget, c.check("n3", event.Amount{}).Code)
}

func TestADisruptionEndsAfterThirtySecondsWithoutAnUnreadyPod(t *testing.T) {
	c := newCluster(t, 2)
	c.evict(c.PodsOn("n1")[0])
	replacement := c.addReplica("n2")
	followAfter := func(d time.Duration, duringRun bool) (counts bool) {
		c.Advance(d)
		if change, _ := workload.Follow(c.State, web, duringRun); change != nil {
			c.Record(0, change)
		}
		return c.Disruptions.Len() > 0
	}
	require.True(t, followAfter(0, true))
	replacement.Ready = false
	require.True(t, followAfter(29*time.Second, true))
	require.True(t, followAfter(time.Hour, true))
	require.True(t, followAfter(0, false))
	require.False(t, followAfter(30*time.Second, false), "it does not hold a later run up")
}

// The planner keeps three numbers for a workload. This compares them with a list of every replacement.
func TestTheMissingReplicasAreThoseWhoseReplacementIsNotReady(t *testing.T) {
	for seed := range uint64(300) {
		random, c := rand.New(rand.NewPCG(seed, 0)), newCluster(t, 1)
		for range 5 {
			c.addReplica("n1")
		}
		c.AddNode("last")
		c.addReplica("last")
		var replacements []*event.Pod
		for range 20 {
			pods := c.PodsOn("n1")
			switch pod := pods[random.IntN(len(pods))]; {
			case pod.Ready && random.IntN(2) == 0:
				c.evict(pod)
				next := c.addReplica("n1")
				next.Ready = false
				replacements = append(slices.DeleteFunc(replacements, func(p *event.Pod) bool { return p == pod }), next)
			case slices.Contains(replacements, pod):
				pod.Ready = !pod.Ready
			}
			missing := len(slices.DeleteFunc(slices.Clone(replacements), func(p *event.Pod) bool { return p.Ready }))
			require.Zero(t, c.check("last", event.Amount{Value: missing + 1}), "seed %d", seed)
			if missing > 0 {
				require.NotZero(t, c.check("last", event.Amount{Value: missing}), "seed %d", seed)
			}
		}
	}
}
