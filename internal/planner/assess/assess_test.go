package assess_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/assess"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/upgrade/daemonset"
)

type cluster = plannertest.Cluster

// setUp returns a cluster whose node has a Ready driver pod of this revision, and a function that assesses the node.
func setUp(t *testing.T, revision string) (*cluster, *event.Pod, func() *node.Desired) {
	c := plannertest.New(t)
	pod, m := c.AddDaemonPod(c.AddDaemonSet("driver"), revision), daemonset.New(c.Rollout.Rollout)
	c.Rollout.Target, c.Select = m.Resolve(c.State), m.Select
	return c, pod, func() *node.Desired { return c.Visit(func(v *node.View, d *node.Desired) { assess.Node(v, d, m) }) }
}

func summary(d *node.Desired) string {
	words := []string{string(d.Row.Phase), string(d.Row.Reason.Code)}
	add := func(applies bool, word string) {
		if applies {
			words = append(words, word)
		}
	}
	add(d.Left != event.NoReason, "left "+string(d.Left.Code))
	add(d.Row.Unavailable, "unavailable")
	add(d.Row.Failed, "counts as failed")
	add(d.Offer != nil, "offered")
	add(d.Offer != nil && d.Offer.Repair, "for repair")
	add(d.Offer != nil && d.Offer.Urgent, "urgently")
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " ")
}

func TestPhaseOfAnUnclaimedNode(t *testing.T) {
	nothing := func(*cluster, *event.Pod) {}
	cordon := func(c *cluster, _ *event.Pod) { c.Node.Marks.Cordoned = true }
	failed := func(c *cluster, p *event.Pod) {
		p.Ready = false
		c.AddRow(event.Progress{Phase: event.Failed, Reason: event.CrashLoop.Reason()})
	}
	soak := func(c *cluster) {
		c.Rollout.Conditions.Soaking = true
		c.AddRow(event.Progress{Phase: event.Current, Turn: event.Turn{Digest: c.Rollout.Target.Digest}})
	}
	for name, tc := range map[string]struct {
		revision string
		given    func(*cluster, *event.Pod)
		want     string
	}{
		"outdated":                {"old", nothing, "Pending Queued offered"},
		"outdated and not Ready":  {"old", func(_ *cluster, p *event.Pod) { p.Ready = false }, "Pending Queued unavailable offered"},
		"with an obstacle":        {"old", func(c *cluster, _ *event.Pod) { c.AddPod("cache").EmptyDir = true }, "Pending EmptyDir"},
		"skipped":                 {"old", func(c *cluster, _ *event.Pod) { c.Node.Marks.Skip = true }, "Deferred Skipped"},
		"NotReady":                {"old", func(c *cluster, _ *event.Pod) { c.Node.Ready = false }, "Deferred NodeNotReady unavailable"},
		"cordoned":                {"old", cordon, "Deferred Cordoned unavailable"},
		"cordonedNodes: Upgrade":  {"old", func(c *cluster, p *event.Pod) { cordon(c, p); c.Spec.UpgradeCordoned = true }, "Pending Queued unavailable offered"},
		"cordoned in WhenDrained": {"old", func(c *cluster, p *event.Pod) { cordon(c, p); c.SetMode(event.WhenDrained) }, "Pending Queued unavailable offered"},
		"without a successor":     {"old", func(c *cluster, _ *event.Pod) { c.Node.Taints = []event.Taint{{Key: "reserved"}} }, "Deferred NoSuccessor"},
		"an older rollout's": {"old", func(c *cluster, p *event.Pod) {
			other := c.AddRollout("other")
			other.Created, other.Target.Owns = -1, []event.UID{p.DaemonSet}
		}, "Deferred Conflict"},
		"not selected":                {"old", func(c *cluster, _ *event.Pod) { c.Spec.NodeSelector = *plannertest.Selector("pool", "b") }, "left NotSelected"},
		"the rollout is deleted":      {"old", func(c *cluster, _ *event.Pod) { c.Rollout.Deleting = true }, "left RolloutDeleted"},
		"current":                     {"new", nothing, "Current"},
		"current and cordoned":        {"new", cordon, "Current unavailable"},
		"current and requested":       {"new", func(c *cluster, _ *event.Pod) { c.Node.Marks.Requested = "r" }, "Pending Queued offered"},
		"not Ready during a run":      {"new", func(_ *cluster, p *event.Pod) { p.Ready = false }, "Verifying PodNotReady unavailable"},
		"not Ready between runs":      {"new", func(c *cluster, p *event.Pod) { p.Ready, c.Rollout.Conditions.ChecksHealth = false, false }, "Current unavailable"},
		"crashing during a run":       {"new", func(_ *cluster, p *event.Pod) { p.Ready, p.Restarts, p.Problem = false, 5, "Error" }, "Failed CrashLoop unavailable counts as failed"},
		"healthy during its soak":     {"new", func(c *cluster, _ *event.Pod) { soak(c) }, "Current"},
		"not Ready during its soak":   {"new", func(c *cluster, p *event.Pod) { soak(c); p.Ready = false }, "Failed SoakFailed unavailable counts as failed"},
		"down during its soak":        {"new", func(c *cluster, _ *event.Pod) { soak(c); c.Node.Ready = false }, "Failed SoakFailed unavailable counts as failed"},
		"scaled down during its soak": {"new", func(c *cluster, _ *event.Pod) { soak(c); c.Node.Ready, c.Node.Leaving = false, true }, "Current unavailable"},
		"replaced out of turn": {"new", func(c *cluster, p *event.Pod) {
			p.Ready = false
			c.AddRow(event.Progress{Phase: event.Pending, OutdatedFor: c.Rollout.Target.Digest})
		}, "Pending ReplacedOutOfTurn unavailable offered urgently"},
		"failed":                      {"new", failed, "Failed CrashLoop unavailable counts as failed"},
		"failed, and there is a fix":  {"old", failed, "Failed CrashLoop unavailable counts as failed offered for repair"},
		"failed, and Ready after all": {"new", func(c *cluster, p *event.Pod) { failed(c, p); p.Ready = true }, "Current"},
		"failed, and then skipped":    {"new", func(c *cluster, p *event.Pod) { failed(c, p); c.Node.Marks.Skip = true }, "Current unavailable"},
	} {
		c, pod, visit := setUp(t, tc.revision)
		tc.given(c, pod)
		d := visit()
		require.Equal(t, tc.want, summary(d), name)
		require.Nil(t, d.Holder, name)
		require.Empty(t, d.Commands, name)
		require.Equal(t, d.Row, visit().Row, "%s: a second visit changes nothing", name)
	}
}

