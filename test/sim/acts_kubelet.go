package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/test/sim/model"
)

// kubeletActs are what befalls a node's kubelet and the pods that it runs.
var kubeletActs = []act{
	{name: "node rebooted", do: (*story).reboot},
	{name: "node full", do: forAWhile(func(n *model.Node, on bool) { n.Full = on })},
	{name: "registry away", do: forAWhile(func(n *model.Node, on bool) { n.NoRegistry = on })},
	{name: "unmount hangs", do: forAWhile(func(n *model.Node, on bool) { n.UnmountHangs = on })},
	{name: "pod stuck in its terminal phase", do: onPod(func(p *model.Pod) bool { return !p.Mirror }, func(_ *story, p *model.Pod) { p.StuckUnmounting = true })},
	{name: "probe missed", do: onPod(isDaemon, func(s *story, p *model.Pod) {
		s.Cluster.EditPod(p, func() { p.FailsProbe = true })
		s.later(2*time.Second, 20*time.Second, func() { s.Cluster.EditPod(p, func() { p.FailsProbe = false }) })
	})},
	{name: "unready pod under a budget", do: onPod(func(p *model.Pod) bool { return p.App == "web" || p.App == "db" }, func(s *story, p *model.Pod) {
		s.Cluster.EditPod(p, func() { p.FailsProbe = true })
		if !slices.ContainsFunc(s.Cluster.Budgets, func(b *model.Budget) bool { return b.Workload == p.Workload }) {
			s.Cluster.AddBudget(p.Workload, 0).AlwaysAllow = s.dice.Chance(0.7)
		}
	})},
	{name: "pod evicted by its kubelet", do: onPod(func(p *model.Pod) bool { return (isDaemon(p) || isWorkload(p)) && p.Running() }, func(s *story, p *model.Pod) {
		s.Cluster.Fail(p, "Evicted")
	})},
	{"API server upgraded", func(s *story, _ *model.Node) { s.Cluster.UpgradeServer("v1.34.0", s.dice.Chance(0.3)) }, true},
}

func (s *story) reboot(n *model.Node) {
	if n.Up() {
		s.Cluster.Reboot(n, s.dice.Between(2*time.Second, 3*time.Minute))
	}
}

// age gives the DaemonSets' pods the restarts of a long life.
func (s *story) age() {
	s.reach("old restarts")
	for _, p := range model.Where(s.Cluster.Pods, isDaemon) {
		s.Cluster.EditPod(p, func() { p.Restarts += s.dice.IntN(9) })
	}
}
