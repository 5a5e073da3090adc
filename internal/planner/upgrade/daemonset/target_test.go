package daemonset_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/upgrade/daemonset"
)

type cluster = plannertest.Cluster

// resolve returns the rollout's method, and gives the rollout the target that it finds.
func resolve(c *cluster) *daemonset.Method {
	m := daemonset.New(c.Rollout.Rollout)
	c.Rollout.Target, c.Select = m.Resolve(c.State), m.Select
	return m
}

// setChartLabel changes the template as a Helm upgrade does that changes nothing but a label.
func setChartLabel(c *cluster, ds *event.DaemonSet) {
	ds.Generation, ds.TemplateGeneration, ds.Template.Labels = 3, "3", plannertest.Labels("helm.sh/chart=2")
	c.AddRevision(ds, 3, "relabelled").Template = ds.Template
}

func TestResolve(t *testing.T) {
	for name, tc := range map[string]struct {
		given          func(*cluster, *event.DaemonSet)
		name           string
		unknown, fault event.Code
		emptyGroups    []int
	}{
		"by name": {given: func(*cluster, *event.DaemonSet) {}, name: "new"},
		"by selector": {given: func(c *cluster, ds *event.DaemonSet) {
			ds.Labels, c.Spec.Groups[0] = plannertest.Labels("app=driver"), event.Group{Namespace: "gpu", Selector: plannertest.Selector("app", "driver")}
		}, name: "new"},
		"a name that does not exist":  {given: func(c *cluster, _ *event.DaemonSet) { c.Spec.Groups[0].Names = []string{"typo", "driver"} }, name: "new"},
		"being deleted":               {given: func(_ *cluster, ds *event.DaemonSet) { ds.Deleting = true }, emptyGroups: []int{0}},
		"no revision of the template": {given: func(_ *cluster, ds *event.DaemonSet) { ds.Template.Digest = "newer" }, unknown: event.TargetUnknown},
		"not observed yet":            {given: func(_ *cluster, ds *event.DaemonSet) { ds.Observed = false }, unknown: event.TargetUnknown},
		"RollingUpdate":               {given: func(_ *cluster, ds *event.DaemonSet) { ds.OnDelete = false }, name: "new", fault: event.RollingUpdate},
		"RollingUpdate, in Observe":   {given: func(c *cluster, ds *event.DaemonSet) { ds.OnDelete = false; c.SetMode(event.Observe) }, name: "new"},
	} {
		c := plannertest.New(t)
		tc.given(c, c.AddDaemonSet("driver"))
		resolve(c)
		target := c.Rollout.Target
		require.Equal(t, tc.name, target.Name, name)
		require.Equal(t, tc.name == "", target.Digest == "", name)
		require.Equal(t, tc.unknown, target.Unknown.Code, name)
		require.Equal(t, tc.fault, cmp.Or(target.Faults...).Code, name)
		require.Equal(t, tc.emptyGroups, target.EmptyGroups, name)
	}
}

func TestWhatMakesANewTarget(t *testing.T) {
	for name, tc := range map[string]struct {
		then  func(*cluster, *event.DaemonSet)
		isNew bool
		name  string
	}{
		"a rollback": {func(_ *cluster, ds *event.DaemonSet) { ds.Generation, ds.Template.Digest = 3, "old" }, true, "old"},
		"a label":    {setChartLabel, true, "relabelled"},
		"an ignored label": {func(c *cluster, ds *event.DaemonSet) {
			c.Spec.Groups[0].IgnoreLabels = []string{"helm.sh/chart"}
			setChartLabel(c, ds)
		}, false, "relabelled"},
		"a second revision of the template": {func(c *cluster, ds *event.DaemonSet) { c.AddRevision(ds, 3, "again").Template = ds.Template }, false, "new"},
		"a newer API server's defaults": {func(c *cluster, ds *event.DaemonSet) {
			ds.Template.Digest = c.AddRevision(ds, 3, "defaulted").Hash
		}, false, "new"},
		"those defaults, and the first revision is pruned": {func(c *cluster, ds *event.DaemonSet) {
			ds.Template.Digest = c.AddRevision(ds, 3, "defaulted").Hash
			c.Delete(c.Revisions.Get("gpu", "driver-new"))
		}, false, "new"},
	} {
		c := plannertest.New(t)
		ds := c.AddDaemonSet("driver")
		resolve(c)
		before := c.Rollout.Target
		c.SetStatus(before.Digest).Target = before.Target
		tc.then(c, ds)
		resolve(c)
		require.Equal(t, tc.isNew, c.Rollout.Target.Digest != before.Digest, name)
		require.Equal(t, tc.name, c.Rollout.Target.Name, name)
	}
}

