package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/test/sim/model"
)

var registryAway = action{name: "registry away", do: temporarily(func(n *model.Node, on bool) { n.NoRegistry = on })}

// kubeletActions happen to a node's kubelet and to the pods that it runs.
var kubeletActions = []action{
	{name: "node rebooted", do: (*scenario).reboot},
	{name: "node full", do: temporarily(func(n *model.Node, on bool) { n.Full = on })},
	registryAway,
	{name: "unmount hangs", do: temporarily(func(n *model.Node, on bool) { n.UnmountHangs = on })},
	{name: "pod stuck in its terminal phase", do: onPod(func(p *model.Pod) bool { return !p.Mirror }, func(_ *scenario, p *model.Pod) { p.StuckUnmounting = true })},
	{name: "probe missed", do: onPod(isDaemon, func(s *scenario, p *model.Pod) {
		s.Cluster.EditPod(p, func() { p.FailsProbe = true })
		s.later(2*time.Second, 20*time.Second, func() { s.Cluster.EditPod(p, func() { p.FailsProbe = false }) })
	})},
	{name: "unready pod under a budget", do: onPod(func(p *model.Pod) bool { return p.App == "web" || p.App == "db" }, func(s *scenario, p *model.Pod) {
		s.Cluster.EditPod(p, func() { p.FailsProbe = true })
		if !slices.ContainsFunc(s.Cluster.PDBs, func(b *model.PDB) bool { return b.Workload == p.Workload }) {
			s.Cluster.AddPDB(p.Workload, 0).AlwaysAllow = s.random.Chance(0.7)
		}
	})},
	{name: "pod evicted by its kubelet", do: onPod(func(p *model.Pod) bool { return (isDaemon(p) || isWorkload(p)) && p.Running() }, func(s *scenario, p *model.Pod) {
		s.Cluster.Fail(p, "Evicted")
	})},
	{"API server upgraded", func(s *scenario, _ *model.Node) {
		withDefault := s.random.Chance(0.3) && !s.madeAgain
		s.gainedDefault = s.gainedDefault || withDefault
		s.Cluster.UpgradeServer("v1.34.0", withDefault)
	}, true},
}

func (s *scenario) reboot(n *model.Node) {
	if n.Up() {
		s.Cluster.Reboot(n, s.random.Between(2*time.Second, 3*time.Minute))
	}
}

// addOldRestarts gives the DaemonSets' pods restart counts from before the rollout.
func (s *scenario) addOldRestarts() {
	s.cover("old restarts")
	for _, p := range model.Where(s.Cluster.Pods, isDaemon) {
		s.Cluster.EditPod(p, func() { p.Restarts += s.random.IntN(9) })
	}
}
