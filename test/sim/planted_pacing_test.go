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

// A random seed seldom has everything that one of these faults needs to show, so each has a script. Most break the same
// promise, so each also gives a part of the message of the check that has to catch it.
var plantedInPacing = []struct {
	name       string
	promise    check.Promise
	wantDetail string
	scenario   func(fixture)
	hooks      sim.Hooks
}{
	{"a domain's limit ignored", check.Budget, "unavailable in the", inZones(event.Topology{MaxUnavailable: event.Amount{Value: 1}}, 3), noTopology},
	{"two domains at a time", check.Budget, "in progress in another", inZones(event.Topology{OneAtATime: true}, 3), noTopology},
	{"a domain left half done", check.Budget, "that it has begun", inZones(event.Topology{OneAtATime: true}, 1), noTopology},
	{"a wave's size ignored", check.Permitted, "has its 2 nodes", inWaves, withChangedWaves(func(w *event.Wave) { w.Size.Value++ })},
	{"a wave's selector ignored", check.Permitted, "does not select", inWaves, withChangedWaves(func(w *event.Wave) { w.Nodes = event.Selector{} })},
	{"a wave cut short", check.Permitted, "has a place", inWaves, withChangedWaves(func(w *event.Wave) { w.Size.Value-- })},
	{"half a soak", check.Permitted, "soaked for only", inASoak, withChangedWaves(func(w *event.Wave) { w.Soak /= 2 })},
	{"a node not watched in its soak", check.Permitted, "goes on with its soak", inASoak, withChangedInput(func(p *event.Pod) { p.Ready = p.Ready || p.Restarts > 0 })},
	{"approval ignored", check.Permitted, "nobody has promoted", inWaves, withChangedWaves(func(w *event.Wave) { w.Manual = false })},
	{"a promote taken for any target", check.Permitted, "nobody has promoted", inWaves, forAnyTarget(func(a *event.ControlRequests) *event.ControlRequest { return &a.Promote })},
	{"a promote not heard", check.Progress, "AwaitingApproval", inWaves, withChangedInput(func(r *event.Rollout) { r.Controls.Promote = event.ControlRequest{} })},
	{"an abort taken for any target", check.Explained, "nobody has asked", withAborts, forAnyTarget(func(a *event.ControlRequests) *event.ControlRequest { return &a.Abort })},
	{"abort ignored", check.Permitted, "is aborted", withAborts, withChangedInput(func(r *event.Rollout) { r.Controls.Abort = event.ControlRequest{} })},
	{"a window that opens early", check.Permitted, "no window is open", inAWindow, withChangedInput(func(r *event.Rollout) {
		r.Spec.Windows = changed(r.Spec.Windows, func(w *event.Window) { w.Start-- })
	})},
	{"no timer for a window", check.Progress, "has not noticed", inAWindow, sim.Hooks{Output: dropWindowTimer}},
	{"one gate taken for all", check.Permitted, "gates have not just passed", withGates, sim.Hooks{Inputs: passOnOneGate}},
	{"no second look after waitFor", check.Permitted, "its waitFor has ended", withGates, sim.Hooks{Inputs: skipSecondGateCheck}},
}

func TestPlantedFaultsOfPacingAreCaught(t *testing.T) {
	for _, p := range plantedInPacing {
		t.Run(p.name, func(t *testing.T) {
			require.Nil(t, runOnce(t, 1, sim.Options{}, p.scenario).Violation, "the script fails without the fault too")
			v := runOnce(t, 1, sim.Options{Hooks: p.hooks}, p.scenario).Violation
			require.NotNil(t, v)
			require.Equal(t, p.promise, v.Promise, v.Detail)
			require.Contains(t, v.Detail, p.wantDetail)
		})
	}
}

// inZones has a and c in one zone, and b in another.
func inZones(topology event.Topology, parallel int) func(fixture) {
	return func(s fixture) {
		for i, n := range s.Cluster.Nodes {
			s.Cluster.EditNode(n, func() { n.SetLabel("zone", strconv.Itoa(i%2)) })
		}
		s.RunUntilIdle()
		topology.Key = "zone"
		s.addRollout(func(spec *event.Spec) {
			spec.MaxParallel, spec.MaxUnavailable = event.Amount{Value: parallel}, event.Amount{Value: parallel}
			spec.Topology = []event.Topology{topology}
		})
	}
}

