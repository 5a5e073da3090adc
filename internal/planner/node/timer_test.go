package node_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

func TestWaitEndsAtItsLimitAndAsksForAVisitThen(t *testing.T) {
	c := plannertest.New(t)
	var over bool
	wait := func(_ *node.View, d *node.Desired) { over = d.Wait(node.DrainTimer, time.Minute) }
	end := c.Steady.Add(time.Minute)

	require.Equal(t, end, c.Continue(wait).Wake)
	c.Advance(time.Minute - time.Millisecond)
	require.Equal(t, end, c.Continue(wait).Wake, "a second visit does not restart the timer")
	require.False(t, over)
	c.Advance(time.Millisecond)
	require.Zero(t, c.Continue(wait).Wake)
	require.True(t, over)
}

func TestEachTimerIsSeparate(t *testing.T) {
	for started := node.CordonTimer; started <= node.RetryTimer; started++ {
		d := node.NewDesired(plannertest.New(t).View())
		d.Start(started)
		for other := node.CordonTimer; other <= node.RetryTimer; other++ {
			require.Equal(t, other == started, other.RunsIn(&d.Row), "timers %d and %d", started, other)
		}
		d.Stop(started)
		require.Zero(t, d.Row.Work)
	}
}

func TestOnlyContinuedTimersOutliveAVisit(t *testing.T) {
	c := plannertest.New(t)
	c.AddRow(event.Progress{Phase: event.Draining, Claimed: true, OutdatedFor: "new", Work: event.Work{WaitAt: 5, DrainAt: 7}})
	d := c.Visit(func(_ *node.View, d *node.Desired) { d.Continue(node.WaitForTimer) })
	require.Equal(t, event.Progress{Rollout: "r", Node: "n1", NodeUID: "n1", OutdatedFor: "new", Work: event.Work{WaitAt: 5}}, d.Row)
}

func TestTheEarliestWaitSetsTheWake(t *testing.T) {
	c := plannertest.New(t)
	result := &event.Result{At: c.Time}
	c.Advance(4 * time.Second)
	d := node.NewDesired(c.View())
	require.False(t, d.Wait(node.DrainTimer, time.Minute))
	require.False(t, d.WaitAfter(result, 10*time.Second))
	require.False(t, d.Wait(node.ReadyTimer, time.Hour))
	require.True(t, d.WaitAfter(result, 4*time.Second))
	require.Equal(t, c.Steady.Add(6*time.Second), d.Wake)
}
