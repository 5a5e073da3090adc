package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// unfold starts the rollouts, and lets faults and other people at them.
func (s *story) unfold() {
	d := s.dice
	s.Rest()
	if d.Chance(0.3) {
		s.age()
	}
	s.Cluster.Sluggish = d.Chance(0.3)
	if !s.healthy {
		s.Cluster.Steps.Trouble = model.Pick(d, 0, 0.15, 0.5)
	}
	s.drawFaults()
	s.Start()
	for _, r := range s.specs {
		s.later(0, 5*time.Second, func() { s.Cluster.AddRollout(r.name, r.spec) })
		if r.spec.Mode == event.WhenDrained && !s.healthy {
			for range 3 {
				s.later(0, time.Minute, func() { s.perform(foreignDrain, model.Pick(d, s.Cluster.Nodes...)) })
			}
		}
	}
	for i, ds := range s.Cluster.DaemonSets {
		switch {
		case ds.App == checksApp || s.specs[0].name == versionName:
		case i == 0 && d.Chance(0.15):
			s.later(0, 10*time.Second, func() { s.migrate(ds) })
		case i == 0 || d.Chance(0.7):
			s.later(0, 10*time.Second, func() { s.setImage(ds, "v"+s.next()) })
		}
	}

	// A seed that repeats a few acts gets further into their corners than one that tries each once.
	share := model.Pick(d, 0.1, 0.25, 1)
	cast := model.Where(acts, func(a act) bool { return (a.harmless || !s.healthy) && (d.Chance(share) || s.healthy) })
	// These are few among many, so each is cast several times.
	times := 1 + len(cast)/6
	feature := func(special []act) {
		cast = append(cast, slices.Repeat(model.Where(special, func(a act) bool { return (a.harmless || !s.healthy) && d.Chance(0.5) }), times)...)
	}
	if s.versioned {
		feature(versionActs)
	}
	if s.paced {
		feature(paceActs)
		s.attend()
	}
	length := d.Between(40*time.Second, 4*time.Minute)
	if len(cast) > 0 {
		for range d.IntN(12) {
			s.later(0, length, func() { s.perform(model.Pick(d, cast...), s.target()) })
		}
		// The narrowest races are with rollbook's own writes.
		odds, left := model.Pick(d, 0, 0.05, 0.2), 8
		s.onWrite = func(c *event.Command) {
			if left > 0 && d.Chance(odds) {
				left--
				s.later(0, model.Pick(d, 20*ms, 2*time.Second), func() { s.perform(model.Pick(d, cast...), s.Cluster.Node(c.Node.Name)) })
			}
		}
	}
	s.Wait(length)
}

// later has something happen after a while, unless faults have stopped by then.
func (s *story) later(soonest, latest time.Duration, do func()) {
	s.clock.After(s.dice.Between(soonest, latest), func() {
		if !s.over {
			do()
		}
	})
}

// target picks a node, and more often one that rollbook holds.
func (s *story) target() *model.Node {
	if held := model.Where(s.Cluster.Nodes, func(n *model.Node) bool { return n.Marks.Claim != nil }); len(held) > 0 && s.dice.Chance(0.6) {
		return model.Pick(s.dice, held...)
	}
	return model.Pick(s.dice, s.Cluster.Nodes...)
}

func (s *story) perform(a act, n *model.Node) {
	if n != nil {
		s.tracef("act", "%s (%s)", a.name, n.Name)
		s.reach(a.name)
		a.do(s, n)
	}
}
