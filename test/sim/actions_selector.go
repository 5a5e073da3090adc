package sim

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// guestApp is that of the pods of a DaemonSet which joins the driver's rollout for a while.
const guestApp = "guest"

var selectorActions = []action{
	{name: "DaemonSet comes and goes", do: func(s *scenario, _ *model.Node) { s.addGuest() }},
	{name: "DaemonSet made again", do: onDaemonSet((*scenario).makeAgain)},
	{name: "abort, and the DaemonSets change", do: func(s *scenario, _ *model.Node) {
		r := s.Cluster.Rollout(driverApp)
		if r == nil {
			return
		}
		// The abort names the target as it is now, and may land before or after the change.
		target := s.Target(r)
		s.later(0, time.Second, func() { s.RequestControl(r, event.Abort, target, "") })
		s.later(0, 3*time.Second, func() {
			if s.random.Chance(0.7) {
				s.addGuest()
			} else {
				onDaemonSet((*scenario).makeAgain)(s, nil)
			}
		})
		s.later(30*time.Second, 2*time.Minute, func() { s.Resume(r) })
	}},
}

// addGuest adds a DaemonSet that the driver's rollout selects, with pods or for a pool that has no nodes. It is later deleted, and may be relabelled before that.
func (s *scenario) addGuest() {
	t := model.Template{Image: "guest", Chart: "c1", Pool: model.Pick(s.random, "", pools[0], "empty")}
	guest := s.Cluster.AddDaemonSet(driverNamespace, guestApp+"-"+s.nextSerial(), guestApp, t, s.specs[0].spec.Mode != event.Observe)
	s.Cluster.Relabel(guest, driverApp)
	s.finishEdit(s.random.Between(time.Second, 20*time.Second), func() {
		if s.random.Chance(0.3) {
			s.Cluster.Relabel(guest, guestApp)
			s.finishEdit(s.random.Between(time.Second, 15*time.Second), func() { s.Cluster.DeleteDaemonSet(guest) })
		} else {
			s.Cluster.DeleteDaemonSet(guest)
		}
	})
}

// makeAgain deletes a DaemonSet without its pods, and creates the same one again, as for an edit to an immutable field.
func (s *scenario) makeAgain(old *model.DaemonSet) {
	if old.App != driverApp || s.driverPerPool || s.gainedDefault {
		return
	}
	s.madeAgain = true
	s.Cluster.OrphanDaemonSet(old)
	s.finishEdit(s.random.Between(0, 10*time.Second), func() {
		s.Cluster.Adopt(s.Cluster.AddDaemonSet(old.Namespace, old.Name, old.App, old.Spec, old.OnDelete))
	})
}
