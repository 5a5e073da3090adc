package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// action is something that a person or another controller does, or that goes wrong by itself. An action that is not about a
// node ignores the one that it is given.
type action struct {
	name Feature
	do   func(*scenario, *model.Node)
	// harmless is set if no node may fail because of the action.
	harmless bool
}

var foreignDrain = action{name: "foreign drain", do: (*scenario).drainByHand}

// nodeDown cuts a node off from the API server. Its pods run on.
var nodeDown = action{name: "node down", do: temporarily(func(n *model.Node, on bool) { n.Ready = !on && n.Up() })}

var actions = slices.Concat(rollbookActions, nodeActions, podActions, kubeletActions, daemonSetActions, bystanderActions, selectorActions, rolloutActions)

// rollbookActions happen to rollbook itself.
var rollbookActions = []action{
	{"kill", func(s *scenario, _ *model.Node) { s.crash() }, true},
	{"long downtime", func(s *scenario, _ *model.Node) { s.crashFor(s.random.Between(time.Minute, 3*time.Hour)) }, true},
	{"backup", func(s *scenario, _ *model.Node) { s.BackUp() }, true},
	{"short outage", func(s *scenario, _ *model.Node) { s.Outage(s.random.Between(time.Second, 30*time.Second)) }, true},
	{"long outage", func(s *scenario, _ *model.Node) { s.Outage(s.random.Between(time.Minute, 3*time.Hour)) }, true},
	{"freeze", (*scenario).freeze, true},
	{name: "etcd backed up, and restored", do: (*scenario).backUpAndRestore},
	{"clock ahead", func(s *scenario, _ *model.Node) { s.JumpClock(s.random.Between(2*time.Second, 48*time.Hour)) }, true},
	{"clock back", func(s *scenario, _ *model.Node) { s.JumpClock(-s.random.Between(2*time.Second, 48*time.Hour)) }, true},
}

// edit returns an action that changes a node.
func edit(change func(*model.Node)) func(*scenario, *model.Node) {
	return func(s *scenario, n *model.Node) { s.Cluster.EditNode(n, func() { change(n) }) }
}

// temporarily returns an action that changes a node, and changes it back later unless the faults have stopped by then.
func temporarily(set func(*model.Node, bool)) func(*scenario, *model.Node) {
	return func(s *scenario, n *model.Node) {
		s.Cluster.EditNode(n, func() { set(n, true) })
		s.later(100*ms, 3*time.Minute, func() { s.Cluster.EditNode(n, func() { set(n, false) }) })
	}
}

var nodeActions = []action{
	foreignDrain,
	{"heartbeat", edit(func(*model.Node) {}), true},
	{name: "cordon", do: temporarily(func(n *model.Node, on bool) { n.Marks.Cordoned = on })},
	{name: "uncordon", do: edit(func(n *model.Node) { n.Marks.Cordoned = false })},
	{name: "uncordon again and again", do: func(s *scenario, n *model.Node) {
		for range 4 {
			s.later(0, 6*time.Second, func() { s.Cluster.EditNode(n, func() { n.Marks.Cordoned = false }) })
		}
	}},
	{name: "keep-cordoned", do: temporarily(func(n *model.Node, on bool) { n.Marks.KeepCordoned = on })},
	{name: "skip", do: temporarily(func(n *model.Node, on bool) { n.Marks.Skip = on })},
	{"upgrade-requested", func(s *scenario, n *model.Node) {
		s.Cluster.EditNode(n, func() { n.Marks.Requested = model.Pick(s.random, event.RequestAll, driverApp) })
	}, true},
	nodeDown,
	{name: "node sick", do: temporarily(func(n *model.Node, on bool) { n.CrashesNewPods = on })},
	{name: "driver has always crashed", do: (*scenario).breakDriver},
	{name: "node leaving", do: temporarily(func(n *model.Node, on bool) { n.Leaving = on })},
	{name: "node tainted", do: temporarily(func(n *model.Node, on bool) { n.SetTaint(model.Dedicated, on) })},
	{name: "node relabelled", do: func(s *scenario, n *model.Node) {
		s.Cluster.EditNode(n, func() { n.SetPool(model.Pick(s.random, pools...)) })
	}},
	{name: "node deleted", do: func(s *scenario, n *model.Node) {
		if len(s.Cluster.Nodes) > 2 {
			s.Cluster.DeleteNode(n)
		}
	}},
	{name: "node recreated", do: func(s *scenario, n *model.Node) {
		s.Cluster.DeleteNode(n)
		s.finishEdit(s.random.Between(0, 20*time.Second), func() { s.addNode(n.Name, n.ControlPlane) })
	}},
	{"node joins", func(s *scenario, _ *model.Node) { s.addNode("n"+s.nextSerial(), false) }, true},
}

