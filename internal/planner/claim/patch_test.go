package claim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/claim"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

type cluster = plannertest.Cluster

// desire returns what a rollout wants of the node if it changes nothing.
func desire(c *cluster, r *node.Rollout) *node.Desired {
	d := node.NewDesired(node.NewView(c.State, r, c.Node, &event.Progress{}, nil))
	d.Holder = d.View.Holder
	return d
}

func patchFor(c *cluster, all []*node.Desired) *event.Command {
	command, _ := claim.Patch(c.State, c.Node, all)
	return command
}

// land applies the patch for what the rollouts want, and checks that no second patch is needed.
func land(t *testing.T, c *cluster, all ...*node.Desired) event.Marks {
	t.Helper()
	before := c.Dump()
	command := patchFor(c, all)
	require.Equal(t, before, c.Dump(), "the state's node is not changed")
	require.NotNil(t, command)
	require.Equal(t, c.Node.Marks, command.Patch.From)
	c.Node.Marks = command.Patch.To
	require.Nil(t, patchFor(c, all))
	return c.Node.Marks
}

func start(c *cluster, r *node.Rollout, others ...*node.Desired) *node.Desired {
	d := desire(c, r)
	claim.Start(d, admit.Key{}, append(others, d))
	return d
}

func TestAReleaseUndoesOnlyWhatTheClaimDid(t *testing.T) {
	for name, tc := range map[string]struct {
		mode   event.Mode
		before event.Marks
		cordon event.CordonOwner
	}{
		"an ordinary node":          {event.Drain, event.Marks{}, event.CordonOurs},
		"cordoned by someone else":  {event.Drain, event.Marks{Cordoned: true}, event.CordonTheirs},
		"mode Replace":              {event.Replace, event.Marks{}, event.CordonNone},
		"guarded by someone else":   {event.Drain, event.Marks{ScaleDownGuards: event.ScaleDownGuards{Karpenter: true}}, event.CordonOurs},
		"a guard had another value": {event.Drain, event.Marks{ScaleDownValues: event.ScaleDownValues{ClusterAutoscaler: "false"}}, event.CordonOurs},
	} {
		t.Run(name, func(t *testing.T) {
			c := plannertest.New(t)
			c.SetMode(tc.mode)
			c.Node.Marks = tc.before
			d := start(c, c.Rollout)
			marks := land(t, c, d)
			require.Equal(t, []event.Holder{{Rollout: "r", UID: "r", State: event.StateClaimed, Mode: tc.mode, Target: "new", Rules: event.CurrentRules}}, marks.Claim.Holders)
			require.Equal(t, d.Row.Work.Claim, marks.Claim.ID)
			require.Equal(t, event.StateClaimed, marks.State)
			require.Equal(t, tc.cordon, marks.Claim.Cordon)
			require.Equal(t, tc.cordon != event.CordonNone, marks.Cordoned)
			require.Equal(t, event.ScaleDownGuards{ClusterAutoscaler: true, Karpenter: true}, marks.ScaleDownGuards)

			d.Holder, d.Cordon = nil, false
			require.Equal(t, tc.before, land(t, c, d))
		})
	}
}

func TestKeepCordonedOutlastsTheRelease(t *testing.T) {
	c := plannertest.New(t)
	d := desire(c, c.Rollout)
	c.Claim(event.StateChanged)
	c.Node.Marks.KeepCordoned = true
	require.Equal(t, event.Marks{Cordoned: true, KeepCordoned: true}, land(t, c, d))
}

func TestRolloutsShareOneClaimAndTheLastUncordons(t *testing.T) {
	c := plannertest.New(t)
	first := start(c, c.Rollout)
	c.Advance(time.Second)
	second := start(c, c.AddRollout("other"), first)
	require.Equal(t, first.Row.Work.Claim, second.Row.Work.Claim)
	require.Len(t, land(t, c, first, second).Claim.Holders, 2)
	first.Holder = nil
	require.True(t, land(t, c, first, second).Cordoned)
	second.Holder = nil
	require.Zero(t, land(t, c, first, second))
}

func TestARepairGoesOnFromTheFailedAttempt(t *testing.T) {
	c := plannertest.New(t)
	failed := c.Claim(event.StateFailed)
	failed.Failure, failed.Replacing = event.CrashLoop, []event.Replacement{{Pod: "old"}}
	d := c.Continue(func(_ *node.View, d *node.Desired) {
		claim.Start(d, admit.Key{Traits: admit.Traits{Repair: true}}, nil)
	})
	want := *failed
	want.State, want.Failure = event.StateChanged, ""
	require.Equal(t, &want, d.Holder)
	require.Equal(t, plannertest.ClaimID, d.Row.Work.Claim)
	require.True(t, d.Row.Failed && d.Row.Slot)
}

func TestTheClaimOfARolloutThatIsGone(t *testing.T) {
	c := plannertest.New(t)
	c.Claim(event.StateClaimed)
	require.Zero(t, land(t, c), "an unchanged node is released")

	c.Claim(event.StateChanged).Step = &event.Step{}
	marks := land(t, c)
	require.True(t, marks.Cordoned)
	require.Equal(t, event.StateFailed, marks.State)
	require.Empty(t, marks.Claim.Holders)
	require.Equal(t, event.RolloutDeleted, marks.Claim.Abandoned[0].Failure)

	heir := desire(c, c.AddRollout("heir"))
	heir.Adopts, heir.Holder = "r", &event.Holder{UID: "heir", State: event.StateFailed}
	require.Equal(t, []event.Holder{*heir.Holder}, land(t, c, heir).Claim.AllHolders())

	land(t, c)
	c.Node.Marks.Cordoned = false
	require.Zero(t, land(t, c), "an uncordon takes an abandoned node back")
}

func TestAnUnreadableClaimIsNotOverwritten(t *testing.T) {
	c := plannertest.New(t)
	c.Node.Marks.Unreadable = true
	require.Nil(t, patchFor(c, []*node.Desired{start(c, c.Rollout)}))
}

func TestOnlyAPendingNodeHasTheOutdatedTaint(t *testing.T) {
	c := plannertest.New(t)
	c.Rollout.Conditions.TaintsOutdated = true
	d := desire(c, c.Rollout)
	d.Set(event.Pending, event.Queued.Reason())
	require.Equal(t, event.Marks{Outdated: true}, land(t, c, d))
	d.Set(event.Deferred, event.Skipped.Reason())
	require.Zero(t, land(t, c, d))
}

func TestARolloutRemovesOnlyItsOwnRequest(t *testing.T) {
	for request, want := range map[event.Request]event.Request{"r": "", "other,r": "other", event.RequestAll: "other"} {
		c := plannertest.New(t)
		c.Node.Marks.Requested = request
		d := desire(c, c.Rollout)
		d.TakesRequests = true
		require.Equal(t, want, land(t, c, d, desire(c, c.AddRollout("other"))).Requested, request)
	}
}

func TestAnAgentsInstructionLeavesWithItsStep(t *testing.T) {
	c := plannertest.New(t)
	d := desire(c, c.Rollout)
	c.Claim(event.StateChanged).Step, c.Node.Marks.Agent.To = &event.Step{Version: "v2"}, "v2"
	require.Zero(t, land(t, c, d))
}
