package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// This file has what a seed with hasBudgets adds: NodeBudgets, rollouts that compete for them, and what happens to those.

var budgetNames = []string{"fleet", "gpus"}

// addCompetitors adds nodes and rollouts. Rollouts on the same nodes mostly share their drains, so some get a pool of their own.
func (s *scenario) addCompetitors() {
	for range s.random.IntN(4) {
		s.addNode("n"+s.nextSerial(), false)
	}
	if s.specs[0].name == versionName {
		return
	}
	for _, app := range []string{"agent", "proxy"}[:1+s.random.IntN(2)] {
		spec := s.randomSpec(app, app)
		spec.Mode = model.Pick(s.random, event.Drain, event.Drain, event.Drain, event.Replace)
		s.Cluster.AddDaemonSet(app, app, app, firstTemplate, true)
		s.specs = append(s.specs, namedSpec{app, spec})
	}
	if s.random.Chance(0.7) {
		for i := range s.specs {
			if spec := &s.specs[i].spec; spec.Version == nil {
				spec.NodeSelector, spec.MaxParallel, spec.MaxUnavailable = *model.Select("pool", pools[i%2]), all, all
			}
		}
	}
}

// addBudgets creates most budgets before the rollouts, and some while those run.
func (s *scenario) addBudgets() {
	for _, name := range budgetNames[:1+s.random.IntN(len(budgetNames))] {
		if s.random.Chance(0.8) {
			s.Cluster.ApplyNodeBudget(name, s.randomBudget())
		} else {
			s.later(0, 30*time.Second, func() { s.Cluster.ApplyNodeBudget(name, s.randomBudget()) })
		}
	}
}

func (s *scenario) randomBudget() (b event.NodeBudget) {
	random := s.random
	b.MaxUnavailable = model.Pick(random, nil, &one, &one, &one, &two, &two, &half, &quarter)
	if random.Chance(0.04) {
		b.MaxUnavailable = &event.Amount{}
	}
	if random.Chance(0.3) {
		b.NodeSelector = *model.Pick(random, model.Select("pool", pools[0]), model.Select(zoneKey, "x", "z"), model.Select(roleKey, workerRole))
	}
	for _, key := range []string{zoneKey, rackKey, model.CliqueLabel} {
		if random.Chance(0.2) {
			b.Topology = append(b.Topology, event.DomainLimit{Key: key, MaxUnavailable: model.Pick(random, one, one, two, half)})
		}
	}
	if random.Chance(0.25) {
		b.Freezes = s.randomFreezes()
	}
	return b
}

// randomFreezes returns freezes that begin and end within the next minutes. Two may touch or overlap.
func (s *scenario) randomFreezes() (freezes []event.Freeze) {
	const second event.Time = 1000
	from := s.wall()/second*second + model.Pick(s.random, -10*second, 5*second, 30*second)
	for range 1 + s.random.IntN(2) {
		until := from + model.Pick(s.random, 15*second, 60*second, 150*second)
		freezes = append(freezes, event.Freeze{From: from, Until: until, Reason: "sale"})
		from = until + model.Pick(s.random, -5*second, 0, 20*second)
	}
	return freezes
}

// editBudget returns an action that changes a budget, and gives it a new spec later.
func editBudget(change func(*scenario, *event.NodeBudget)) func(*scenario, *model.Node) {
	return func(s *scenario, _ *model.Node) {
		name, b := model.Pick(s.random, budgetNames...), s.randomBudget()
		change(s, &b)
		s.Cluster.ApplyNodeBudget(name, b)
		s.later(10*time.Second, 3*time.Minute, func() { s.Cluster.ApplyNodeBudget(name, s.randomBudget()) })
	}
}

// breakWatchOf returns an action that takes the view of one kind away, while all else works.
func breakWatchOf(kind event.Kind) func(*scenario, *model.Node) {
	return func(s *scenario, _ *model.Node) {
		if s.process != nil && s.process.term != nil {
			s.BreakWatch(kind, s.random.Between(time.Second, time.Minute))
		}
	}
}

var budgetActions = []action{
	{"NodeBudget created or edited", editBudget(func(*scenario, *event.NodeBudget) {}), true},
	{"change freeze declared", editBudget(func(s *scenario, b *event.NodeBudget) { b.Freezes = s.randomFreezes() }), true},
	{"NodeBudget unreadable", editBudget(func(_ *scenario, b *event.NodeBudget) {
		*b = event.NodeBudget{Invalid: "spec.maxUnavailable: must be a number"}
	}), true},
	{"NodeBudget reads a label of whileClaimed", editBudget(func(_ *scenario, b *event.NodeBudget) {
		b.Topology = []event.DomainLimit{{Key: busyLabel, MaxUnavailable: two}}
	}), true},
	{"NodeBudget deleted", func(s *scenario, _ *model.Node) { s.Cluster.DeleteNodeBudget(model.Pick(s.random, budgetNames...)) }, true},
	{"NodeBudget made again", func(s *scenario, _ *model.Node) {
		name := model.Pick(s.random, budgetNames...)
		s.Cluster.DeleteNodeBudget(name)
		s.Cluster.ApplyNodeBudget(name, s.randomBudget())
	}, true},
	{"NodeBudgets cannot be watched", breakWatchOf(event.NodeBudgets), true},
	{"node loses its zone", temporarily(func(n *model.Node, on bool) { n.SetLabel(zoneKey, when(!on, zones[0])) }), true},
}

// fixFreezes removes the freezes that a jump of the clock has put hours away. rollbook has to see the others end by itself.
func (s *scenario) fixFreezes() {
	soon := s.wall() + event.Time((10 * time.Minute).Milliseconds())
	for _, b := range s.Cluster.NodeBudgets() {
		if slices.ContainsFunc(b.Freezes, func(f event.Freeze) bool { return f.Until > soon }) {
			thawed := *b
			thawed.Freezes = nil
			s.Cluster.ApplyNodeBudget(b.Name, thawed)
		}
	}
}

// deleteUnusableBudget deletes a budget under which no node can ever start.
func (s *scenario) deleteUnusableBudget() bool {
	return s.deleteBudget(func(b *event.NodeBudget) bool {
		return b.Invalid != "" || b.Reads(busyLabel) || b.MaxUnavailable != nil && b.MaxUnavailable.Value == 0
	})
}

// deleteUsedUpBudget deletes a budget that counts a node which is staying out of service. Under any other, the rollouts have to finish.
func (s *scenario) deleteUsedUpBudget() bool {
	return s.deleteBudget(func(b *event.NodeBudget) bool {
		return slices.ContainsFunc(s.Cluster.Nodes, func(n *model.Node) bool {
			return b.NodeSelector.Matches(n.Labels) && (n.Marks.Cordoned || n.Marks.Claim != nil || n.Marks.Unreadable)
		})
	})
}

func (s *scenario) deleteBudget(blocks func(*event.NodeBudget) bool) bool {
	blocking := model.Where(s.Cluster.NodeBudgets(), blocks)
	if len(blocking) == 0 || !s.unfinished() {
		return false
	}
	s.tracef("act", "a person deletes the NodeBudget %s", blocking[0].Name)
	s.Cluster.DeleteNodeBudget(blocking[0].Name)
	return true
}
