package sim

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// The labels that topology goes by. A node may lack either.
const zoneKey, rackKey = "zone", "rack"

var (
	zones     = []string{"x", "x", "y", "y", "z", ""}
	racks     = []string{"r1", "r1", "r2", ""}
	waveNames = []string{"canary", "second", "third"}
	gateNames = []string{"alerts", "freeze"}

	one, two  = event.Amount{Value: 1}, event.Amount{Value: 2}
	half, all = event.Amount{Value: 50, Percent: true}, event.Amount{Value: 100, Percent: true}
)

// drawPace gives a rollout some of waves, topology, windows and gates.
func (s *story) drawPace(spec *event.Spec) {
	spec.Waves, spec.Topology, spec.Windows, spec.Gates = nil, nil, nil, nil
	if s.dice.Chance(0.6) {
		spec.Waves = s.drawWaves()
	}
	if s.dice.Chance(0.5) {
		spec.Topology = s.drawTopology()
	}
	if s.dice.Chance(0.3) {
		spec.Windows = s.drawWindows()
	}
	if s.dice.Chance(0.35) {
		for _, name := range gateNames[:1+s.dice.IntN(len(gateNames))] {
			spec.Gates = append(spec.Gates, event.Gate{Name: name, Kind: event.HTTPGate, Hash: s.next()})
		}
	}
}

func (s *story) drawWaves() (waves []event.Wave) {
	d := s.dice
	for _, name := range waveNames[:model.Pick(d, 1, 1, 2, 2, 3)] {
		wave := event.Wave{
			Name: name, Size: model.Pick(d, one, one, one, two, half),
			Soak: model.Pick(d, 0, 0, 10*time.Second, 45*time.Second), Manual: d.Chance(0.35),
		}
		if d.Chance(0.3) {
			wave.Nodes = *model.Pick(d, model.Select("pool", pools[0]), model.Select(zoneKey, "x", "z"))
			wave.Size = model.Pick(d, wave.Size, event.Amount{})
		}
		waves = append(waves, wave)
	}
	return waves
}

func (s *story) drawTopology() (topology []event.Topology) {
	for _, key := range model.Pick(s.dice, []string{zoneKey}, []string{zoneKey}, []string{zoneKey, rackKey}, []string{rackKey, zoneKey}) {
		t := event.Topology{Key: key, MaxUnavailable: model.Pick(s.dice, event.Amount{}, one, one, half)}
		t.OneAtATime = t.MaxUnavailable.Value == 0 || s.dice.Chance(0.4)
		topology = append(topology, t)
	}
	return topology
}

// drawWindows returns windows that open and close within the next minutes. In one of the zones that is around midnight.
func (s *story) drawWindows() (windows []event.Window) {
	const everyDay = 1<<7 - 1
	zone := model.Pick(s.dice, check.Zones...)
	opens := s.wall().UTC().Add(zone.Offset + time.Duration(s.dice.IntN(3)-1)*time.Minute)
	for range 1 + s.dice.IntN(2) {
		start, length := opens.Hour()*60+opens.Minute(), 1+s.dice.IntN(3)
		windows = append(windows, event.Window{
			Days: model.Pick(s.dice, everyDay, 1<<opens.Weekday()), Start: start, End: start + length, TimeZone: zone.Name,
		})
		opens = opens.Add(time.Duration(length+s.dice.IntN(2)) * time.Minute)
	}
	return windows
}

var paceActs = []act{
	{"promote", onRollout(func(s *story, r *model.Rollout) {
		s.Ask(r, event.Promote, s.Target(r), model.Pick(s.dice, waveNames...))
	}), true},
	{"abort", onRollout(func(s *story, r *model.Rollout) {
		s.Ask(r, event.Abort, s.Target(r), "")
		s.later(100*ms, 2*time.Minute, func() { s.Resume(r) })
	}), true},
	{"control for another target", onRollout(func(s *story, r *model.Rollout) {
		s.Ask(r, model.Pick(s.dice, event.Promote, event.Abort), model.Pick(s.dice, "v1+c1", model.FirstVersion), model.Pick(s.dice, waveNames...))
	}), true},
	{"control while rollbook is down", onRollout(func(s *story, r *model.Rollout) {
		s.crashFor(s.dice.Between(time.Second, 30*time.Second))
		s.Ask(r, model.Pick(s.dice, event.Promote, event.Promote, event.Abort), s.Target(r), model.Pick(s.dice, waveNames...))
	}), true},
	{"gate closed", func(s *story, _ *model.Node) {
		gate := model.Pick(s.dice, gateNames...)
		s.ClosedGates[gate] = true
		s.later(time.Second, 2*time.Minute, func() { delete(s.ClosedGates, gate) })
	}, true},
	{"pace edited", onRollout(func(s *story, r *model.Rollout) { s.Cluster.EditRollout(r, s.drawPace) }), true},
	{"clock set by a minute", func(s *story, _ *model.Node) { s.JumpClock(model.Pick(s.dice, time.Minute, -time.Minute)) }, true},
	{"node moved to another zone", func(s *story, n *model.Node) {
		s.Cluster.EditNode(n, func() { n.SetLabel(zoneKey, model.Pick(s.dice, zones...)) })
	}, true},
	{name: "upgraded node down", do: func(s *story, _ *model.Node) {
		for row := range s.View().Progress.All() {
			if n := s.Cluster.Node(row.Node); n != nil && row.Phase == event.Current && row.Turn.Wave > 0 {
				model.Pick(s.dice, nodeDown.do, (*story).reboot)(s, n)
				return
			}
		}
	}},
}

