package node_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/state"
)

type cluster = plannertest.Cluster

func TestPolicyOfEachMode(t *testing.T) {
	require.Equal(t, node.Policy{Claims: true, NeedsDrain: true, Evicts: true}, node.PolicyOf(event.Drain))
	require.Equal(t, node.Policy{Claims: true, NeedsDrain: true}, node.PolicyOf(event.WhenDrained))
	require.Equal(t, node.Policy{Claims: true}, node.PolicyOf(event.Replace))
	require.Zero(t, node.PolicyOf(event.Observe))
	for _, mode := range []event.Mode{event.Drain, event.WhenDrained, event.Replace, event.Observe} {
		require.Equal(t, mode == event.WhenDrained, node.PolicyOf(mode).AwaitsDrain(), mode)
	}
}

func TestAClaimedNodeKeepsItsModeUntilItFails(t *testing.T) {
	for progress, want := range map[event.ClaimState]event.Mode{event.StateClaimed: event.Drain, event.StateChanged: event.Drain, event.StateFailed: event.Replace} {
		c := plannertest.New(t)
		c.Claim(progress)
		c.SetMode(event.Replace)
		require.Equal(t, node.PolicyOf(want), c.View().Policy, progress)
		require.Equal(t, progress == event.StateChanged, c.View().Changed(), progress)
	}
}

func TestDeferralReason(t *testing.T) {
	for name, tc := range map[string]struct {
		given func(*cluster)
		want  event.Code
	}{
		"healthy":                      {func(*cluster) {}, ""},
		"skipped":                      {func(c *cluster) { c.Node.Marks.Skip = true }, event.Skipped},
		"being removed":                {func(c *cluster) { c.Node.Leaving = true }, event.BeingRemoved},
		"NotReady":                     {func(c *cluster) { c.Node.Ready = false }, event.NodeNotReady},
		"unreadable claim":             {func(c *cluster) { c.Node.Marks.Unreadable = true }, event.ClaimUnreadable},
		"NVIDIA's skip without compat": {func(c *cluster) { c.Node.Marks.Nvidia[event.NvidiaGPU].Skip = true }, ""},
		"NVIDIA's skip with compat": {func(c *cluster) {
			c.Node.Marks.Nvidia[event.NvidiaGPU].Skip, c.Spec.Nvidia = true, []event.NvidiaDriver{event.NvidiaGPU}
		}, event.Skipped},
		"NVIDIA's skip for the other driver": {func(c *cluster) {
			c.Node.Marks.Nvidia[event.NvidiaOFED].Skip, c.Spec.Nvidia = true, []event.NvidiaDriver{event.NvidiaGPU}
		}, ""},
	} {
		c := plannertest.New(t)
		tc.given(c)
		require.Equal(t, tc.want, c.View().DeferralReason().Code, name)
	}
}

func TestRequested(t *testing.T) {
	for request, want := range map[event.Request]bool{"": false, "r": true, "other,r": true, "other": false, event.RequestAll: true} {
		c := plannertest.New(t)
		c.Node.Marks.Requested = request
		require.Equal(t, want, c.View().Requested(), request)
	}
}

func TestClaimedByOther(t *testing.T) {
	patchTo := func(c *cluster, to event.Marks) {
		c.AddCommand(event.PatchNode, c.Node.Ref, nil).Patch = &event.Patch{To: to}
	}
	for name, tc := range map[string]struct {
		given func(*cluster)
		want  bool
	}{
		"no claim":                       {func(c *cluster) { c.AddRow(event.Progress{Rollout: "other"}) }, false},
		"a claim on the node":            {func(c *cluster) { c.Node.Marks.Claim = &event.Claim{} }, true},
		"a decision to claim":            {func(c *cluster) { c.AddRow(event.Progress{Rollout: "other", Claimed: true}) }, true},
		"a row for an earlier node":      {func(c *cluster) { c.AddRow(event.Progress{Rollout: "other", Claimed: true}).NodeUID = "earlier" }, false},
		"an open patch that claims":      {func(c *cluster) { patchTo(c, event.Marks{Claim: &event.Claim{}}) }, true},
		"an open patch that only taints": {func(c *cluster) { patchTo(c, event.Marks{Outdated: true}) }, false},
	} {
		c := plannertest.New(t)
		c.AddRollout("other")
		tc.given(c)
		require.Equal(t, tc.want, c.View().ClaimedByOther(), name)
	}
}

func TestCordonedByOther(t *testing.T) {
	c := plannertest.New(t)
	require.False(t, node.CordonedByOther(c.Node))
	c.Node.Marks.Cordoned = true
	require.True(t, node.CordonedByOther(c.Node))
	c.Claim(event.StateClaimed)
	require.False(t, node.CordonedByOther(c.Node))
	c.Node.Marks.Claim.Cordon = event.CordonTheirs
	require.True(t, node.CordonedByOther(c.Node))
}

