package upgrade_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

type cluster = plannertest.Cluster

// withNewPod returns a cluster whose node has the target's pod, which is not Ready.
func withNewPod(t *testing.T) (*cluster, *node.Member) {
	c := plannertest.New(t)
	members := []node.Member{{Pod: c.AddDaemonPod(c.AddDaemonSet("driver"), "new")}}
	members[0].Ready = false
	c.Select = func(*node.View) node.Selection { return node.Selection{Members: members} }
	return c, &members[0]
}

func awaitFailure(c *cluster, waitingFor event.Reason) (why event.Reason) {
	c.Continue(func(v *node.View, d *node.Desired) { why = upgrade.AwaitFailure(v, d, waitingFor) })
	return why
}

func TestWhenANodeFails(t *testing.T) {
	const timeout = 30 * time.Minute
	for name, tc := range map[string]struct {
		given      func(*node.Member)
		waitingFor event.Code
		after      time.Duration
		want       event.Code
	}{
		"never Ready":                     {func(*node.Member) {}, event.PodNotReady, timeout, event.ReadyTimeout},
		"five restarts":                   {func(m *node.Member) { m.Restarts = 5 }, event.PodNotReady, 0, event.CrashLoop},
		"four restarts":                   {func(m *node.Member) { m.Restarts = 4 }, event.PodNotReady, timeout, event.ReadyTimeout},
		"restarts from before the run":    {func(m *node.Member) { m.Restarts, m.OldRestarts = 9, 5 }, event.PodNotReady, timeout, event.ReadyTimeout},
		"restarts of a pod that is Ready": {func(m *node.Member) { m.Restarts, m.Ready = 5, true }, event.MinReady, timeout, event.ReadyTimeout},
		"restarts of an outdated pod":     {func(m *node.Member) { m.Restarts, m.Outdated = 5, true }, event.PodNotReady, timeout, event.ReadyTimeout},
		"restarts beside the old pod":     {func(m *node.Member) { m.Restarts = 5 }, event.PodTerminating, timeout, event.ReadyTimeout},
		"a pull that fails":               {func(m *node.Member) { m.Pull = event.PullFails }, event.PodNotReady, 2 * time.Minute, event.ImagePullFailed},
		"an invalid image name":           {func(m *node.Member) { m.Pull = event.PullInvalid }, event.PodNotReady, 0, event.ImagePullFailed},
		"a failed step":                   {func(*node.Member) {}, event.StepFailed, 0, event.StepFailed},
		"a failed validation":             {func(*node.Member) {}, event.ValidationFailed, 0, event.ValidationFailed},
	} {
		c, pod := withNewPod(t)
		tc.given(pod)
		if tc.after > 0 {
			awaitFailure(c, tc.waitingFor.Reason())
			c.Advance(tc.after - time.Millisecond)
			require.Zero(t, awaitFailure(c, tc.waitingFor.Reason()), name)
			c.Advance(time.Millisecond)
		}
		require.Equal(t, tc.want, awaitFailure(c, tc.waitingFor.Reason()).Code, name)
	}
}

func TestThePullTimerStartsAgainAfterAPullHasWorked(t *testing.T) {
	c := plannertest.New(t)
	j := c.AddJob(event.NodeTask{ID: "task"})
	pod, running := c.AddJobPod(j), event.JobRunning.About(j.Ref)
	for _, pull := range []event.Pull{event.PullFails, "", event.PullFails} {
		pod.Pull = pull
		require.Zero(t, awaitFailure(c, running))
		c.Advance(2 * time.Minute)
	}
	require.Equal(t, event.ImagePullFailed.About(pod.Ref), awaitFailure(c, running))
}

func TestMinReadyStartsAgainIfAPodWasUnreadyBetweenVisits(t *testing.T) {
	for name, tc := range map[string]struct {
		then func(*node.Member)
		over bool
	}{
		"stays Ready": {func(*node.Member) {}, true},
		"flaps":       {func(m *node.Member) { m.Flaps++ }, false},
		"restarts":    {func(m *node.Member) { m.Restarts++ }, false},
		"is replaced": {func(m *node.Member) { m.UID = "another" }, false},
	} {
		c, pod := withNewPod(t)
		pod.Ready, c.Spec.MinReady = true, time.Minute
		c.Continue(func(v *node.View, d *node.Desired) { require.False(t, upgrade.AwaitMinReady(v, d), name) })
		c.Advance(time.Minute)
		tc.then(pod)
		c.Continue(func(v *node.View, d *node.Desired) { require.Equal(t, tc.over, upgrade.AwaitMinReady(v, d), name) })
	}
}

