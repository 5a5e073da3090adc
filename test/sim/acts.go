package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// act is something that a person, another controller or bad luck does. One that is not about a node ignores it.
type act struct {
	name Feature
	do   func(*story, *model.Node)
	// harmless is set if it is no excuse for any node to fail.
	harmless bool
}

var foreignDrain = act{name: "foreign drain", do: (*story).drainByHand}

// nodeDown cuts a node off from the API server. Its pods run on.
var nodeDown = act{name: "node down", do: forAWhile(func(n *model.Node, on bool) { n.Ready = !on && n.Up() })}

var acts = slices.Concat(mishaps, nodeActs, podActs, kubeletActs, daemonSetActs, rolloutActs)

// mishaps befall rollbook itself.
var mishaps = []act{
	{"kill", func(s *story, _ *model.Node) { s.crash() }, true},
	{"long downtime", func(s *story, _ *model.Node) { s.crashFor(s.dice.Between(time.Minute, 3*time.Hour)) }, true},
	{"backup", func(s *story, _ *model.Node) { s.BackUp() }, true},
	{"short outage", func(s *story, _ *model.Node) { s.Outage(s.dice.Between(time.Second, 30*time.Second)) }, true},
	{"long outage", func(s *story, _ *model.Node) { s.Outage(s.dice.Between(time.Minute, 3*time.Hour)) }, true},
	{"clock ahead", func(s *story, _ *model.Node) { s.JumpClock(s.dice.Between(2*time.Second, 48*time.Hour)) }, true},
	{"clock back", func(s *story, _ *model.Node) { s.JumpClock(-s.dice.Between(2*time.Second, 48*time.Hour)) }, true},
}

// edit is an act that changes a node.
func edit(change func(*model.Node)) func(*story, *model.Node) {
	return func(s *story, n *model.Node) { s.Cluster.EditNode(n, func() { change(n) }) }
}

// forAWhile is an act that changes a node and, most often, changes it back.
func forAWhile(set func(*model.Node, bool)) func(*story, *model.Node) {
	return func(s *story, n *model.Node) {
		s.Cluster.EditNode(n, func() { set(n, true) })
		s.later(100*ms, 3*time.Minute, func() { s.Cluster.EditNode(n, func() { set(n, false) }) })
	}
}

var nodeActs = []act{
	foreignDrain,
	{"heartbeat", edit(func(*model.Node) {}), true},
	{name: "cordon", do: forAWhile(func(n *model.Node, on bool) { n.Marks.Cordoned = on })},
	{name: "uncordon", do: edit(func(n *model.Node) { n.Marks.Cordoned = false })},
	{name: "uncordon again and again", do: func(s *story, n *model.Node) {
		for range 4 {
			s.later(0, 6*time.Second, func() { s.Cluster.EditNode(n, func() { n.Marks.Cordoned = false }) })
		}
	}},
	{name: "keep-cordoned", do: forAWhile(func(n *model.Node, on bool) { n.Marks.KeepCordoned = on })},
	{name: "skip", do: forAWhile(func(n *model.Node, on bool) { n.Marks.Skip = on })},
	{"upgrade-requested", func(s *story, n *model.Node) {
		s.Cluster.EditNode(n, func() { n.Marks.Requested = model.Pick(s.dice, event.RequestAll, driverApp) })
	}, true},
	nodeDown,
	{name: "node sick", do: forAWhile(func(n *model.Node, on bool) { n.Sick = on })},
	{name: "node leaving", do: forAWhile(func(n *model.Node, on bool) { n.Leaving = on })},
	{name: "node tainted", do: forAWhile(func(n *model.Node, on bool) { n.SetTaint(model.Dedicated, on) })},
	{name: "node relabelled", do: func(s *story, n *model.Node) {
		s.Cluster.EditNode(n, func() { n.SetPool(model.Pick(s.dice, pools...)) })
	}},
	{name: "node deleted", do: func(s *story, n *model.Node) {
		if len(s.Cluster.Nodes) > 2 {
			s.Cluster.DeleteNode(n)
		}
	}},
	{name: "node recreated", do: func(s *story, n *model.Node) {
		s.Cluster.DeleteNode(n)
		s.clock.After(s.dice.Between(0, 20*time.Second), func() { s.addNode(n.Name, n.ControlPlane) })
	}},
	{"node joins", func(s *story, _ *model.Node) { s.addNode("n"+s.next(), false) }, true},
}

