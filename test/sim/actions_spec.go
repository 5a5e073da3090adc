package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// onDaemonSet returns an action on one of the DaemonSets that are rolled out.
func onDaemonSet(do func(*scenario, *model.DaemonSet)) func(*scenario, *model.Node) {
	return func(s *scenario, _ *model.Node) {
		sets := model.Where(s.Cluster.DaemonSets, func(ds *model.DaemonSet) bool { return ds.App != checksApp && ds.App != kuredApp })
		if ds := model.Pick(s.random, sets...); ds != nil {
			do(s, ds)
		}
	}
}

var daemonSetActions = []action{
	{"new template", onDaemonSet(func(s *scenario, ds *model.DaemonSet) { s.setImage(ds, "v"+s.nextSerial()) }), true},
	{name: "bad template", do: onDaemonSet(func(s *scenario, ds *model.DaemonSet) {
		s.setImage(ds, model.Pick(s.random, model.Crashing, model.Crashing, model.Unpullable, model.InvalidImage))
	})},
	{"revert", onDaemonSet(func(s *scenario, ds *model.DaemonSet) {
		if past := model.Where(s.pastTemplates, func(r pastTemplate) bool { return r.set == ds }); len(past) > 0 {
			s.setTemplate(ds, model.Pick(s.random, past...).template)
		}
	}), true},
	{"chart bump", onDaemonSet(func(s *scenario, ds *model.DaemonSet) {
		t := ds.Spec
		t.Chart = "c" + s.nextSerial()
		s.setTemplate(ds, t)
	}), true},
	{"edit outside the template", onDaemonSet(func(s *scenario, ds *model.DaemonSet) { s.Cluster.SetTemplate(ds, ds.Spec) }), true},
	{name: "placement changed", do: onDaemonSet(func(s *scenario, ds *model.DaemonSet) {
		t := ds.Spec
		if t.Tolerant = s.random.Chance(0.5); !s.driverPerPool {
			t.Pool = model.Pick(s.random, "", pools[0])
		}
		s.setTemplate(ds, t)
	})},
	{name: "pods refused", do: onDaemonSet(func(s *scenario, ds *model.DaemonSet) {
		ds.Refused = true
		s.later(time.Second, 2*time.Minute, func() {
			ds.Refused = false
			s.Cluster.Resync()
		})
	})},
	{name: "migration", do: onDaemonSet((*scenario).migrate)},
}

func (s *scenario) setImage(ds *model.DaemonSet, image string) {
	t := ds.Spec
	t.Image = image
	s.setTemplate(ds, t)
}

func (s *scenario) setTemplate(ds *model.DaemonSet, t model.Template) {
	s.pastTemplates = append(s.pastTemplates, pastTemplate{ds, ds.Spec})
	s.Cluster.SetTemplate(ds, t)
}

// migrate deletes a DaemonSet and orphans its pods. A new DaemonSet comes later. It either adopts the pods, or its own pods
// cannot be scheduled beside them.
func (s *scenario) migrate(old *model.DaemonSet) {
	if old.Deleting || old.App == networkApp || s.healthy {
		s.setImage(old, "v"+s.nextSerial())
		return
	}
	s.cover("orphans")
	s.Cluster.OrphanDaemonSet(old)
	s.finishEdit(s.random.Between(0, 20*time.Second), func() {
		t := old.Spec
		t.Image = "v" + s.nextSerial()
		successor := s.Cluster.AddDaemonSet(old.Namespace, old.App+"-"+s.nextSerial(), old.App, t, old.OnDelete)
		if s.random.Chance(0.25) && !s.driverPerPool {
			s.cover("orphans adopted")
			s.Cluster.Adopt(successor)
		}
	})
}

// onRollout returns an action on one of the rollouts.
func onRollout(do func(*scenario, *model.Rollout)) func(*scenario, *model.Node) {
	return func(s *scenario, _ *model.Node) {
		if r := model.Pick(s.random, s.Cluster.Rollouts...); r != nil {
			do(s, r)
		}
	}
}

// conflictingName is a rollout that selects the same DaemonSets as another.
const conflictingName = "rival"

var rolloutActions = []action{
	{"pause", onRollout(func(s *scenario, r *model.Rollout) {
		s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Paused = true })
		s.later(100*ms, time.Minute, func() { s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Paused = false }) })
	}), true},
	{"limits edited", onRollout(func(s *scenario, r *model.Rollout) { s.Cluster.EditRollout(r, s.chooseLimits) }), true},
	{name: "mode changed", do: onRollout(func(s *scenario, r *model.Rollout) {
		if r.Spec.Mode != event.Observe {
			s.Cluster.EditRollout(r, func(spec *event.Spec) {
				spec.Mode = model.Pick(s.random, event.Drain, event.Replace, event.WhenDrained)
			})
		}
	})},
	{name: "rollout deleted", do: onRollout(func(s *scenario, r *model.Rollout) { s.deleteRollout(r, false) })},
	{name: "finalizer removed by hand", do: onRollout(func(s *scenario, r *model.Rollout) { s.deleteRollout(r, true) })},
	{name: "rival rollout", do: onRollout(func(s *scenario, r *model.Rollout) {
		if s.Cluster.Rollout(conflictingName) == nil {
			s.Cluster.AddRollout(conflictingName, r.Spec)
		}
	})},
}

func (s *scenario) deleteRollout(r *model.Rollout, force bool) {
	s.Cluster.DeleteRollout(r, force)
	for range 2 {
		s.later(0, time.Minute, func() {
			at := slices.IndexFunc(s.specs, func(d namedSpec) bool { return d.name == r.Name })
			if at >= 0 && s.Cluster.Rollout(r.Name) == nil {
				s.cover("rollout recreated")
				s.Cluster.AddRollout(r.Name, s.specs[at].spec)
			}
		})
	}
}