func TestMissingPod(t *testing.T) {
	refuse := func(c *cluster, ago time.Duration) {
		c.Put(&event.CreateFailure{Ref: plannertest.Ref("gpu", "event"), Owner: "driver", At: c.Time})
		c.Advance(ago)
	}
	for name, tc := range map[string]struct {
		given      func(*cluster, *event.DaemonSet)
		wasWaiting bool
		want       event.Code
	}{
		"not created yet":         {func(*cluster, *event.DaemonSet) {}, false, event.AwaitingPod},
		"rejected by the kubelet": {func(c *cluster, ds *event.DaemonSet) { c.AddDaemonPod(ds, "new").Finished = true }, false, event.PodFailed},
		"the old pod is not gone": {func(c *cluster, ds *event.DaemonSet) {
			p := c.AddDaemonPod(ds, "old")
			p.Finished, p.Terminating = true, true
		}, false, event.PodTerminating},
		"refused just now":        {func(c *cluster, _ *event.DaemonSet) { refuse(c, time.Second) }, false, event.SuccessorRefused},
		"refused before the wait": {func(c *cluster, _ *event.DaemonSet) { refuse(c, time.Minute) }, false, event.AwaitingPod},
		"refused during the wait": {func(c *cluster, _ *event.DaemonSet) { c.AddRow(event.Progress{Since: c.Time}); refuse(c, time.Minute) }, true, event.SuccessorRefused},
	} {
		c := plannertest.New(t)
		ds := c.AddDaemonSet("driver")
		tc.given(c, ds)
		require.Equal(t, tc.want, upgrade.MissingPod(c.View(), ds, tc.wasWaiting).Code, name)
	}
}

func TestWhichRolloutGetsAContestedNode(t *testing.T) {
	begun := func(c *cluster, progress event.ClaimState) {
		c.Node.Marks.Claim = &event.Claim{Holders: []event.Holder{{UID: "other", State: progress}}}
	}
	for name, tc := range map[string]struct {
		given func(c *cluster, other *node.Rollout)
		want  event.Code
	}{
		"the other is younger":              {func(*cluster, *node.Rollout) {}, ""},
		"younger, and has claimed the node": {func(c *cluster, _ *node.Rollout) { begun(c, event.StateClaimed) }, ""},
		"younger, and has changed the node": {func(c *cluster, _ *node.Rollout) { begun(c, event.StateChanged) }, event.Conflict},
		"older":                             {func(_ *cluster, o *node.Rollout) { o.Created = -1 }, event.Conflict},
		"as old, with an earlier name":      {func(c *cluster, o *node.Rollout) { o.Created = c.Rollout.Created }, event.Conflict},
		"older, and only observes":          {func(_ *cluster, o *node.Rollout) { o.Created, o.Policy = -1, node.Policy{} }, ""},
		"older, and being deleted":          {func(_ *cluster, o *node.Rollout) { o.Created, o.Deleting = -1, true }, ""},
		"older, and selects other nodes": {func(_ *cluster, o *node.Rollout) {
			o.Created, o.Spec.NodeSelector = -1, *plannertest.Selector("pool", "b")
		}, ""},
		"NVIDIA's controller is at work on it": {func(c *cluster, _ *node.Rollout) {
			c.Spec.Nvidia, c.Node.Marks.Nvidia[event.NvidiaGPU].Busy = []event.NvidiaDriver{event.NvidiaGPU}, true
		}, event.NvidiaController},
	} {
		c := plannertest.New(t)
		tc.given(c, c.AddRollout("other"))
		require.Equal(t, tc.want, upgrade.Conflict(c.View(), alwaysConflicts{}).Code, name)
	}
}

// alwaysConflicts is a method that upgrades the same thing as every other rollout.
type alwaysConflicts struct{ upgrade.Method }

func (alwaysConflicts) Conflict(v *node.View, _ *node.Rollout) (event.Ref, bool) {
	return v.Node.Ref, true
}