func TestWhichPodsAreOutdated(t *testing.T) {
	for name, tc := range map[string]struct {
		revision, generation string
		given                func(*cluster, *event.DaemonSet)
		outdated             bool
	}{
		"the present revision":           {revision: "new", generation: "1"},
		"an earlier revision":            {revision: "old", generation: "1", outdated: true},
		"the present generation":         {revision: "unknown", generation: "2"},
		"adopted, with equal generation": {revision: "old", generation: "2", given: func(c *cluster, ds *event.DaemonSet) { ds.Created = c.Time }, outdated: true},
		"an adopted revision, then a newer API server's defaults": {revision: "new", generation: "2", given: func(c *cluster, ds *event.DaemonSet) {
			ds.Created = c.Time
			resolve(c)
			c.SetStatus(c.Rollout.Target.Digest).Target = c.Rollout.Target.Target
			ds.Template.Digest = c.AddRevision(ds, 3, "defaulted").Hash
		}},
		"adopted, and its revision has gone": {revision: "gone", generation: "2", outdated: true, given: func(c *cluster, _ *event.DaemonSet) {
			resolve(c)
			c.AddRow(event.Progress{Members: c.View().MemberList, OutdatedFor: c.Rollout.Target.Digest})
		}},
		"only a label differs": {revision: "new", generation: "2", given: setChartLabel, outdated: true},
		"only an ignored label differs": {revision: "new", generation: "2", given: func(c *cluster, ds *event.DaemonSet) {
			c.Spec.Groups[0].IgnoreLabels = []string{"helm.sh/chart"}
			setChartLabel(c, ds)
		}},
	} {
		c := plannertest.New(t)
		ds := c.AddDaemonSet("driver")
		c.AddDaemonPod(ds, tc.revision).Labels = plannertest.Labels("pod-template-generation=" + tc.generation)
		if tc.given != nil {
			tc.given(c, ds)
		}
		resolve(c)
		require.Equal(t, tc.outdated, c.View().Members[0].Outdated, name)
		require.Equal(t, !tc.outdated, c.View().OnTarget, name)
	}
}

func TestWhichNodesAreSelected(t *testing.T) {
	taint := func(c *cluster, key string) { c.Node.Taints = []event.Taint{{Key: key, Effect: "NoSchedule"}} }
	for name, tc := range map[string]struct {
		given func(*cluster, *event.DaemonSet)
		want  bool
	}{
		"should have a pod":      {func(*cluster, *event.DaemonSet) {}, true},
		"not in nodeSelector":    {func(c *cluster, _ *event.DaemonSet) { c.Spec.NodeSelector = *plannertest.Selector("pool", "b") }, false},
		"not in the DaemonSet's": {func(_ *cluster, ds *event.DaemonSet) { ds.Placement.Terms = nil }, false},
		"tainted":                {func(c *cluster, _ *event.DaemonSet) { taint(c, "reserved") }, false},
		"tainted, but has a pod": {func(c *cluster, ds *event.DaemonSet) { taint(c, "reserved"); c.AddDaemonPod(ds, "old") }, true},
		"tainted for being down": {func(c *cluster, _ *event.DaemonSet) { taint(c, "node.kubernetes.io/not-ready") }, true},
		"down, and was selected before": {func(c *cluster, _ *event.DaemonSet) {
			taint(c, "off")
			c.Node.Ready = false
			c.AddRow(event.Progress{Phase: event.Current})
		}, true},
	} {
		c := plannertest.New(t)
		c.AddPod("web")
		tc.given(c, c.AddDaemonSet("driver"))
		resolve(c)
		require.Equal(t, tc.want, c.View().Selected, name)
	}
}

