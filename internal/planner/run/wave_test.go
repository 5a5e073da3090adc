package run_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/run"
)

// withWave returns a cluster whose rollout has one wave, and whose nodes have these rows.
func withWave(t *testing.T, wave event.Wave, rows ...event.Progress) *cluster {
	c := plannertest.New(t)
	c.Spec.Waves, c.Spec.MaxFailed = []event.Wave{wave}, 1
	addRows(c, rows...)
	return c
}

func inFirstWave(row event.Progress) event.Progress {
	row.Turn = event.Turn{Digest: "new", Wave: 1, Sequence: 1}
	return row
}

func TestWhatAWaveHasYetToProve(t *testing.T) {
	type rows = []event.Progress
	outOfTurn, earlierTarget := current, inFirstWave(queued)
	outOfTurn.Turn.Digest, earlierTarget.Turn.Digest = "new", "old"
	for name, tc := range map[string]struct {
		rows rows
		want event.Code
	}{
		"no node has started":            {rows{queued, queued}, event.LaterWave},
		"its node is being upgraded":     {rows{inFirstWave(draining), queued}, event.LaterWave},
		"its node is healthy":            {rows{inFirstWave(current), queued}, ""},
		"its node has failed":            {rows{inFirstWave(failed(event.CrashLoop)), queued}, event.WaveFailed},
		"a node got there out of turn":   {rows{outOfTurn, queued}, ""},
		"a turn for an earlier target":   {rows{earlierTarget, queued}, event.LaterWave},
		"no node can be upgraded":        {rows{deferred}, event.WaveEmpty},
		"all were on the target already": {rows{current}, ""},
	} {
		c := withWave(t, event.Wave{Size: event.Amount{Value: 1}}, tc.rows...)
		require.Equal(t, tc.want, track(c).Layout(c.State).Wave.Unproven(), name)
	}
}

func TestAWaveEndsAfterItsSoakAndItsApproval(t *testing.T) {
	c := withWave(t, event.Wave{Name: "canary", Size: event.Amount{Value: 1}, Soak: time.Hour, Manual: true}, inFirstWave(current), queued, queued)
	r := track(c)
	pass := func() (wake event.Steady, why event.Code) {
		wake = r.AdvanceWaves(c.State)
		r.UpdateConditions(c.State)
		_, reason := r.Phase(c.State, run.QueueSummary{})
		return wake, reason.Code
	}
	wake, why := pass()
	require.Equal(t, c.Steady.Add(time.Hour), wake)
	require.Equal(t, event.Soaking, why)
	require.True(t, r.Conditions.Soaking)

	c.Advance(30 * time.Minute)
	failure := failed(event.CrashLoop)
	failure.Node = "n3"
	was := c.Progress.Get("r", "n3")
	r.RowChanged(was, c.AddRow(failure))
	wake, _ = pass()
	require.Equal(t, c.Steady.Add(time.Hour), wake, "any failure starts the soak again")

	c.Advance(time.Hour)
	_, why = pass()
	require.Equal(t, event.AwaitingApproval, why)
	require.Zero(t, r.Waves.Passed)

	r.Controls.Promote = event.ControlRequest{Verb: event.Promote, Stamp: "stamp", Target: "new", Wave: "canary"}
	r.SyncControls(c.State, nil)
	pass()
	require.Equal(t, event.WaveProgress{Passed: 1}, r.Waves)
	require.False(t, r.Conditions.Soaking)
}

func TestThereIsNoSoakIfNoNodeIsLeft(t *testing.T) {
	c := withWave(t, event.Wave{Soak: time.Hour, Manual: true}, inFirstWave(current), deferred)
	r := track(c)
	require.Zero(t, r.AdvanceWaves(c.State))
	phase, _ := r.Phase(c.State, run.QueueSummary{})
	require.Equal(t, event.Complete, phase)
}

func TestOneAtATimeStaysInTheBegunDomain(t *testing.T) {
	for name, tc := range map[string]struct {
		second event.Progress
		next   string
		phase  event.RolloutPhase
	}{
		"for a queued node":      {queued, "b2", event.RolloutWaiting},
		"for a blocked node":     {pending(event.EmptyDir), "b2", event.Stalled},
		"not for a Deferred one": {deferred, "a1", event.RolloutWaiting},
		"not for a Failed one":   {failed(event.CrashLoop), "a1", event.RolloutWaiting},
	} {
		c := plannertest.New(t)
		c.Spec.Topology = []event.Topology{{Key: "zone", OneAtATime: true}}
		for nodeName, row := range map[string]event.Progress{"a1": queued, "b1": inFirstWave(current), "b2": tc.second} {
			row.Node = c.AddNode(nodeName, "zone="+nodeName[:1]).Name
			c.AddRow(row)
		}
		next := track(c).Layout(c.State).Next
		require.Len(t, next, 1, name)
		require.Equal(t, tc.next, next[0].Node.Name, name)
		phase, _ := track(c).Phase(c.State, run.QueueSummary{HasNodes: true, Wait: event.AnotherDomain.Reason()})
		require.Equal(t, tc.phase, phase, name)
	}
}

func TestRecordTurn(t *testing.T) {
	turn := event.Turn{Digest: "new", Wave: 1, Sequence: 1}
	for name, tc := range map[string]struct {
		was   event.Progress
		phase event.NodePhase
		want  event.Turn
	}{
		"on the target before the run":   {current, event.Current, event.Turn{}},
		"upgraded in its turn":           {inFirstWave(draining), event.Current, turn},
		"released before it was changed": {inFirstWave(draining), event.Pending, event.Turn{}},
		"upgraded by someone else":       {event.Progress{Phase: event.Pending, OutdatedFor: "new"}, event.Current, event.Turn{Digest: "new"}},
	} {
		d := withWave(t, event.Wave{}, tc.was).Visit(func(v *node.View, d *node.Desired) {
			d.Set(tc.phase, event.NoReason)
			run.RecordTurn(v, d)
		})
		require.Equal(t, tc.want, d.Row.Turn, name)
	}
}
