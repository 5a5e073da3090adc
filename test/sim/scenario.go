package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// runWithFaults starts the rollouts, and runs them while faults and other people's actions interfere.
func (s *scenario) runWithFaults() {
	random := s.random
	s.RunUntilIdle()
	if random.Chance(0.3) {
		s.addOldRestarts()
	}
	if !s.healthy && random.Chance(0.08) {
		for range 1 + random.IntN(3) {
			s.breakDriver(model.Pick(random, s.Cluster.Nodes...))
		}
	}
	if !s.healthy && random.Chance(0.04) {
		s.addAwkwardPod(s.pickNode())
	}
	s.Cluster.SlowDaemonSetController = random.Chance(0.3)
	if !s.healthy {
		s.Cluster.Steps.FaultProbability = model.Pick(random, 0, 0.15, 0.5)
	}
	if s.hasHooks && !s.healthy {
		s.Cluster.Hooks.FaultProbability = model.Pick(random, 0, 0.1, 0.3)
	}
	s.chooseFaults()
	s.maybeAddNeighbour()
	s.Start()
	for _, r := range s.specs {
		s.later(0, 5*time.Second, func() { s.Cluster.AddRollout(r.name, r.spec) })
		if r.spec.Mode == event.WhenDrained && !s.healthy {
			for range 3 {
				s.later(0, time.Minute, func() { s.perform(foreignDrain, model.Pick(random, s.Cluster.Nodes...)) })
			}
		}
	}
	for i, ds := range s.Cluster.DaemonSets {
		switch {
		case ds.App == checksApp || ds.App == monitorApp || s.specs[0].name == versionName:
		case i == 0 && random.Chance(0.15):
			s.later(0, 10*time.Second, func() { s.migrate(ds) })
		case i == 0 || random.Chance(0.7):
			s.later(0, 10*time.Second, func() { s.setImage(ds, "v"+s.nextSerial()) })
		}
	}

	// A seed that repeats a few actions reaches more of their edge cases than one that tries every action once.
	share := model.Pick(random, 0.1, 0.25, 1)
	chosen := model.Where(actions, func(a action) bool { return (a.harmless || !s.healthy) && (random.Chance(share) || s.healthy) })
	// There are few version, workload and pacing actions, so each is listed several times to get its share of the picks.
	times := 1 + len(chosen)/6
	include := func(special []action) {
		chosen = append(chosen, slices.Repeat(model.Where(special, func(a action) bool { return (a.harmless || !s.healthy) && random.Chance(0.5) }), times)...)
	}
	if s.hasVersionRollout {
		include(versionActions)
	}
	if s.onDemand {
		include(rebootActions)
		s.askForReboots()
	}
	if s.skipsNewNodes {
		include(newNodeActions)
	}
	if s.hasHooks {
		include(hookActions)
	}
	if s.protectsWorkloads {
		include(workloadActions)
		s.addEarlyTrouble()
	}
	if s.hasPacing {
		include(pacingActions)
		s.promotePeriodically()
	}
	if s.hasBudgets {
		include(budgetActions)
		s.addBudgets()
	}
	if s.hasHolds {
		include(holdActions)
		s.askForNodes()
	}
	if s.hasRequestors {
		include(requestActions)
	}
	length := random.Between(40*time.Second, 4*time.Minute)
	if len(chosen) > 0 {
		for range random.IntN(12) {
			s.later(0, length, func() { s.perform(model.Pick(random, chosen...), s.pickNode()) })
		}
		// The hardest races are with rollbook's own writes, so some actions are timed just after one.
		probability, left := model.Pick(random, 0, 0.05, 0.2), 8
		s.onWrite = func(c *event.Command) {
			if left > 0 && random.Chance(probability) {
				left--
				s.later(0, model.Pick(random, 20*ms, 2*time.Second), func() { s.perform(model.Pick(random, chosen...), s.Cluster.Node(c.Node.Name)) })
			}
		}
	}
	s.Wait(length)
}

// later has something happen after a while, unless faults have stopped by then.
func (s *scenario) later(soonest, latest time.Duration, do func()) {
	s.clock.After(s.random.Between(soonest, latest), func() {
		if !s.faultsStopped {
			do()
		}
	})
}

// pickNode picks a random node, and prefers one that rollbook has claimed.
func (s *scenario) pickNode() *model.Node {
	if claimed := model.Where(s.Cluster.Nodes, func(n *model.Node) bool { return n.Marks.Claim != nil }); len(claimed) > 0 && s.random.Chance(0.6) {
		return model.Pick(s.random, claimed...)
	}
	return model.Pick(s.random, s.Cluster.Nodes...)
}

func (s *scenario) perform(a action, n *model.Node) {
	if n != nil {
		s.tracef("act", "%s (%s)", a.name, n.Name)
		s.cover(a.name)
		a.do(s, n)
	}
}