func TestOnlyCommandsOfThePresentClaimCount(t *testing.T) {
	byOther := func(c *cluster, eviction *event.Command) *node.Rollout {
		eviction.Holder = "other"
		c.Node.Marks.Claim.Holders = append(c.Node.Marks.Claim.Holders, event.Holder{UID: "other"})
		return c.AddRollout("other")
	}
	for name, tc := range map[string]struct {
		given func(*cluster, *event.Command)
		want  bool
	}{
		"its own":                      {func(*cluster, *event.Command) {}, true},
		"from before the Lease":        {func(_ *cluster, e *event.Command) { e.Inherited = true }, false},
		"under an earlier claim":       {func(_ *cluster, e *event.Command) { e.Claim = "earlier" }, false},
		"the claim is gone":            {func(c *cluster, _ *event.Command) { c.Node.Marks.Claim = nil }, false},
		"of another holder":            {func(c *cluster, e *event.Command) { byOther(c, e) }, true},
		"of another, paused holder":    {func(c *cluster, e *event.Command) { byOther(c, e).Spec.Paused = true }, false},
		"of another, aborted holder":   {func(c *cluster, e *event.Command) { byOther(c, e).ControlState.Abort = "stamp" }, false},
		"of a holder that was deleted": {func(c *cluster, e *event.Command) { byOther(c, e); c.Rollout.Others = nil }, false},
	} {
		c := plannertest.New(t)
		c.Claim(event.StateClaimed)
		tc.given(c, c.AddCommand(event.Evict, c.AddPod("web").Ref, nil))
		_, counts := c.View().Command(event.Evict, "web")
		require.Equal(t, tc.want, counts, name)
	}
}

func TestIssueReplacesACommandForTheSamePurpose(t *testing.T) {
	c := plannertest.New(t)
	c.Claim(event.StateClaimed)
	web := c.AddPod("web").Ref
	c.AddCommand(event.Evict, web, nil)
	d := c.Continue(func(v *node.View, d *node.Desired) {
		old, _ := v.Command(event.Evict, web.UID)
		d.Keep(old)
		d.Issue(event.Evict, web)
	})
	require.Equal(t, []*event.Command{{Action: event.Evict, Rollout: "r", Node: c.Node.Ref, Object: web, Claim: plannertest.ClaimID, Holder: "r"}}, d.Commands)
}

func TestRefusal(t *testing.T) {
	for name, tc := range map[string]struct {
		result *event.Result
		want   event.Code
	}{
		"no answer yet":  {nil, ""},
		"forbidden":      {&event.Result{Outcome: event.Denied, Status: 403}, event.Refused},
		"internal error": {&event.Result{Outcome: event.Unknown, Status: 500}, event.Refused},
		"timeout":        {&event.Result{Outcome: event.Unknown, Status: 504}, ""},
	} {
		require.Equal(t, tc.want, node.Refusal(state.IssuedCommand{Command: &event.Command{}, Result: tc.result}).Code, name)
	}
}

func TestReadingOtherObjectsWatchesThem(t *testing.T) {
	c := plannertest.New(t)
	v := c.View()
	v.WatchNodes()
	v.WatchCreateFailures("gpu")
	v.WatchResourceClaim("default", "gpus")
	logs := c.AddDaemonSet("logs")
	require.Same(t, logs, v.WatchDaemonSet("gpu", "logs"))
	require.Same(t, logs, v.WatchDaemonSetOf(c.AddDaemonPod(logs, "new")))
	require.Nil(t, v.WatchDaemonSetOf(c.AddPod("web")))
	n1 := map[string]struct{}{"n1": {}}
	require.Equal(t, node.Watches{
		node.OtherNodes: n1,
		{Kind: event.DaemonSets, Namespace: "gpu", Name: "logs"}:         n1,
		{Kind: event.DaemonSets, UID: logs.UID}:                          n1,
		{Kind: event.CreateFailures, Namespace: "gpu"}:                   n1,
		{Kind: event.ResourceClaims, Namespace: "default", Name: "gpus"}: n1,
	}, c.Watches)

	clear(c.Watches)
	node.FromRow(c.State, c.Rollout, c.AddRow(event.Progress{})).WatchControlPlane()
	require.Empty(t, c.Watches, "a reader's view watches nothing")
}

