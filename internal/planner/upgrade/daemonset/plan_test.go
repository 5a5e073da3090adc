package daemonset_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// twoGroups returns a cluster whose rollout upgrades the DaemonSet ofed and then driver, with a pod of each.
func twoGroups(t *testing.T, ofed, driver string) *cluster {
	c := plannertest.New(t)
	c.Spec.Groups = append([]event.Group{{Namespace: "gpu", Names: []string{"ofed"}}}, c.Spec.Groups...)
	c.AddDaemonPod(c.AddDaemonSet("ofed"), ofed)
	c.AddDaemonPod(c.AddDaemonSet("driver"), driver)
	return c
}

func deleted(p upgrade.Plan) (names []string) {
	for _, a := range p.Actions {
		names = append(names, a.Object.Name)
	}
	return names
}

func TestPlan(t *testing.T) {
	request := func(c *cluster) { c.Node.Marks.Requested = "r" }
	orphan := func(c *cluster) { addOrphan(c); c.Spec.Groups[0].OrphanSelector = &event.Selector{} }
	for name, tc := range map[string]struct {
		ofed, driver    string
		given           func(*cluster)
		replace, delete []string
		blocked, urgent event.Code
	}{
		"all current":                      {ofed: "new", driver: "new"},
		"the last group alone":             {ofed: "new", driver: "old", replace: []string{"driver-old-n1"}, delete: []string{"driver-old-n1"}},
		"a group takes the later ones too": {ofed: "old", driver: "new", replace: []string{"driver-new-n1", "ofed-old-n1"}, delete: []string{"ofed-old-n1"}},
		"a request takes all":              {ofed: "new", driver: "new", given: request, replace: []string{"driver-new-n1", "ofed-new-n1"}, delete: []string{"ofed-new-n1"}},
		"WhenDrained takes all": {
			ofed: "new", driver: "old", given: func(c *cluster) { c.SetMode(event.WhenDrained) },
			replace: []string{"driver-old-n1", "ofed-new-n1"}, delete: []string{"ofed-new-n1"},
		},
		"an earlier group is not Ready": {
			ofed: "new", driver: "old", given: func(c *cluster) { c.Pods.Get("gpu", "ofed-new-n1").Ready = false }, replace: []string{"driver-old-n1"},
		},
		"a taint would keep the new pod away": {
			ofed: "new", driver: "old", given: func(c *cluster) { c.Node.Taints = []event.Taint{{Key: "reserved", Effect: "NoSchedule"}} }, blocked: event.NoSuccessor,
		},
		"an orphan": {ofed: "new", driver: "new", given: orphan, blocked: event.Orphaned},
		"an orphan, on request": {
			ofed: "new", driver: "new", given: func(c *cluster) { orphan(c); request(c) }, replace: []string{"driver-new-n1", "orphan"}, delete: []string{"orphan"},
		},
		"an orphan, with orphans: Replace": {
			ofed: "new", driver: "new", given: func(c *cluster) { orphan(c); c.Spec.Groups[0].ReplaceOrphans = true },
			replace: []string{"driver-new-n1", "orphan"}, delete: []string{"orphan"},
		},
		"the driver waits for a drain": {ofed: "new", driver: "new", urgent: event.SafeLoad, given: func(c *cluster) {
			c.Spec.Nvidia, c.Node.Marks.Nvidia[event.NvidiaGPU].SafeLoad = []event.NvidiaDriver{event.NvidiaGPU}, true
		}},
		"replaced by someone else, and not Ready": {ofed: "new", driver: "new", urgent: event.ReplacedOutOfTurn, given: func(c *cluster) {
			c.AddRow(event.Progress{OutdatedFor: c.Rollout.Target.Digest})
			c.Pods.Get("gpu", "driver-new-n1").Ready = false
		}},
	} {
		c := twoGroups(t, tc.ofed, tc.driver)
		m := resolve(c)
		if tc.given != nil {
			tc.given(c)
		}
		p := m.Plan(c.View())
		require.Equal(t, tc.replace, plannertest.Names(p.Replace), name)
		require.Equal(t, tc.delete, deleted(p), name)
		require.Equal(t, tc.blocked, p.Blocked.Code, name)
		require.Equal(t, tc.urgent, p.Urgent.Code, name)
		require.Equal(t, tc.replace != nil || tc.urgent != "", p.NeedsMark, name)
	}
}

func TestEachGroupIsReadyBeforeTheNextIsDeleted(t *testing.T) {
	c := twoGroups(t, "old", "old")
	m, holder := resolve(c), c.Claim(event.StateChanged)
	*holder = *c.Continue(func(v *node.View, d *node.Desired) { m.Mark(v, d, m.Plan(v)) }).Holder
	require.ElementsMatch(t, []event.Replacement{
		{Pod: "ofed-old-n1", Namespace: "gpu", DaemonSet: "ofed"}, {Pod: "driver-old-n1", Namespace: "gpu", DaemonSet: "driver"},
	}, holder.Replacing)
	expect := func(phase event.NodePhase, code event.Code) {
		t.Helper()
		c.Continue(func(v *node.View, d *node.Desired) {
			require.False(t, m.Plan(v).HasWork())
			gotPhase, why := m.Verify(v, d)
			require.Equal(t, code, why.Code)
			require.Equal(t, phase, gotPhase)
		})
	}
	for _, name := range []string{"ofed", "driver"} {
		old := c.Pods.Get("gpu", name+"-old-n1")
		require.Equal(t, []string{old.Name}, deleted(m.Plan(c.View())))
		old.Terminating = true
		expect(event.Upgrading, event.PodTerminating)
		c.Delete(old)
		expect(event.Upgrading, event.AwaitingPod)
		pod := c.AddDaemonPod(c.DaemonSets.Get("gpu", name), "new")
		pod.Ready = false
		expect(event.Verifying, event.PodNotReady)
		pod.Ready = true
	}
	expect("", "")
}

func TestADeletedPodMustHaveASuccessor(t *testing.T) {
	for name, tc := range map[string]struct {
		then func(*cluster, *event.DaemonSet)
		want event.Code
	}{
		"the DaemonSet is deleted":     {func(c *cluster, ds *event.DaemonSet) { c.Delete(ds) }, event.NoSuccessor},
		"a taint keeps the pod away":   {func(c *cluster, _ *event.DaemonSet) { c.Node.Taints = []event.Taint{{Key: "reserved"}} }, event.NoSuccessor},
		"it has left the rollout":      {func(c *cluster, _ *event.DaemonSet) { c.Spec.Groups[0].Names = nil }, event.AwaitingPod},
		"it has left, and made a pod":  {func(c *cluster, ds *event.DaemonSet) { c.Spec.Groups[0].Names = nil; c.AddDaemonPod(ds, "new") }, ""},
		"it wants no pod there at all": {func(_ *cluster, ds *event.DaemonSet) { ds.Placement.Terms = nil }, ""},
	} {
		c := plannertest.New(t)
		c.Claim(event.StateChanged).Replacing = []event.Replacement{{Pod: "gone", Namespace: "gpu", DaemonSet: "driver"}}
		tc.then(c, c.AddDaemonSet("driver"))
		m := resolve(c)
		c.Continue(func(v *node.View, d *node.Desired) {
			_, why := m.Verify(v, d)
			require.Equal(t, tc.want, why.Code, name)
		})
	}
}
