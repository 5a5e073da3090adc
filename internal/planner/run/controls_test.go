package run_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

// syncAt is a pass in which the rollout has this target. It describes the controls that the pass records.
func syncAt(c *cluster, target string) (recorded []string) {
	c.Rollout.Target.Name, c.Rollout.Target.Digest = target, target
	for _, control := range track(c).SyncControls(c.State, nil) {
		text := strings.TrimSpace(string(control.Request.Verb) + " " + control.Request.ClaimedBy)
		if control.Ignored {
			text += " ignored"
		}
		recorded = append(recorded, text)
	}
	c.SetStatus(target)
	return recorded
}

func TestAPromoteOrAnAbortAppliesToOneTarget(t *testing.T) {
	c := plannertest.New(t)
	c.Spec.Waves = []event.Wave{{Name: "canary"}, {Name: "early"}}
	syncAt(c, "v2")
	requests := &c.Rollout.Controls
	requests.Promote = event.ControlRequest{Verb: event.Promote, Stamp: "first", Target: "v2", Wave: "early"}
	requests.Abort = event.ControlRequest{Verb: event.Abort, Stamp: "first", Target: "v2"}
	expect := func(target string, apply bool, recorded ...string) {
		t.Helper()
		require.Equal(t, recorded, syncAt(c, target))
		require.Equal(t, apply, c.Rollout.Aborted())
		require.Equal(t, apply, track(c).ApprovedWaves() == 2, "a promote approves the waves before it too")
	}
	expect("v2", true, "abort", "promote")
	expect("v2", true)
	expect("v3", false)
	expect("v2", false)
	requests.Promote.Stamp, requests.Abort.Stamp = "second", "second"
	expect("v2", true, "abort", "promote")
}

func TestAPromoteOfAnotherTargetOrWaveIsIgnored(t *testing.T) {
	for _, tc := range []struct{ target, wave, want string }{
		{"v1", "canary", "promote ignored"},
		{"v2", "typo", "promote ignored"},
		{"v2-relabelled", "canary", "promote"},
	} {
		c := plannertest.New(t)
		c.Spec.Waves, c.Rollout.Target.Aliases = []event.Wave{{Name: "canary"}}, []string{"v2-relabelled"}
		c.Rollout.Controls.Promote = event.ControlRequest{Verb: event.Promote, Stamp: "stamp", Target: tc.target, Wave: tc.wave}
		require.Equal(t, []string{tc.want}, syncAt(c, "v2"), tc)
		require.Equal(t, tc.want == "promote", track(c).ApprovedWaves() == 1, tc)
	}
}

func TestAnEarlyAbortAppliesOnlyIfItNamesTheNextTarget(t *testing.T) {
	for next, want := range map[string]bool{"v3": true, "v4": false} {
		c := plannertest.New(t)
		syncAt(c, "v2")
		c.Rollout.Controls.Abort = event.ControlRequest{Verb: event.Abort, Stamp: "stamp", Target: "v3"}
		require.Equal(t, []string{"abort ignored"}, syncAt(c, "v2"))
		syncAt(c, next)
		syncAt(c, "v3")
		require.Equal(t, want, c.Rollout.Aborted(), next)
	}
}

func TestAPauseOrAResumeIsRecordedOnce(t *testing.T) {
	c := plannertest.New(t)
	note := &c.Rollout.Controls.LastControl
	*note = event.ControlRequest{Verb: event.Retry, Stamp: "older than the journal"}
	require.Empty(t, syncAt(c, "v2"))

	c.Spec.Paused, *note = true, event.ControlRequest{Verb: event.Pause, Stamp: "stamp", ClaimedBy: "carol"}
	require.Equal(t, []string{"pause carol"}, syncAt(c, "v2"))
	require.Empty(t, syncAt(c, "v2"))

	c.Spec.Paused = false
	require.Equal(t, []string{"resume"}, syncAt(c, "v2"), "kubectl leaves no note")
}

func TestThePauseOfKubectlDoesNotTakeTheNoteOfAnEarlierOne(t *testing.T) {
	c := plannertest.New(t)
	syncAt(c, "v2")
	c.Spec.Paused, c.Rollout.Controls.Pauser = true, "kubectl-patch"
	c.Rollout.Controls.LastControl = event.ControlRequest{Verb: event.Pause, Stamp: "stamp", Manager: "rollbook-pause", ClaimedBy: "carol"}
	require.Equal(t, []string{"pause carol", "pause"}, syncAt(c, "v2"))
	require.Empty(t, syncAt(c, "v2"))
}

func TestANewJournalGetsTheNoteOfAPauseThatIsInForce(t *testing.T) {
	c := plannertest.New(t)
	c.Spec.Paused, c.Rollout.Controls.Pauser = true, "rollbook-pause"
	c.Rollout.Controls.LastControl = event.ControlRequest{Verb: event.Pause, Stamp: "stamp", Manager: "rollbook-pause", ClaimedBy: "carol"}
	require.Equal(t, []string{"pause carol"}, syncAt(c, "v2"))
}