// Target returns the rollout's status.target, which stays as it was while rollbook is down.
func (w *World) Target(r *model.Rollout) string { return w.targets[r.UID] }

func (w *World) noteTargets(batch []event.Event) {
	for _, e := range batch {
		if standing, ok := e.Body.(*event.RolloutStatus); ok {
			w.targets[standing.UID] = standing.Target.Name
		}
	}
}

// Ask writes a promote or an abort on a rollout.
func (w *World) Ask(r *model.Rollout, verb event.Verb, target, wave string) {
	w.Cluster.Annotate(r, func(asks *event.ControlRequests, stamp string) {
		if verb == event.Promote {
			asks.Promote = event.ControlRequest{Verb: verb, Stamp: stamp, Target: target, Wave: wave}
		} else {
			asks.Abort = event.ControlRequest{Verb: verb, Stamp: stamp, Target: target}
		}
	})
}

// Resume removes an abort.
func (w *World) Resume(r *model.Rollout) {
	w.Cluster.Annotate(r, func(asks *event.ControlRequests, _ string) { asks.Abort = event.ControlRequest{} })
}

// attend is a person who looks in now and then, and promotes what waits for that.
func (s *story) attend() {
	s.later(5*time.Second, time.Minute, func() {
		s.promoteAwaited()
		s.attend()
	})
}

func (s *story) promoteAwaited() bool {
	for _, r := range s.Cluster.Rollouts {
		if standing := s.View().RolloutStatus(r.Name); standing != nil && standing.Reason.Code == event.AwaitingApproval {
			s.tracef("act", "a person promotes %s of %s", standing.Reason.Via, r.Name)
			s.Ask(r, event.Promote, s.Target(r), standing.Reason.Via)
			return true
		}
	}
	return false
}

// RequirePunctual has the checker hold what an idle rollbook knows of its windows against its clock.
func (w *World) RequirePunctual() {
	if p := w.process; p != nil && !p.busy {
		w.checker.Punctual(p.view, w.wall())
	}
}

// mendPace opens the gates and takes the windows away, since a rollout that has one never comes to rest.
func (s *story) mendPace() {
	s.RequirePunctual()
	clear(s.ClosedGates)
	for _, r := range s.Cluster.Rollouts {
		if len(r.Spec.Windows) > 0 {
			s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Windows = nil })
		}
	}
}

// steer does what a rollout's standing asks of a person: resume, promote, or let a wave that has no node to try take any.
func (s *story) steer() bool {
	for _, r := range s.Cluster.Rollouts {
		switch standing := s.View().RolloutStatus(r.Name); {
		case standing == nil:
		case standing.Phase == event.Aborted:
			s.tracef("act", "a person resumes %s", r.Name)
			s.Resume(r)
			return true
		case standing.Reason.Code == event.WaveEmpty && len(r.Spec.Waves[standing.Waves.Passed].Nodes.Requirements) > 0:
			s.tracef("act", "a person widens the wave %s of %s", standing.Reason.Via, r.Name)
			s.Cluster.EditRollout(r, func(spec *event.Spec) {
				spec.Waves = append([]event.Wave(nil), spec.Waves...)
				spec.Waves[standing.Waves.Passed].Nodes = event.Selector{}
			})
			return true
		}
	}
	return s.promoteAwaited()
}

// freeBudget replaces the broken pods of a node that uses up a limit while it is Deferred, or waits for its wave or its domain.
func (s *story) freeBudget() bool {
	for row := range s.View().Progress.All() {
		r, code := s.View().Rollout(row.Rollout), s.View().RolloutStatus(row.Rollout).Reason.Code
		held := row.Phase == event.Deferred || row.Phase == event.Pending && len(r.Spec.Waves)+len(r.Spec.Topology) > 0
		if !held || !row.Unavailable || code != event.MaxUnavailable && code != event.TopologyLimit {
			continue
		}
		for _, p := range s.Cluster.PodsOn(row.Node) {
			if badImage(p.Template) && !p.Terminating {
				s.tracef("act", "a person deletes the broken %s", p.Name)
				s.Cluster.Terminate(p)
				return true
			}
		}
	}
	return false
}