func inWaves(s fixture) {
	s.Cluster.EditNode(s.a, func() { s.a.SetPool("other") })
	s.Cluster.AddNode("d", "pool", false)
	s.RunUntilIdle()
	s.Cluster.SetTemplate(s.Cluster.DaemonSets[0], model.Template{Image: "v3"})
	s.RunUntilIdle()
	r := s.addRollout(func(spec *event.Spec) {
		spec.Waves = []event.Wave{{Name: "canary", Size: event.Amount{Value: 2}, Nodes: *model.Select("pool", "pool"), Manual: true}}
	})
	s.RunUntilIdle()
	s.RequestControl(r, event.Promote, "v1+", "canary")
	s.RunUntilIdle()
	s.RequestControl(r, event.Promote, s.Target(r), "canary")
}

func inASoak(s fixture) {
	s.addRollout(func(spec *event.Spec) {
		spec.Waves = []event.Wave{{Name: "canary", Size: event.Amount{Value: 1}, Soak: time.Hour}}
	})
	s.Wait(10 * time.Minute)
	for _, broken := range []bool{true, false} {
		pod := s.Cluster.PodsOn("a")[0]
		s.Cluster.EditPod(pod, func() { pod.Broken = broken })
		s.Wait(time.Minute)
	}
}

func withAborts(s fixture) {
	r := s.addRollout(defaultSpec)
	s.Wait(time.Second)
	for _, target := range []string{"v1+", s.Target(r)} {
		s.RequestControl(r, event.Abort, target, "")
		s.Wait(100 * time.Millisecond)
	}
	s.RunUntilIdle()
	s.Resume(r)
}

// inAWindow opens it two hours into the simulation.
func inAWindow(s fixture) {
	r := s.addRollout(func(spec *event.Spec) {
		spec.Windows = []event.Window{{Days: 1 << time.Friday, Start: 10 * 60, End: 11 * 60, TimeZone: "UTC"}}
	})
	s.Wait(150 * time.Minute)
	s.CheckWindowState()
	s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Windows = nil })
}

// withGates closes a gate before the first start, and again while that node is in waitFor.
func withGates(s fixture) {
	batch := s.Cluster.AddWorkload(model.Workload{App: "batch", Controller: model.Job, Replicas: 3})
	s.RunUntilIdle()
	s.ClosedGates["freeze"] = true
	s.addRollout(func(spec *event.Spec) {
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

var noTopology = withChangedInput(func(r *event.Rollout) { r.Spec.Topology = nil })

func withChangedWaves(change func(*event.Wave)) sim.Hooks {
	return withChangedInput(func(r *event.Rollout) { r.Spec.Waves = changed(r.Spec.Waves, change) })
}

func forAnyTarget(request func(*event.ControlRequests) *event.ControlRequest) sim.Hooks {
	return sim.Hooks{Inputs: func(before *state.State, inputs []event.Input) []event.Input {
		return withChangedInput(func(r *event.Rollout) {
			if status := before.RolloutStatus(r.Name); status != nil {
				request(&r.Controls).Target = status.Target.Name
			}
		}).Inputs(before, inputs)
	}}
}

func dropWindowTimer(out engine.Output) engine.Output {
	for status := range out.State.RolloutStatuses.All() {
		if status.Phase == event.RolloutWaiting && status.Reason.Code == event.OutsideWindow {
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

// skipSecondGateCheck marks each node in waitFor as having passed the gates, so that they are not checked again.
func skipSecondGateCheck(before *state.State, inputs []event.Input) []event.Input {
	for row := range before.Progress.All() {
		if row.Claimed && row.Reason.Code == event.WaitingForPods {
			cleared := *row
			cleared.Work.GatesPassed = true
			inputs = append(inputs, event.Input{Body: &cleared})
		}
	}
	return inputs
}
