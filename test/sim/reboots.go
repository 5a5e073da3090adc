package sim

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

const kuredApp = "kured"

// chooseWhen gives some version rollouts when: RebootRequired, or newNodes: Skip.
func (s *scenario) chooseWhen(v *event.VersionSpec) {
	if s.onDemand = model.NewStream(s.result.Seed, "reboots").Chance(0.25); s.onDemand {
		v.OnDemand, v.Version, v.Verify = true, "", event.ByReboot
	} else if v.Verify != event.ByKubelet {
		s.skipsNewNodes = model.NewStream(s.result.Seed, "new nodes").Chance(0.3)
		v.SkipNewNodes = s.skipsNewNodes
	}
}

// askForReboots has most nodes ask soon, as after an update of their packages, and some again later.
func (s *scenario) askForReboots() {
	for _, n := range s.Cluster.Nodes {
		for _, latest := range []time.Duration{20 * time.Second, 4 * time.Minute} {
			if s.random.Chance(0.6) {
				s.later(0, latest, func() { askForReboot(s, n) })
			}
		}
	}
}

var askForReboot = edit(func(n *model.Node) {
	if n.Up() {
		n.Reboot = event.RebootRequired
	}
})

var rebootActions = []action{
	{"node asks for a reboot", askForReboot, true},
	{"node asks again after its boot", func(_ *scenario, n *model.Node) { n.AfterBoot = event.RebootRequired }, true},
	{"sentinel file outlasts the boot", func(_ *scenario, n *model.Node) { n.AfterBoot = event.RebootStale }, true},
	{"sentinel file removed", edit(func(n *model.Node) { n.Reboot = "" }), true},
	{"kured takes its lock", func(s *scenario, n *model.Node) {
		kured := s.Cluster.AddDaemonSet(kuredApp, kuredApp+s.nextSerial(), kuredApp, model.Template{Image: kuredApp, Chart: "c1", Pool: "empty"}, true)
		s.Cluster.SetKuredLock(kured, n.Name)
		s.later(time.Second, 2*time.Minute, s.releaseKuredLocks)
	}, true},
}

var newNodeActions = []action{
	{"autoscaler adds a node", func(s *scenario, _ *model.Node) { s.addNode("n"+s.nextSerial(), false) }, true},
}

func (s *scenario) releaseKuredLocks() {
	for _, ds := range s.Cluster.DaemonSets {
		if ds.KuredLock != "" {
			s.Cluster.SetKuredLock(ds, "")
		}
	}
}
