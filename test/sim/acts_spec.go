package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// onDaemonSet is an act on one of the DaemonSets that are rolled out.
func onDaemonSet(do func(*story, *model.DaemonSet)) func(*story, *model.Node) {
	return func(s *story, _ *model.Node) {
		sets := model.Where(s.Cluster.DaemonSets, func(ds *model.DaemonSet) bool { return ds.App != checksApp })
		if ds := model.Pick(s.dice, sets...); ds != nil {
			do(s, ds)
		}
	}
}

var daemonSetActs = []act{
	{"new template", onDaemonSet(func(s *story, ds *model.DaemonSet) { s.setImage(ds, "v"+s.next()) }), true},
	{name: "bad template", do: onDaemonSet(func(s *story, ds *model.DaemonSet) {
		s.setImage(ds, model.Pick(s.dice, model.Crashing, model.Crashing, model.Unpullable, model.Misnamed))
	})},
	{"revert", onDaemonSet(func(s *story, ds *model.DaemonSet) {
		if past := model.Where(s.history, func(r release) bool { return r.set == ds }); len(past) > 0 {
			s.setTemplate(ds, model.Pick(s.dice, past...).template)
		}
	}), true},
	{"chart bump", onDaemonSet(func(s *story, ds *model.DaemonSet) {
		t := ds.Spec
		t.Chart = "c" + s.next()
		s.setTemplate(ds, t)
	}), true},
	{"edit outside the template", onDaemonSet(func(s *story, ds *model.DaemonSet) { s.Cluster.SetTemplate(ds, ds.Spec) }), true},
	{name: "placement changed", do: onDaemonSet(func(s *story, ds *model.DaemonSet) {
		t := ds.Spec
		if t.Tolerant = s.dice.Chance(0.5); !s.pooled {
			t.Pool = model.Pick(s.dice, "", pools[0])
		}
		s.setTemplate(ds, t)
	})},
	{name: "pods refused", do: onDaemonSet(func(s *story, ds *model.DaemonSet) {
		ds.Refused = true
		s.later(time.Second, 2*time.Minute, func() {
			ds.Refused = false
			s.Cluster.Stir()
		})
	})},
	{name: "migration", do: onDaemonSet((*story).migrate)},
}

func (s *story) setImage(ds *model.DaemonSet, image string) {
	t := ds.Spec
	t.Image = image
	s.setTemplate(ds, t)
}

func (s *story) setTemplate(ds *model.DaemonSet, t model.Template) {
	s.history = append(s.history, release{ds, ds.Spec})
	s.Cluster.SetTemplate(ds, t)
}

// migrate deletes a DaemonSet with orphan propagation. Its successor comes later, and adopts the pods or is repelled by them.
func (s *story) migrate(old *model.DaemonSet) {
	if old.Deleting || old.App == networkApp || s.healthy {
		s.setImage(old, "v"+s.next())
		return
	}
	s.reach("orphans")
	s.Cluster.OrphanDaemonSet(old)
	s.clock.After(s.dice.Between(0, 20*time.Second), func() {
		t := old.Spec
		t.Image = "v" + s.next()
		successor := s.Cluster.AddDaemonSet(old.Namespace, old.App+"-"+s.next(), old.App, t, old.OnDelete)
		if s.dice.Chance(0.25) && !s.pooled {
			s.reach("orphans adopted")
			s.Cluster.Adopt(successor)
		}
	})
}

// onRollout is an act on one of the rollouts.
func onRollout(do func(*story, *model.Rollout)) func(*story, *model.Node) {
	return func(s *story, _ *model.Node) {
		if r := model.Pick(s.dice, s.Cluster.Rollouts...); r != nil {
			do(s, r)
		}
	}
}

// rivalName is a rollout that wants the pods of another.
const rivalName = "rival"

var rolloutActs = []act{
	{"pause", onRollout(func(s *story, r *model.Rollout) {
		s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Paused = true })
		s.later(100*ms, time.Minute, func() { s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Paused = false }) })
	}), true},
	{"limits edited", onRollout(func(s *story, r *model.Rollout) { s.Cluster.EditRollout(r, s.drawLimits) }), true},
	{name: "mode changed", do: onRollout(func(s *story, r *model.Rollout) {
		if r.Spec.Mode != event.Observe {
			s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Mode = model.Pick(s.dice, event.Drain, event.Replace, event.WhenDrained) })
		}
	})},
	{name: "rollout deleted", do: onRollout(func(s *story, r *model.Rollout) { s.deleteRollout(r, false) })},
	{name: "finalizer removed by hand", do: onRollout(func(s *story, r *model.Rollout) { s.deleteRollout(r, true) })},
	{name: "rival rollout", do: onRollout(func(s *story, r *model.Rollout) {
		if s.Cluster.Rollout(rivalName) == nil {
			s.Cluster.AddRollout(rivalName, r.Spec)
		}
	})},
}

func (s *story) deleteRollout(r *model.Rollout, force bool) {
	s.Cluster.DeleteRollout(r, force)
	for range 2 {
		s.later(0, time.Minute, func() {
			at := slices.IndexFunc(s.specs, func(d draft) bool { return d.name == r.Name })
			if at >= 0 && s.Cluster.Rollout(r.Name) == nil {
				s.reach("rollout recreated")
				s.Cluster.AddRollout(r.Name, s.specs[at].spec)
			}
		})
	}
}
