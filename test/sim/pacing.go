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
	quarter   = event.Amount{Value: 25, Percent: true}
	half, all = event.Amount{Value: 50, Percent: true}, event.Amount{Value: 100, Percent: true}
)

// choosePacing gives a rollout a random choice of waves, topology, windows and gates, which this package calls pacing.
func (s *scenario) choosePacing(spec *event.Spec) {
	spec.Waves, spec.Topology, spec.Windows, spec.Gates = nil, nil, nil, nil
	if s.random.Chance(0.6) {
		spec.Waves = s.randomWaves()
	}
	if s.random.Chance(0.5) {
		spec.Topology = s.randomTopology()
	}
	if s.random.Chance(0.3) {
		spec.Windows = s.randomWindows()
	}
	if s.random.Chance(0.35) {
		for _, name := range gateNames[:1+s.random.IntN(len(gateNames))] {
			gate := event.Gate{Name: name, Kind: event.HTTPGate, Hash: s.nextSerial()}
			if s.hasHooks {
				gate.For = model.Pick(s.random, 0, 8*time.Second, 30*time.Second)
			}
			spec.Gates = append(spec.Gates, gate)
		}
	}
}

func (s *scenario) randomWaves() (waves []event.Wave) {
	random := s.random
	for _, name := range waveNames[:model.Pick(random, 1, 1, 2, 2, 3)] {
		wave := event.Wave{
			Name: name, Size: model.Pick(random, one, one, one, two, half),
			Soak: model.Pick(random, 0, 0, 10*time.Second, 45*time.Second), Manual: random.Chance(0.35),
		}
		if random.Chance(0.3) {
			wave.Nodes = *model.Pick(random, model.Select("pool", pools[0]), model.Select(zoneKey, "x", "z"))
			wave.Size = model.Pick(random, wave.Size, event.Amount{})
		}
		waves = append(waves, wave)
	}
	return waves
}

func (s *scenario) randomTopology() (topology []event.Topology) {
	for _, key := range model.Pick(s.random, []string{zoneKey}, []string{zoneKey}, []string{zoneKey, rackKey}, []string{rackKey, zoneKey}) {
		t := event.Topology{Key: key, MaxUnavailable: model.Pick(s.random, event.Amount{}, one, one, half)}
		t.OneAtATime = t.MaxUnavailable.Value == 0 || s.random.Chance(0.4)
		topology = append(topology, t)
	}
	return topology
}

// randomWindows returns windows that open and close within the next minutes. In one of the zones that is around midnight.
func (s *scenario) randomWindows() (windows []event.Window) {
	const everyDay = 1<<7 - 1
	zone := model.Pick(s.random, check.Zones...)
	opens := s.wall().UTC().Add(zone.Offset + time.Duration(s.random.IntN(3)-1)*time.Minute)
	for range 1 + s.random.IntN(2) {
		start, length := opens.Hour()*60+opens.Minute(), 1+s.random.IntN(3)
		windows = append(windows, event.Window{
			Days: model.Pick(s.random, everyDay, 1<<opens.Weekday()), Start: start, End: start + length, TimeZone: zone.Name,
		})
		opens = opens.Add(time.Duration(length+s.random.IntN(2)) * time.Minute)
	}
	return windows
}

var pacingActions = []action{
	{"promote", onRollout(func(s *scenario, r *model.Rollout) {
		s.RequestControl(r, event.Promote, s.Target(r), model.Pick(s.random, waveNames...))
	}), true},
	{"abort", onRollout((*scenario).abortForAWhile), true},
	{"control for another target", onRollout(func(s *scenario, r *model.Rollout) {
		s.RequestControl(r, model.Pick(s.random, event.Promote, event.Abort), model.Pick(s.random, "v1+c1", model.FirstVersion), model.Pick(s.random, waveNames...))
	}), true},
	{"control while rollbook is down", onRollout(func(s *scenario, r *model.Rollout) {
		s.crashFor(s.random.Between(time.Second, 30*time.Second))
		s.RequestControl(r, model.Pick(s.random, event.Promote, event.Promote, event.Abort), s.Target(r), model.Pick(s.random, waveNames...))
	}), true},
	{"gate closed", func(s *scenario, _ *model.Node) {
		gate := model.Pick(s.random, gateNames...)
		s.ClosedGates[gate] = true
		s.later(time.Second, 2*time.Minute, func() { delete(s.ClosedGates, gate) })
	}, true},
	{"pace edited", onRollout(func(s *scenario, r *model.Rollout) { s.Cluster.EditRollout(r, s.choosePacing) }), true},
	{"clock set by a minute", func(s *scenario, _ *model.Node) { s.JumpClock(model.Pick(s.random, time.Minute, -time.Minute)) }, true},
	{"node moved to another zone", func(s *scenario, n *model.Node) {
		s.Cluster.EditNode(n, func() { n.SetLabel(zoneKey, model.Pick(s.random, zones...)) })
	}, true},
	{name: "upgraded node down", do: func(s *scenario, _ *model.Node) {
		for row := range s.View().Progress.All() {
			if n := s.Cluster.Node(row.Node); n != nil && row.Phase == event.Current && row.Turn.Wave > 0 {
				model.Pick(s.random, nodeDown.do, (*scenario).reboot)(s, n)
				return
			}
		}
	}},
}

