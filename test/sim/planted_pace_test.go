package sim_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// A seed seldom has all that one of these needs to show, so each has a script. Most break the same promise, so each
// also says which check has to catch it.
var plantedInPace = []struct {
	name     string
	promise  check.Promise
	says     string
	scenario func(stage)
	seams    sim.Seams
}{
	{"a domain's limit ignored", check.Budget, "unavailable in the", inZones(event.Topology{MaxUnavailable: event.Amount{Value: 1}}, 3), noTopology},
	{"two domains at a time", check.Budget, "in progress in another", inZones(event.Topology{OneAtATime: true}, 3), noTopology},
	{"a domain left half done", check.Budget, "that it has begun", inZones(event.Topology{OneAtATime: true}, 1), noTopology},
	{"a wave's size ignored", check.Permitted, "has its 2 nodes", inWaves, misreadWaves(func(w *event.Wave) { w.Size.Value++ })},
	{"a wave's selector ignored", check.Permitted, "does not select", inWaves, misreadWaves(func(w *event.Wave) { w.Nodes = event.Selector{} })},
	{"a wave cut short", check.Permitted, "has a place", inWaves, misreadWaves(func(w *event.Wave) { w.Size.Value-- })},
	{"half a soak", check.Permitted, "soaked for only", inASoak, misreadWaves(func(w *event.Wave) { w.Soak /= 2 })},
	{"a node not watched in its soak", check.Permitted, "goes on with its soak", inASoak, misread(func(p *event.Pod) { p.Ready = p.Ready || p.Restarts > 0 })},
	{"approval ignored", check.Permitted, "nobody has promoted", inWaves, misreadWaves(func(w *event.Wave) { w.Manual = false })},
	{"a promote taken for any target", check.Permitted, "nobody has promoted", inWaves, forAnyTarget(func(a *event.ControlRequests) *event.ControlRequest { return &a.Promote })},
	{"a promote not heard", check.Progress, "AwaitingApproval", inWaves, misread(func(r *event.Rollout) { r.Controls.Promote = event.ControlRequest{} })},
	{"an abort taken for any target", check.Explained, "nobody has asked", underAborts, forAnyTarget(func(a *event.ControlRequests) *event.ControlRequest { return &a.Abort })},
	{"abort ignored", check.Permitted, "is aborted", underAborts, misread(func(r *event.Rollout) { r.Controls.Abort = event.ControlRequest{} })},
	{"a window that opens early", check.Permitted, "no window is open", inAWindow, misread(func(r *event.Rollout) {
		r.Spec.Windows = changed(r.Spec.Windows, func(w *event.Window) { w.Start-- })
	})},
	{"no timer for a window", check.Progress, "has not noticed", inAWindow, sim.Seams{Output: sleepThroughWindows}},
	{"one gate taken for all", check.Permitted, "gates have not just passed", behindGates, sim.Seams{Inputs: passOnOneGate}},
	{"no second look after waitFor", check.Permitted, "its waitFor has ended", behindGates, sim.Seams{Inputs: clearHeldNodes}},
}

func TestPlantedFaultsOfPaceAreCaught(t *testing.T) {
	for _, p := range plantedInPace {
		t.Run(p.name, func(t *testing.T) {
			require.Nil(t, play(t, 1, sim.Options{}, p.scenario).Violation, "the script fails without the fault too")
			v := play(t, 1, sim.Options{Seams: p.seams}, p.scenario).Violation
			require.NotNil(t, v)
			require.Equal(t, p.promise, v.Promise, v.Detail)
			require.Contains(t, v.Detail, p.says)
		})
	}
}

// inZones has a and c in one zone, and b in another.
func inZones(topology event.Topology, parallel int) func(stage) {
	return func(s stage) {
		for i, n := range s.Cluster.Nodes {
			s.Cluster.EditNode(n, func() { n.SetLabel("zone", strconv.Itoa(i%2)) })
		}
		s.Rest()
		topology.Key = "zone"
		s.roll(func(spec *event.Spec) {
			spec.MaxParallel, spec.MaxUnavailable = event.Amount{Value: parallel}, event.Amount{Value: parallel}
			spec.Topology = []event.Topology{topology}
		})
	}
}

