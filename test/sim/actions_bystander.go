package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/test/sim/model"
)

// bystanderApp is the app of a DaemonSet that no rollout selects. A version step still has to leave its pods healthy.
const bystanderApp = "logs"

// bystanderActions change what the planner may skip most nodes for. The check Incremental finds a node that it should not have skipped.
var bystanderActions = []action{
	{"unselected DaemonSet changes", (*scenario).changeBystander, true},
	{"DaemonSet relabelled", onDaemonSet(func(s *scenario, ds *model.DaemonSet) { s.Cluster.SetUnrelatedLabel(ds, s.nextSerial()) }), true},
}

// changeBystander adds a DaemonSet, in the driver's namespace or in another, and then changes it a few times.
func (s *scenario) changeBystander(*model.Node) {
	c, app := s.Cluster, bystanderApp+s.nextSerial()
	ds := c.AddDaemonSet(model.Pick(s.random, driverNamespace, "tenant"), app, app, firstTemplate, s.random.Chance(0.5))
	for range 4 {
		s.later(0, time.Minute, func() {
			switch t := ds.Spec; {
			case !slices.Contains(c.DaemonSets, ds):
			case s.random.Chance(0.5):
				s.setImage(ds, "v"+s.nextSerial())
			case s.random.Chance(0.7):
				t.Pool = model.Pick(s.random, "", pools[0], pools[1])
				s.setTemplate(ds, t)
			default:
				s.cover("unselected DaemonSet deleted")
				for _, p := range model.Where(c.Pods, func(p *model.Pod) bool { return p.DaemonSet == ds.UID }) {
					c.Terminate(p)
				}
				c.OrphanDaemonSet(ds)
			}
		})
	}
}