func TestWhichPodsAreOrphans(t *testing.T) {
	remember := func(c *cluster, p *event.Pod) { c.AddRow(event.Progress{Members: []event.Member{{Pod: p.UID}}}) }
	for name, tc := range map[string]struct {
		given func(*cluster, *event.Pod)
		want  int
	}{
		"never seen":                    {func(*cluster, *event.Pod) {}, 0},
		"seen under the DaemonSet":      {remember, 1},
		"in orphanSelector":             {func(c *cluster, _ *event.Pod) { c.Spec.Groups[0].OrphanSelector = &event.Selector{} }, 1},
		"still names its deleted owner": {func(c *cluster, p *event.Pod) { remember(c, p); p.Controller, p.DaemonSet = "DaemonSet", "deleted" }, 1},
		"adopted by another DaemonSet": {func(c *cluster, p *event.Pod) {
			remember(c, p)
			p.Controller, p.DaemonSet = "DaemonSet", c.AddDaemonSet("other").UID
		}, 0},
	} {
		c := plannertest.New(t)
		tc.given(c, addOrphan(c))
		resolve(c)
		members := c.View().Members
		require.Len(t, members, tc.want, name)
		require.True(t, tc.want == 0 || members[0].Orphan, name)
	}
}

func addOrphan(c *cluster) *event.Pod {
	pod := &event.Pod{Ref: plannertest.Ref("gpu", "orphan"), Node: c.Node.Name, Ready: true}
	c.Put(pod)
	return pod
}

func TestRestartsFromBeforeTheRunCountOnlyForAPodThatWasCrashing(t *testing.T) {
	for problem, want := range map[string]int{"": 7, "CrashLoopBackOff": 0} {
		c := plannertest.New(t)
		pod := c.AddDaemonPod(c.AddDaemonSet("driver"), "new")
		pod.Restarts, pod.Problem = 7, problem
		resolve(c)
		c.AddRow(event.Progress{Phase: event.Current, Members: c.View().MemberList})
		c.SetStatus(c.Rollout.Target.Digest)
		pod.Restarts++
		require.Equal(t, want, c.View().Members[0].OldRestarts, problem)
	}
}

func TestRolloutsConflictOverTheSameDaemonSet(t *testing.T) {
	c := plannertest.New(t)
	ds, other := c.AddDaemonSet("driver"), c.AddRollout("other")
	m := resolve(c)
	conflict := func() event.Ref {
		object, _ := m.Conflict(c.View(), other)
		return object
	}
	require.Zero(t, conflict())
	other.Target.Owns = []event.UID{ds.UID}
	require.Equal(t, ds.Ref, conflict(), "before it has a pod")
	c.AddDaemonPod(ds, "old")
	require.Equal(t, ds.Ref, conflict())
}

func TestCanAdoptOnlyFailuresOfItsOwnDaemonSets(t *testing.T) {
	c := plannertest.New(t)
	c.AddDaemonSet("driver")
	c.AddDaemonSet("other")
	m := resolve(c)
	for replaced, want := range map[event.Replacement]bool{
		{Namespace: "gpu", DaemonSet: "driver"}:      true,
		{Namespace: "gpu", DaemonSet: "deleted"}:     true,
		{Namespace: "gpu", DaemonSet: "other"}:       false,
		{Namespace: "storage", DaemonSet: "deleted"}: false,
	} {
		require.Equal(t, want, m.CanAdopt(c.View(), event.Holder{Replacing: []event.Replacement{replaced}}), replaced)
	}
	require.False(t, m.CanAdopt(c.View(), event.Holder{Step: &event.Step{}}))
}