func (s *scenario) abortForAWhile(r *model.Rollout) {
	s.RequestControl(r, event.Abort, s.Target(r), "")
	s.later(100*ms, 2*time.Minute, func() { s.Resume(r) })
}

// Target returns the rollout's status.target, which stays as it was while rollbook is down.
func (w *World) Target(r *model.Rollout) string { return w.targets[r.UID] }

func (w *World) noteTargets(batch []event.Event) {
	for _, e := range batch {
		if status, ok := e.Body.(*event.RolloutStatus); ok {
			w.targets[status.UID] = status.Target.Name
		}
	}
}

// RequestControl writes a promote or an abort on a rollout.
func (w *World) RequestControl(r *model.Rollout, verb event.Verb, target, wave string) {
	w.Cluster.Annotate(r, func(controls *event.ControlRequests, stamp string) {
		if verb == event.Promote {
			controls.Promote = event.ControlRequest{Verb: verb, Stamp: stamp, Target: target, Wave: wave}
		} else {
			controls.Abort = event.ControlRequest{Verb: verb, Stamp: stamp, Target: target}
		}
	})
}

// Resume removes an abort.
func (w *World) Resume(r *model.Rollout) {
	w.Cluster.Annotate(r, func(controls *event.ControlRequests, _ string) { controls.Abort = event.ControlRequest{} })
}

// promotePeriodically plays a person who now and then promotes a wave that awaits approval.
func (s *scenario) promotePeriodically() {
	s.later(5*time.Second, time.Minute, func() {
		s.promoteWaitingWave()
		s.promotePeriodically()
	})
}

func (s *scenario) promoteWaitingWave() bool {
	for _, r := range s.Cluster.Rollouts {
		if status := s.View().RolloutStatus(r.Name); status != nil && status.Reason.Code == event.AwaitingApproval {
			s.tracef("act", "a person promotes %s of %s", status.Reason.Via, r.Name)
			s.RequestControl(r, event.Promote, s.Target(r), status.Reason.Via)
			return true
		}
	}
	return false
}

// CheckWindowState checks that an idle rollbook knows whether its windows are open, according to its own clock.
func (w *World) CheckWindowState() {
	if p := w.process; p != nil && !p.busy && !p.frozen {
		w.checker.CheckWindowState(p.view, w.wall())
	}
}

// fixPacing opens the gates and removes the windows. A rollout with a window always has a timer set, so the simulation would
// never be idle.
func (s *scenario) fixPacing() {
	s.CheckWindowState()
	clear(s.ClosedGates)
	for _, r := range s.Cluster.Rollouts {
		if len(r.Spec.Windows) > 0 {
			s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Windows = nil })
		}
	}
}

// unblockRollout does what a rollout's status asks a person to do: resume it, promote a wave, or remove the selector of a wave
// that has no node.
func (s *scenario) unblockRollout() bool {
	for _, r := range s.Cluster.Rollouts {
		switch status := s.View().RolloutStatus(r.Name); {
		case status == nil:
		case status.Phase == event.Aborted:
			s.tracef("act", "a person resumes %s", r.Name)
			s.Resume(r)
			return true
		case status.Reason.Code == event.WaveEmpty && len(r.Spec.Waves[status.Waves.Passed].Nodes.Requirements) > 0:
			s.tracef("act", "a person widens the wave %s of %s", status.Reason.Via, r.Name)
			s.Cluster.EditRollout(r, func(spec *event.Spec) {
				spec.Waves = append([]event.Wave(nil), spec.Waves...)
				spec.Waves[status.Waves.Passed].Nodes = event.Selector{}
			})
			return true
		}
	}
	return s.promoteWaitingWave()
}

// deleteBrokenPodsOfWaitingNode replaces the broken pods of a node that uses up a limit while it is Deferred, or waits for its wave or its domain.
func (s *scenario) deleteBrokenPodsOfWaitingNode() bool {
	for row := range s.View().Progress.All() {
		r, code := s.View().Rollout(row.Rollout), s.View().RolloutStatus(row.Rollout).Reason.Code
		claimed := row.Phase == event.Deferred || row.Phase == event.Pending && len(r.Spec.Waves)+len(r.Spec.Topology) > 0
		if !claimed || !row.Unavailable || code != event.MaxUnavailable && code != event.TopologyLimit {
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