func TestPhaseInModeObserve(t *testing.T) {
	for name, tc := range map[string]struct {
		revision string
		given    func(*cluster)
		want     string
	}{
		"outdated":          {"old", func(*cluster) {}, "Pending AwaitingRollout"},
		"cordoned":          {"old", func(c *cluster) { c.Node.Marks.Cordoned = true }, "Deferred Cordoned unavailable"},
		"joined late":       {"old", func(c *cluster) { c.SetStatus(c.Rollout.Target.Digest) }, "Deferred JoinedLate"},
		"joined, and Ready": {"new", func(c *cluster) { c.SetStatus(c.Rollout.Target.Digest) }, "Current"},
		"a surge pod cannot be pulled": {"old", func(c *cluster) {
			pod := c.AddDaemonPod(c.DaemonSets.Get("gpu", "driver"), "new")
			pod.Ready, pod.Pull = false, event.PullInvalid
		}, "Failed ImagePullFailed counts as failed"},
	} {
		c, _, visit := setUp(t, tc.revision)
		c.SetMode(event.Observe)
		tc.given(c)
		require.Equal(t, tc.want, summary(visit()), name)
	}
}

func TestAnUnclaimedNodeFailsAtReadyTimeoutAndRecoversAfterMinReady(t *testing.T) {
	c, pod, visit := setUp(t, "new")
	pod.Ready, c.Spec.MinReady = false, time.Minute
	require.Equal(t, c.Steady.Add(c.Spec.ReadyTimeout), visit().Wake)
	c.Advance(c.Spec.ReadyTimeout)
	require.Equal(t, event.ReadyTimeout.CausedBy(event.PodNotReady.About(pod.Ref)), visit().Row.Reason)
	pod.Ready = true
	require.Equal(t, event.Failed, visit().Row.Phase)
	c.Advance(time.Minute)
	require.Equal(t, "Current", summary(visit()))
}

func TestWhileTheTargetIsUnknownARowStaysAndNoNodeStarts(t *testing.T) {
	c, _, visit := setUp(t, "old")
	visit()
	c.Rollout.Unknown = event.TargetUnknown.Reason()
	require.Equal(t, "Pending Queued", summary(visit()))
}

func TestAnAbandonedFailureIsAdopted(t *testing.T) {
	c, _, visit := setUp(t, "new")
	replaced := []event.Replacement{{Namespace: "gpu", DaemonSet: "driver"}}
	c.Node.Marks = event.Marks{Cordoned: true, Claim: &event.Claim{Cordon: event.CordonOurs, Abandoned: []event.Holder{
		{Rollout: "deleted", UID: "deleted", State: event.StateFailed, Failure: event.CrashLoop, Replacing: replaced, Validation: &event.NodeTask{Done: true}},
	}}}
	c.Rollout.HasFinalizer = false
	require.Nil(t, visit().Holder, "a rollout without its finalizer marks no node")

	c.Rollout.HasFinalizer = true
	d := visit()
	require.Equal(t, event.UID("deleted"), d.Adopts)
	require.Equal(t, &event.Holder{Rollout: "r", UID: "r", State: event.StateFailed, Failure: event.CrashLoop, Replacing: replaced}, d.Holder)
	require.Equal(t, "Failed Adopted unavailable counts as failed", summary(d))
}
