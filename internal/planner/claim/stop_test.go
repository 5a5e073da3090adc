package claim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/claim"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

func TestWhatStopsAnUpgradeOnlyBeforeTheNodeIsChanged(t *testing.T) {
	for why, given := range map[event.Code]func(*fixture){
		event.RolloutDeleted: func(f *fixture) { f.Rollout.Deleting = true },
		event.RollingUpdate:  func(f *fixture) { f.Rollout.Conditions.Stall = event.RollingUpdate.Reason() },
		event.RolloutAborted: func(f *fixture) { f.Rollout.ControlState.Abort = "stamp" },
		event.MaxFailed:      func(f *fixture) { f.Rollout.Conditions.Halt = event.MaxFailed.Reason() },
		event.Skipped:        func(f *fixture) { f.Node.Marks.Skip = true },
		event.BeingRemoved:   func(f *fixture) { f.Node.Leaving = true },
		event.ModeChanged:    func(f *fixture) { f.SetMode(event.Replace) },
		event.NotSelected:    func(f *fixture) { f.Spec.NodeSelector = *plannertest.Selector("pool", "b") },
		event.LaterWave:      func(f *fixture) { f.Spec.Waves, f.holder.Target = []event.Wave{{}}, "earlier" },
		event.AlreadyCurrent: func(f *fixture) { f.old.Revision = "new" },
	} {
		t.Run(string(why), func(t *testing.T) {
			f := newFixture(t, event.Drain)
			f.AddPod("web")
			given(f)
			f.expect(event.Releasing, why)
			f.markChanged()
			f.expect(event.Draining, event.Evicting, "Evict web")
		})
	}
}

func TestAPauseStopsTheDrainAndItsTimeoutUnlessTheNodeIsChanged(t *testing.T) {
	f := newFixture(t, event.Drain)
	f.AddPod("web")
	f.expect(event.Draining, event.Evicting, "Evict web")
	f.Spec.Paused = true
	f.expect(event.Draining, event.RolloutPaused)
	f.Advance(time.Hour)
	f.markChanged()
	f.expect(event.Draining, event.Evicting, "Evict web")
}

func TestDrainTimeout(t *testing.T) {
	for name, tc := range map[string]struct {
		given func(*fixture)
		want  event.NodePhase
	}{
		"by default":        {func(*fixture) {}, event.Releasing},
		"onTimeout: Fail":   {func(f *fixture) { f.Spec.Drain.FailOnTimeout = true }, event.Failed},
		"on a changed node": {(*fixture).markChanged, event.Failed},
		"during a repair":   {func(f *fixture) { f.holder.Repair = true }, event.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, event.Drain)
			f.AddPod("web")
			tc.given(f)
			require.Equal(t, f.Steady.Add(10*time.Minute), f.advance().Wake)
			f.Advance(10 * time.Minute)
			require.Equal(t, event.DrainTimeout, f.expect(tc.want, event.DrainTimeout).Row.FailedDrain.Reason.Code)
		})
	}
}

func TestTheThirdUncordonEndsTheAttempt(t *testing.T) {
	f := newFixture(t, event.Drain)
	uncordon := func() {
		f.Node.Marks.Cordoned = true
		f.advance()
		f.Node.Marks.Cordoned = false
		f.advance()
	}
	for range 2 {
		uncordon()
		require.True(t, f.expect(event.Cordoning, event.Recordoning).Cordon)
	}
	uncordon()
	require.False(t, f.expect(event.Releasing, event.CordonContested).Cordon)
}

func TestNoTimeoutRunsWhileSomeoneElseHasTheNodeDown(t *testing.T) {
	f := newFixture(t, event.WhenDrained)
	f.replacePod()
	f.holder.DrainedByOthers, f.Node.Ready = true, false
	f.advance()
	f.Advance(24 * time.Hour)
	require.False(t, f.expect(event.Verifying, event.NodeNotReady).Row.Slot)
}

func TestAFailureStandsUntilTheClaimShowsIt(t *testing.T) {
	f := newFixture(t, event.Drain)
	pod := f.replacePod()
	pod.Ready = false
	f.expect(event.Verifying, event.PodNotReady)
	f.Advance(f.Spec.ReadyTimeout)
	f.expect(event.Failed, event.ReadyTimeout)
	pod.Ready = true
	d := f.expect(event.Failed, event.ReadyTimeout)
	require.Equal(t, event.StateFailed, d.Holder.State)
	require.Equal(t, event.ReadyTimeout, d.Holder.Failure)
}

func TestAFailedNode(t *testing.T) {
	deleteRollout := func(f *fixture, _ *event.Pod) { f.Rollout.Deleting = true }
	for name, tc := range map[string]struct {
		then    func(*fixture, *event.Pod)
		phase   event.NodePhase
		why     event.Code
		offered bool
	}{
		"stays failed":                     {func(*fixture, *event.Pod) {}, event.Failed, event.CrashLoop, false},
		"stays uncordoned":                 {func(f *fixture, _ *event.Pod) { f.Node.Marks.Cordoned = false }, event.Failed, event.CrashLoop, false},
		"recovers":                         {func(_ *fixture, p *event.Pod) { p.Ready = true }, event.Releasing, event.Verified, false},
		"gets a new target":                {func(_ *fixture, p *event.Pod) { p.Revision = "old" }, event.Failed, event.CrashLoop, true},
		"is retried":                       {func(f *fixture, _ *event.Pod) { f.Node.Marks.Requested = "r" }, event.Failed, event.CrashLoop, true},
		"is retried but skipped":           {func(f *fixture, _ *event.Pod) { f.Node.Marks.Requested, f.Node.Marks.Skip = "r", true }, event.Failed, event.CrashLoop, false},
		"loses its journal":                {func(f *fixture, _ *event.Pod) { f.RemoveProgress("r", "n1") }, event.Failed, event.Adopted, false},
		"loses its rollout":                {deleteRollout, event.Releasing, event.Abandoned, false},
		"loses its rollout and its cordon": {func(f *fixture, p *event.Pod) { deleteRollout(f, p); f.Node.Marks.Cordoned = false }, event.Releasing, event.RolloutDeleted, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, event.Drain)
			pod := f.replacePod()
			pod.Ready, pod.Restarts = false, 5
			*f.holder = *f.expect(event.Failed, event.CrashLoop).Holder
			f.Rollout.Conditions.Halt = event.MaxFailed.Reason()
			tc.then(f, pod)
			d := f.expect(tc.phase, tc.why)
			require.Equal(t, tc.offered, d.Offer != nil && d.Offer.Repair)
			require.False(t, d.Row.Slot || d.Cordon)
		})
	}
}

func TestWhileAPatchIsOpenTheRowAndTheCommandsStay(t *testing.T) {
	f := newFixture(t, event.Drain)
	eviction := f.AddCommand(event.Evict, f.AddPod("web").Ref, nil)
	before := f.advance().Row
	f.AddCommand(event.PatchNode, f.Node.Ref, nil)
	d := f.Visit(claim.AwaitPatch)
	require.Equal(t, before, d.Row)
	require.Equal(t, []*event.Command{eviction}, d.Commands)

	f.Spec.Paused = true
	f.AddCommand(event.PatchNode, f.Node.Ref, &event.Result{Outcome: event.Denied})
	d = f.Visit(claim.AwaitPatch)
	require.Equal(t, event.Refused, d.Row.Reason.Code)
	require.Empty(t, d.Commands, "a pause stops evictions even then")
}