func TestMirrorPodNotBack(t *testing.T) {
	reboot := func(c *cluster) { c.Node.BootID = "second boot" }
	for name, tc := range map[string]struct {
		given func(*cluster, *event.Pod)
		want  event.Code
	}{
		"unchanged":                   {func(*cluster, *event.Pod) {}, ""},
		"gone":                        {func(c *cluster, p *event.Pod) { c.Delete(p) }, event.MirrorPodMissing},
		"terminating":                 {func(_ *cluster, p *event.Pod) { p.Terminating = true }, event.PodTerminating},
		"finished":                    {func(_ *cluster, p *event.Pod) { p.Finished = true }, event.PodFailed},
		"not Ready":                   {func(_ *cluster, p *event.Pod) { p.Ready = false }, event.PodNotReady},
		"Ready since before the boot": {func(c *cluster, _ *event.Pod) { reboot(c) }, event.PodStatusStale},
		"Ready again since the boot":  {func(c *cluster, p *event.Pod) { reboot(c); p.ReadyAt++ }, ""},
		"restarted since the boot":    {func(c *cluster, p *event.Pod) { reboot(c); p.Restarts++ }, ""},
	} {
		c := plannertest.New(t)
		etcd := c.AddPod("etcd")
		etcd.Mirror = true
		baseline := &event.Baseline{Mirrors: []event.BaselinePod{{Namespace: etcd.Namespace, Name: etcd.Name, Pod: etcd.UID, BootID: c.Node.BootID}}}
		tc.given(c, etcd)
		require.Equal(t, tc.want, node.MirrorPodNotBack(baseline, c.View().Pods(), c.Node).Code, name)
	}
}

func TestAFinishedMirrorPodIsUnreadyUnlessItIsMeantToFinish(t *testing.T) {
	require.Nil(t, node.UnreadyMirrorPod([]*event.Pod{{}, {Mirror: true, Ready: true}, {Mirror: true, Finished: true, OneShot: true}}))
	require.NotNil(t, node.UnreadyMirrorPod([]*event.Pod{{Mirror: true, Finished: true}}))
	require.NotNil(t, node.UnreadyMirrorPod([]*event.Pod{{Mirror: true}}))
}

func TestMayMarkNodes(t *testing.T) {
	require.True(t, plannertest.New(t).Rollout.MayMarkNodes())
	for name, given := range map[string]func(*cluster){
		"Observe":      func(c *cluster) { c.SetMode(event.Observe) },
		"no finalizer": func(c *cluster) { c.Rollout.HasFinalizer = false },
		"deleted":      func(c *cluster) { c.Rollout.Deleting = true },
		"stalled":      func(c *cluster) { c.Rollout.Conditions.Stall = event.Conflict.Reason() },
	} {
		c := plannertest.New(t)
		given(c)
		require.False(t, c.Rollout.MayMarkNodes(), name)
	}
}

func TestAWindowIsClosedUntilItIsKnownToBeOpen(t *testing.T) {
	c := plannertest.New(t)
	require.Zero(t, c.Rollout.ClosedWindow(c.State))
	c.Spec.Windows = []event.Window{{}}
	require.Equal(t, event.OutsideWindow.Reason(), c.Rollout.ClosedWindow(c.State))
	c.Record(0, &event.WindowState{Rollout: c.Rollout.Ref, Until: 7})
	require.Equal(t, event.Reason{Code: event.OutsideWindow, Until: 7}, c.Rollout.ClosedWindow(c.State))
	c.Record(0, &event.WindowState{Rollout: c.Rollout.Ref, Open: true})
	require.Zero(t, c.Rollout.ClosedWindow(c.State))
}

func TestTargetChanged(t *testing.T) {
	c := plannertest.New(t)
	require.True(t, c.Rollout.TargetChanged(c.State), "the first target")
	c.SetStatus("new")
	require.False(t, c.Rollout.TargetChanged(c.State))
	c.SetStatus("old")
	require.True(t, c.Rollout.TargetChanged(c.State))
	c.Rollout.Fault = event.RollingUpdate.Reason()
	require.False(t, c.Rollout.TargetChanged(c.State), "a target that cannot be rolled out")
}

func TestMoved(t *testing.T) {
	for name, tc := range map[string]struct {
		was           event.Progress
		resumed, want bool
	}{
		"always on the target":    {was: event.Progress{Phase: event.Current}, resumed: true},
		"it has had its turn":     {was: event.Progress{Phase: event.Current, Turn: event.Turn{Digest: "new"}}, want: true},
		"it was outdated":         {was: event.Progress{Phase: event.Pending, OutdatedFor: "new"}, want: true},
		"outdated for an old one": {was: event.Progress{Phase: event.Pending, OutdatedFor: "old"}},
		"a new node":              {},
		"after a lost journal":    {resumed: true, want: true},
	} {
		c := plannertest.New(t)
		c.AddRow(tc.was)
		c.Rollout.Resumed = tc.resumed
		require.Equal(t, tc.want, c.View().Moved(), name)
	}
}

func TestValidatorsAreTheSelectedPodsThatHaveNotFinished(t *testing.T) {
	c := plannertest.New(t)
	validator := c.AddPod("validator")
	c.AddPod("web")
	require.Empty(t, c.View().Validators())
	c.Spec.Validation = &event.PodSet{Namespace: "default", Selector: plannertest.Selector("app", "validator")}
	require.Equal(t, []*event.Pod{validator}, c.View().Validators())
	validator.Finished = true
	require.Empty(t, c.View().Validators())
}