// breakDriver makes every driver crash on the node until the faults stop. A new image comes soon after.
func (s *scenario) breakDriver(n *model.Node) {
	s.Cluster.EditNode(n, func() { n.CrashesNewPods = true })
	for _, p := range model.Where(s.Cluster.PodsOn(n.Name), func(p *model.Pod) bool { return p.App == driverApp }) {
		s.Cluster.EditPod(p, func() { p.Broken = true })
	}
	for _, ds := range model.Where(s.Cluster.DaemonSets, func(ds *model.DaemonSet) bool { return ds.App == driverApp }) {
		s.later(time.Second, 10*time.Second, func() { s.setImage(ds, "v"+s.nextSerial()) })
	}
}

// drainByHand is kubectl drain, some maintenance, and kubectl uncordon, which may come at any point.
func (s *scenario) drainByHand(n *model.Node) {
	s.Cluster.EditNode(n, func() { n.Marks.Cordoned = true })
	s.later(100*ms, 2*time.Second, func() { s.deleteWorkloadPods(n) })
	s.later(time.Second, 90*time.Second, func() { s.Cluster.EditNode(n, func() { n.Marks.Cordoned = false }) })
}

func (s *scenario) deleteWorkloadPods(n *model.Node) {
	for _, p := range s.Cluster.PodsOn(n.Name) {
		if p.Workload != nil {
			s.Cluster.Terminate(p)
		}
	}
}

// onPod returns an action on one of the node's pods that match the filter, if there is any.
func onPod(filter func(*model.Pod) bool, do func(*scenario, *model.Pod)) func(*scenario, *model.Node) {
	return func(s *scenario, n *model.Node) {
		if p := model.Pick(s.random, model.Where(s.Cluster.PodsOn(n.Name), filter)...); p != nil {
			do(s, p)
		}
	}
}

func isDaemon(p *model.Pod) bool   { return p.DaemonSet != "" }
func isWorkload(p *model.Pod) bool { return p.Workload != nil }

var podActions = []action{
	{name: "pod deleted out of turn", do: onPod(isDaemon, func(s *scenario, p *model.Pod) { s.Cluster.Terminate(p) })},
	{name: "pod fails", do: onPod(func(*model.Pod) bool { return true }, func(s *scenario, p *model.Pod) {
		s.Cluster.EditPod(p, func() { p.Broken = true })
		s.later(time.Second, 2*time.Minute, func() { s.Cluster.EditPod(p, func() { p.Broken = false }) })
	})},
	{name: "pod stuck", do: onPod(func(p *model.Pod) bool { return !p.Mirror }, func(_ *scenario, p *model.Pod) { p.Stuck = true })},
	{name: "pod detached", do: onPod(func(p *model.Pod) bool { return isDaemon(p) && p.App == driverApp }, func(s *scenario, p *model.Pod) { s.Cluster.Detach(p) })},
	{"workload restarted", onPod(isWorkload, func(s *scenario, p *model.Pod) { s.Cluster.RemovePod(p) }), true},
	{"job finishes", onPod(func(p *model.Pod) bool { return p.App == "batch" }, func(s *scenario, p *model.Pod) { s.Cluster.Finish(p) }), true},
	{"burst of pods", func(s *scenario, _ *model.Node) {
		s.Cluster.AddWorkload(model.Workload{App: "burst", Controller: model.Job, Replicas: 3, Resource: gpuResource})
	}, true},
	{name: "awkward pod", do: (*scenario).addAwkwardPod},
	{name: "budget added", do: onPod(func(p *model.Pod) bool { return p.App == "web" || p.App == "db" }, func(s *scenario, p *model.Pod) {
		s.Cluster.AddPDB(p.Workload, s.random.IntN(2)).AlwaysAllow = s.random.Chance(0.3)
	})},
	{name: "budget edited", do: func(s *scenario, _ *model.Node) {
		if b := model.Pick(s.random, s.Cluster.PDBs...); b != nil {
			b.MaxUnavailable, b.AlwaysAllow = s.random.IntN(3), s.random.Chance(0.3)
			s.Cluster.Resync()
		}
	}},
}

// addAwkwardPod adds a pod that a drain may not evict, or that comes back.
func (s *scenario) addAwkwardPod(n *model.Node) {
	s.Cluster.AddWorkload(model.Pick(s.random,
		model.Workload{App: "bare", Controller: model.Bare, Replicas: 1},
		model.Workload{App: "cache", Controller: model.ReplicaSet, Replicas: 1, EmptyDir: true},
		model.Workload{App: "pinned", Controller: model.ReplicaSet, Replicas: 1, Node: n.Name}))
}