func inWaves(s stage) {
	s.Cluster.EditNode(s.a, func() { s.a.SetPool("other") })
	s.Cluster.AddNode("d", "pool", false)
	s.Rest()
	s.Cluster.SetTemplate(s.Cluster.DaemonSets[0], model.Template{Image: "v3"})
	s.Rest()
	r := s.roll(func(spec *event.Spec) {
		spec.Waves = []event.Wave{{Name: "canary", Size: event.Amount{Value: 2}, Nodes: *model.Select("pool", "pool"), Manual: true}}
	})
	s.Rest()
	s.Ask(r, event.Promote, "v1+", "canary")
	s.Rest()
	s.Ask(r, event.Promote, s.Target(r), "canary")
}

func inASoak(s stage) {
	s.roll(func(spec *event.Spec) {
		spec.Waves = []event.Wave{{Name: "canary", Size: event.Amount{Value: 1}, Soak: time.Hour}}
	})
	s.Wait(10 * time.Minute)
	for _, broken := range []bool{true, false} {
		pod := s.Cluster.PodsOn("a")[0]
		s.Cluster.EditPod(pod, func() { pod.Broken = broken })
		s.Wait(time.Minute)
	}
}

func underAborts(s stage) {
	r := s.roll(asIs)
	s.Wait(time.Second)
	for _, target := range []string{"v1+", s.Target(r)} {
		s.Ask(r, event.Abort, target, "")
		s.Wait(100 * time.Millisecond)
	}
	s.Rest()
	s.Resume(r)
}

// inAWindow opens it two hours into the simulation.
func inAWindow(s stage) {
	r := s.roll(func(spec *event.Spec) {
		spec.Windows = []event.Window{{Days: 1 << time.Friday, Start: 10 * 60, End: 11 * 60, TimeZone: "UTC"}}
	})
	s.Wait(150 * time.Minute)
	s.RequirePunctual()
	s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Windows = nil })
}

// behindGates closes a gate before the first start, and again while waitFor holds that node.
func behindGates(s stage) {
	batch := s.Cluster.AddWorkload(model.Workload{App: "batch", Controller: model.Job, Replicas: 3})
	s.Rest()
	s.ClosedGates["freeze"] = true
	s.roll(func(spec *event.Spec) {
		spec.Gates = []event.Gate{{Name: "alerts", Hash: "1"}, {Name: "freeze", Hash: "2"}}
		spec.WaitFor = &event.WaitFor{Pods: model.Select("app", "batch"), Cordon: true}
	})
	for _, closed := range []bool{false, true} {
		s.Wait(2 * time.Minute)
		s.ClosedGates["freeze"] = closed
	}
	s.Cluster.DeleteWorkload(batch)
	s.Wait(time.Minute)
	clear(s.ClosedGates)
}

func changed[T any](items []T, change func(*T)) []T {
	items = slices.Clone(items)
	for i := range items {
		change(&items[i])
	}
	return items
}

var noTopology = misread(func(r *event.Rollout) { r.Spec.Topology = nil })

func misreadWaves(change func(*event.Wave)) sim.Seams {
	return misread(func(r *event.Rollout) { r.Spec.Waves = changed(r.Spec.Waves, change) })
}

func forAnyTarget(ask func(*event.ControlRequests) *event.ControlRequest) sim.Seams {
	return sim.Seams{Inputs: func(before *state.State, inputs []event.Input) []event.Input {
		return misread(func(r *event.Rollout) {
			if standing := before.RolloutStatus(r.Name); standing != nil {
				ask(&r.Controls).Target = standing.Target.Name
			}
		}).Inputs(before, inputs)
	}}
}

func sleepThroughWindows(out engine.Output) engine.Output {
	for standing := range out.View.RolloutStatuses.All() {
		if standing.Phase == event.RolloutWaiting && standing.Reason.Code == event.OutsideWindow {
			out.Wake = 0
		}
	}
	return out
}

func passOnOneGate(before *state.State, inputs []event.Input) []event.Input {
	for _, in := range inputs {
		if answer, ok := in.Body.(*event.GateAnswer); ok && answer.Passes {
			if order, asked := before.CommandFor("", event.Purpose{Action: event.CheckGates, Object: answer.Rollout.UID}); asked {
				return append(inputs, event.Input{Body: &event.Result{CommandRef: order.Command.Ref(), Outcome: event.Done}})
			}
		}
	}
	return inputs
}

// clearHeldNodes rewrites each row that waitFor holds as one that needs no second look.
func clearHeldNodes(before *state.State, inputs []event.Input) []event.Input {
	for row := range before.Progress.All() {
		if row.Claimed && row.Reason.Code == event.WaitingForPods {
			cleared := *row
			cleared.Work.GatesPassed = true
			inputs = append(inputs, event.Input{Body: &cleared})
		}
	}
	return inputs
}
