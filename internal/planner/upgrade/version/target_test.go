package version_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
	"github.com/rollbook/rollbook/internal/planner/upgrade/version"
)

type cluster = plannertest.Cluster

// The nodes have the version before, and the rollout's target is the one after.
const before, after = "v1.34.2", "v1.34.3"

// setUp returns a cluster whose rollout upgrades the kubelet with a Job.
func setUp(t *testing.T) (*cluster, *version.Method) {
	c := plannertest.New(t)
	c.Spec.Groups, c.Spec.Version = nil, &event.VersionSpec{Version: after, Verify: event.ByKubelet, Job: "template", RetryAfter: time.Minute, MaxAttempts: 2}
	m := version.New(c.Rollout.Rollout)
	c.Rollout.Target, c.Rollout.RestartsNode, c.Select = m.Resolve(c.State), m.RestartsNode(), m.Select
	return c, m
}

func TestWhichKubeletsHaveTheVersion(t *testing.T) {
	for _, tc := range []struct {
		wanted, kubelet string
		want            bool
	}{
		{"v1.34.3", "v1.34.3", true},
		{"1.34.3", "v1.34.3+k3s1", true},
		{"v1.34.3", "v1.34.3-eks-113cf36", true},
		{"v1.34.3", "v1.34.30", false},
		{"v1.34.3", "v1.34.3-alpha.1", false},
		{"v1.34.3", "v1.34.3-beta.0", false},
		{"v1.34.3", "v1.34.3-rc.1", false},
		{"1.34.3-rc.1", "v1.34.3-rc.1", true},
		{"v1.34.3+k3s2", "v1.34.3+k3s1", false},
		{"v1.34.3-eks-113cf36", "v1.34.3", false},
		{"v1.34.3", "unknown", false},
	} {
		c, _ := setUp(t)
		c.Spec.Version.Version, c.Node.Version = tc.wanted, tc.kubelet
		require.Equal(t, tc.want, c.View().OnTarget, "%s on %s", tc.wanted, tc.kubelet)
	}
}

func TestOtherVersionsAreReadFromTheRolloutsAnnotation(t *testing.T) {
	for installed, want := range map[event.Installed]bool{"": false, `{"r":"v1.34.3"}`: true, `{"r":"v1.34.2"}`: false, `{"other":"v1.34.3"}`: false} {
		c, _ := setUp(t)
		c.Spec.Version.Verify, c.Node.Version, c.Node.Marks.Installed = event.ByReboot, after, installed
		require.Equal(t, want, c.View().OnTarget, installed)
	}
}

func TestSkew(t *testing.T) {
	for _, tc := range []struct {
		kubelet, wanted, server string
		want                    event.Code
	}{
		{"v1.34.2", "v1.35.0", "", ""},
		{"v1.34.2", "v1.36.0", "", event.SkippedMinor},
		{"v1.34.2", "v2.0.0", "", event.SkippedMinor},
		{"v1.34.2", "v1.34.1", "", event.Downgrade},
		{"v1.34.2", "v1.34.2-rc.1", "", event.Downgrade},
		{"v1.34.2-rc.1", "v1.34.2", "", ""},
		{"v1.34.2", "v1.34.9", "v1.34.3-eks-1", ""},
		{"v1.34.2", "v1.35.0", "v1.34.3-eks-1", event.AheadOfServer},
	} {
		c, m := setUp(t)
		c.Node.Version, c.Spec.Version.Version, c.Server.Version = tc.kubelet, tc.wanted, tc.server
		require.Equal(t, tc.want, m.Plan(c.View()).Blocked.Code, tc)
		require.Equal(t, tc.want == "", m.Plan(c.View()).HasWork(), tc)
		c.Spec.Version.AllowSkew = true
		require.Equal(t, upgrade.Plan{NeedsMark: true}, m.Plan(c.View()), "%v with allowSkew", tc)
	}
}

func TestAnInvalidVersionIsNoTarget(t *testing.T) {
	c, m := setUp(t)
	c.Spec.Version.Problem = "it is missing"
	require.Equal(t, node.Target{Faults: []event.Reason{{Code: event.InvalidVersion, Detail: "it is missing"}}}, m.Resolve(c.State))
	require.Equal(t, event.InvalidVersion, m.Plan(c.View()).Blocked.Code)
}

func TestPendingControlPlane(t *testing.T) {
	for _, tc := range []struct {
		phase   event.NodePhase
		kubelet string
		want    event.Code
	}{
		{event.Pending, before, event.ControlPlaneFirst},
		{event.Verifying, after, event.ControlPlaneFirst},
		{event.Current, after, ""},
		{event.Deferred, before, event.ControlPlaneBehind},
		{event.Deferred, after, ""},
		{"", before, event.ControlPlaneBehind},
		{"", after, ""},
	} {
		c, m := setUp(t)
		if c.AddControlPlane("cp").Version = tc.kubelet; tc.phase != "" {
			c.AddRow(event.Progress{Node: "cp", Phase: tc.phase})
		}
		require.Equal(t, tc.want, m.PendingControlPlane(c.State).Code, tc)
	}
}

func TestAClaimedWorkerDoesNotOvertakeTheControlPlane(t *testing.T) {
	c, m := setUp(t)
	c.Claim(event.StateClaimed)
	cp := c.AddControlPlane("cp")
	require.Equal(t, event.ControlPlaneFirst.About(cp.Ref), m.Plan(c.View()).Blocked)
	cp.Version = after
	require.Equal(t, upgrade.Plan{NeedsMark: true}, m.Plan(c.View()))
}

func TestOnlyTwoKubeletRolloutsConflict(t *testing.T) {
	for theirs, want := range map[*event.VersionSpec]bool{nil: false, {Verify: event.ByReboot}: false, {Verify: event.ByKubelet}: true} {
		c, m := setUp(t)
		other := c.AddRollout("other")
		other.Spec.Version = theirs
		_, found := m.Conflict(c.View(), other)
		require.Equal(t, want, found, theirs)
	}
}