// drainByHand is kubectl drain, some maintenance, and kubectl uncordon, which may come at any point.
func (s *story) drainByHand(n *model.Node) {
	s.Cluster.EditNode(n, func() { n.Marks.Cordoned = true })
	s.later(100*ms, 2*time.Second, func() { s.evacuate(n) })
	s.later(time.Second, 90*time.Second, func() { s.Cluster.EditNode(n, func() { n.Marks.Cordoned = false }) })
}

func (s *story) evacuate(n *model.Node) {
	for _, p := range s.Cluster.PodsOn(n.Name) {
		if p.Workload != nil {
			s.Cluster.Terminate(p)
		}
	}
}

// onPod is an act on one of the node's pods of a sort, if it has one.
func onPod(sort func(*model.Pod) bool, do func(*story, *model.Pod)) func(*story, *model.Node) {
	return func(s *story, n *model.Node) {
		if p := model.Pick(s.dice, model.Where(s.Cluster.PodsOn(n.Name), sort)...); p != nil {
			do(s, p)
		}
	}
}

func isDaemon(p *model.Pod) bool   { return p.DaemonSet != "" }
func isWorkload(p *model.Pod) bool { return p.Workload != nil }

var podActs = []act{
	{name: "pod deleted out of turn", do: onPod(isDaemon, func(s *story, p *model.Pod) { s.Cluster.Terminate(p) })},
	{name: "pod fails", do: onPod(func(*model.Pod) bool { return true }, func(s *story, p *model.Pod) {
		s.Cluster.EditPod(p, func() { p.Broken = true })
		s.later(time.Second, 2*time.Minute, func() { s.Cluster.EditPod(p, func() { p.Broken = false }) })
	})},
	{name: "pod stuck", do: onPod(func(p *model.Pod) bool { return !p.Mirror }, func(_ *story, p *model.Pod) { p.Stuck = true })},
	{name: "pod detached", do: onPod(func(p *model.Pod) bool { return isDaemon(p) && p.App == driverApp }, func(s *story, p *model.Pod) { s.Cluster.Detach(p) })},
	{"workload restarted", onPod(isWorkload, func(s *story, p *model.Pod) { s.Cluster.RemovePod(p) }), true},
	{"job finishes", onPod(func(p *model.Pod) bool { return p.App == "batch" }, func(s *story, p *model.Pod) { s.Cluster.Finish(p) }), true},
	{"burst of pods", func(s *story, _ *model.Node) {
		s.Cluster.AddWorkload(model.Workload{App: "burst", Controller: model.Job, Replicas: 3, Resource: gpuResource})
	}, true},
	{name: "awkward pod", do: func(s *story, n *model.Node) {
		s.Cluster.AddWorkload(model.Pick(s.dice,
			model.Workload{App: "bare", Controller: model.Bare, Replicas: 1},
			model.Workload{App: "cache", Controller: model.ReplicaSet, Replicas: 1, EmptyDir: true},
			model.Workload{App: "pinned", Controller: model.ReplicaSet, Replicas: 1, Node: n.Name}))
	}},
	{name: "budget added", do: onPod(func(p *model.Pod) bool { return p.App == "web" || p.App == "db" }, func(s *story, p *model.Pod) {
		s.Cluster.AddBudget(p.Workload, s.dice.IntN(2)).AlwaysAllow = s.dice.Chance(0.3)
	})},
	{name: "budget edited", do: func(s *story, _ *model.Node) {
		if b := model.Pick(s.dice, s.Cluster.Budgets...); b != nil {
			b.MaxUnavailable, b.AlwaysAllow = s.dice.IntN(3), s.dice.Chance(0.3)
			s.Cluster.Stir()
		}
	}},
}
