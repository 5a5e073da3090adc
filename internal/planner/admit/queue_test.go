package admit_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/run"
)

// enqueue adds a queued node that has some pods to evict. given, which may be nil, is called with c.Node set to it.
func enqueue(c *cluster, q *admit.Queue, name string, pods int, offer node.Offer, given func()) {
	c.Node = c.AddNode(name, "name="+name)
	for i := range pods {
		c.AddPod(name + "-" + strconv.Itoa(i))
	}
	if given != nil {
		given()
	}
	row := c.AddRow(queued)
	q.Upsert(admit.NewCandidate(c.View(), row, offer))
}

// startOrder empties the queue, as if each node finished before the next was chosen.
func startOrder(c *cluster, q *admit.Queue) (names []string) {
	for next := q.Choose(newChecker(c)); next != nil; next = q.Choose(newChecker(c)) {
		names = append(names, next[0].Node.Name)
		q.Remove(next[0].Node.Name)
	}
	return names
}

func TestTheOrderOfNodes(t *testing.T) {
	c, q := plannertest.New(t), &admit.Queue{}
	c.AddRollout("other")
	enqueue(c, q, "own", 0, node.Offer{}, func() { c.AddOwnPod() })
	enqueue(c, q, "protected-for-good", 1, node.Offer{}, func() { c.AddPDB("tight", "protected-for-good-0").NeverAllows = true })
	enqueue(c, q, "protected-for-now", 1, node.Offer{}, func() { c.AddPDB("busy", "protected-for-now-0") })
	enqueue(c, q, "a-three-pods", 3, node.Offer{}, nil)
	enqueue(c, q, "c-two-pods", 2, node.Offer{}, nil)
	enqueue(c, q, "b-two-pods", 2, node.Offer{}, nil)
	enqueue(c, q, "empty", 0, node.Offer{}, nil)
	enqueue(c, q, "shared", 4, node.Offer{}, func() { c.AddRow(event.Progress{Rollout: "other", Claimed: true}) })
	enqueue(c, q, "urgent", 5, node.Offer{Urgent: true}, nil)
	enqueue(c, q, "repair", 6, node.Offer{Repair: true}, nil)
	enqueue(c, q, "control-plane", 7, node.Offer{}, func() { c.Node.ControlPlane, c.Rollout.RestartsNode = true, true })
	require.Equal(t, []string{
		"control-plane", "repair", "urgent", "shared", "empty", "b-two-pods", "c-two-pods", "a-three-pods", "protected-for-now", "protected-for-good", "own",
	}, startOrder(c, q))
}

func TestUpsertKeepsOneEntryForEachNode(t *testing.T) {
	c, q := plannertest.New(t), &admit.Queue{}
	enqueue(c, q, "a", 1, node.Offer{}, nil)
	enqueue(c, q, "b", 2, node.Offer{}, nil)
	enqueue(c, q, "b", 2, node.Offer{}, nil)
	enqueue(c, q, "a", 3, node.Offer{}, nil)
	q.Remove("never queued")
	require.Equal(t, []string{"b", "a"}, startOrder(c, q))
}

func TestChoosePassesOverNodesThatMayNotStart(t *testing.T) {
	for name, tc := range map[string]struct {
		given func(*cluster)
		want  []string
	}{
		"in a later wave":              {func(c *cluster) { c.Spec.Waves = []event.Wave{{Nodes: *plannertest.Selector("name", "second")}} }, []string{"second"}},
		"with an open patch":           {func(c *cluster) { c.AddCommand(event.PatchNode, c.Node.Ref, nil).Patch = &event.Patch{} }, []string{"second"}},
		"claimed by a deleted rollout": {func(c *cluster) { c.Node.Marks.Claim = &event.Claim{Holders: []event.Holder{{UID: "deleted"}}} }, []string{"second"}},
		"but waits for a claim that it can share": {func(c *cluster) {
			c.AddCommand(event.PatchNode, c.Node.Ref, nil).Patch = &event.Patch{To: event.Marks{Claim: &event.Claim{}}}
		}, nil},
	} {
		c, q := plannertest.New(t), &admit.Queue{}
		enqueue(c, q, "first", 0, node.Offer{}, func() { tc.given(c) })
		enqueue(c, q, "second", 1, node.Offer{}, nil)
		require.Equal(t, tc.want, startOrder(c, q), name)
	}
}

func TestTheQueueReportsTheWaitOfTheNodeNearestToStarting(t *testing.T) {
	c, q := plannertest.New(t), &admit.Queue{}
	c.Spec.Waves, c.Spec.Gates = []event.Wave{{Nodes: *plannertest.Selector("name", "canary")}}, []event.Gate{{Name: "alerts"}}
	enqueue(c, q, "best", 0, node.Offer{}, nil)
	enqueue(c, q, "canary", 1, node.Offer{}, nil)
	expect := func(wait event.Code) {
		t.Helper()
		r := newChecker(c).Rollout
		require.Equal(t, run.QueueSummary{HasNodes: true, Wait: event.Reason{Code: wait}}, q.Summary(c.State, r))
		require.Equal(t, wait == event.CheckingGates, q.AwaitsGates(c.State, r), "gates are asked only when nothing else is in the way")
	}
	expect(event.CheckingGates)
	require.Empty(t, startOrder(c, q))
	c.Spec.Windows = []event.Window{{}}
	expect(event.OutsideWindow)
	c.Rollout.Unchecked = true
	require.False(t, q.IsOpen(c.Rollout))
}

func TestTheGatesAreNotAskedForANodeWhosePatchKeepsFailing(t *testing.T) {
	c, q := plannertest.New(t), &admit.Queue{}
	c.Spec.Gates = []event.Gate{{Name: "alerts"}}
	enqueue(c, q, "stuck", 0, node.Offer{}, func() {
		c.AddCommand(event.PatchNode, c.Node.Ref, &event.Result{Outcome: event.Denied}).Patch = &event.Patch{}
	})
	require.False(t, q.AwaitsGates(c.State, newChecker(c).Rollout))

	enqueue(c, q, "free", 0, node.Offer{}, nil)
	require.True(t, q.AwaitsGates(c.State, newChecker(c).Rollout))
}
