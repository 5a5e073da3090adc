package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

// fleet is an engine on a cluster of any size. Its patches land, and no other command is answered.
//
// Every worker has an outdated pod of the DaemonSet gpu/driver, a pod of tenant/logs, and a workload's pod.
// The rollout r selects all nodes, and the rollout small selects one.
type fleet struct {
	*plannertest.Cluster
	t      testing.TB
	engine *engine.Engine
	// driver and logs are DaemonSets. worker is a node that is not in progress.
	driver, logs *event.DaemonSet
	worker       string
	small        *event.Rollout
}

// situations are what the rollout r is doing.
var situations = []struct {
	name  string
	given func(*fleet)
	want  event.Code
}{
	{"draining", func(*fleet) {}, event.MaxParallel},
	{"draining for a version", func(f *fleet) {
		f.Spec.Groups, f.Spec.Version = nil, &event.VersionSpec{Version: "v1.34.3", Verify: event.ByKubelet, MaxAttempts: 1}
	}, event.MaxParallel},
	{"paused", func(f *fleet) { f.Spec.Paused = true }, event.RolloutPaused},
	{"aborted", func(f *fleet) {
		f.Rollout.Controls.Abort = event.ControlRequest{Verb: event.Abort, Stamp: "1", Target: "new"}
	}, event.RolloutAborted},
	{"at a gate", func(f *fleet) { f.Spec.Gates = []event.Gate{{Name: "alerts"}} }, event.CheckingGates},
	{"in a wave", func(f *fleet) { f.Spec.Waves = []event.Wave{{Name: "canary", Size: event.Amount{Value: 2}}} }, event.LaterWave},
	{"waiting for pods", func(f *fleet) {
		f.Spec.WaitFor = &event.WaitFor{Pods: plannertest.Selector("tier", "web"), Timeout: time.Hour}
	}, event.WaitingForPods},
}

func newFleet(t testing.TB, nodes int, given func(*fleet)) *fleet {
	f := &fleet{Cluster: plannertest.New(t), t: t}
	f.Delete(f.Node)
	f.AddControlPlane("control").Version = "v1.34.3"
	f.driver = f.AddDaemonSet("driver")
	f.logs = &event.DaemonSet{Ref: plannertest.Ref("tenant", "logs"), Placement: plannertest.Anywhere()}
	f.Put(f.logs)
	f.Node = f.State.Node("control")
	f.AddDaemonPod(f.driver, "new")
	for i := range nodes {
		f.worker = fmt.Sprintf("n%04d", i)
		f.Node = f.AddNode(f.worker, "name="+f.worker)
		f.AddDaemonPod(f.driver, "old")
		f.AddDaemonPod(f.logs, "")
		f.AddPod("web-" + f.worker).Labels = plannertest.Labels("tier=web")
	}
	f.Spec.MaxParallel = event.Amount{Value: 10, Percent: true}
	f.small = f.AddRollout("small").Rollout
	f.small.Spec.Groups, f.small.Spec.Version = nil, &event.VersionSpec{Version: "patched", Verify: event.ByStep}
	f.small.Spec.NodeSelector, f.small.Spec.Paused = *plannertest.Selector("name", f.worker), true
	given(f)
	f.engine = engine.New(f.State, engine.Discard{})
	for landed := []event.Body{&event.TimeReached{}}; len(landed) > 0; {
		out := f.step(landed...)
		landed = nil
		for c := range out.Commands() {
			if c.Action == event.PatchNode {
				patched := *f.State.Node(c.Node.Name)
				patched.Marks = c.Patch.To
				landed = append(landed, &patched, &event.Result{CommandRef: c.Ref(), Outcome: event.Done})
			}
		}
	}
	return f
}

func (f *fleet) step(facts ...event.Body) engine.Output {
	var inputs []event.Input
	for _, fact := range facts {
		inputs = append(inputs, event.Input{Body: fact})
	}
	out, err := f.engine.Step(engine.Instant{Wall: f.Time}, inputs)
	require.NoError(f.t, err)
	return out
}

// comesAndGoes creates the object in an even round, and deletes it in an odd one.
func comesAndGoes(round int, o event.Object) event.Body {
	if round%2 == 0 {
		return o
	}
	return &event.Gone{Kind: o.Kind(), Ref: o.Identity()}
}

// noise is what can happen again and again, with the number of nodes that it can affect. Each round is a change.
var noise = []struct {
	name    string
	affects uint64
	fact    func(f *fleet, round int) event.Body
}{
	{"a tenant's DaemonSet", 0, func(f *fleet, round int) event.Body {
		edited := *f.logs
		edited.Generation = int64(round + 1)
		return &edited
	}},
	{"a tenant's revision", 0, func(f *fleet, round int) event.Body {
		return comesAndGoes(round, &event.Revision{Ref: plannertest.Ref("tenant", "logs-1"), DaemonSet: f.logs.UID})
	}},
	{"a DaemonSet beside the selected one", 0, func(_ *fleet, round int) event.Body {
		return comesAndGoes(round, &event.DaemonSet{Ref: plannertest.Ref("gpu", "exporter"), Placement: plannertest.Anywhere()})
	}},
	{"a revision beside the selected ones", 0, func(_ *fleet, round int) event.Body {
		return comesAndGoes(round, &event.Revision{Ref: plannertest.Ref("gpu", "exporter-1"), DaemonSet: "exporter"})
	}},
	{"the selected DaemonSet's labels", 0, func(f *fleet, round int) event.Body {
		edited := *f.driver
		edited.Labels = plannertest.Labels(fmt.Sprint("release=", round))
		return &edited
	}},
	{"a gate's answer", 0, func(f *fleet, round int) event.Body {
		return &event.GateAnswer{Rollout: f.Rollout.Ref, Gate: "alerts", Passes: round%2 == 1}
	}},
	{"another rollout's window", 0, func(f *fleet, round int) event.Body {
		return &event.WindowState{Rollout: f.small.Ref, Open: round%2 == 1}
	}},
	{"another rollout's spec", 1, func(f *fleet, round int) event.Body {
		edited := *f.small
		edited.Generation, edited.Spec.MaxFailed = int64(round+2), round
		return &edited
	}},
	{"a tenant's PDB", 0, func(_ *fleet, round int) event.Body {
		return comesAndGoes(round, &event.Budget{Ref: plannertest.Ref("tenant", "pdb")})
	}},
	{"a tenant's ResourceClaim", 0, func(_ *fleet, round int) event.Body {
		return comesAndGoes(round, &event.ResourceClaim{Ref: plannertest.Ref("tenant", "gpus")})
	}},
	{"a tenant's refused pod", 0, func(f *fleet, round int) event.Body {
		return comesAndGoes(round, &event.CreateFailure{Ref: plannertest.Ref("tenant", "logs.1"), Owner: f.logs.UID})
	}},
	{"a tenant's pod", 1, func(f *fleet, round int) event.Body {
		return comesAndGoes(round, &event.Pod{Ref: plannertest.Ref("tenant", "task"), Node: f.worker, Controller: "Job", Finished: true})
	}},
	{"a worker's volumes", 1, func(f *fleet, round int) event.Body {
		edited := *f.State.Node(f.worker)
		edited.VolumesInUse = []string{fmt.Sprint(round)}
		return &edited
	}},
	{"the API server's version", 0, func(_ *fleet, round int) event.Body {
		return &event.Server{Version: fmt.Sprint("v1.34.", 3+round%2)}
	}},
}

func TestAFactVisitsOnlyTheNodesThatItCanAffect(t *testing.T) {
	for _, situation := range situations {
		t.Run(situation.name, func(t *testing.T) {
			const workers = 40
			f := newFleet(t, workers, situation.given)
			require.Equal(t, situation.want, f.RolloutStatus("r").Reason.Code)
			for _, n := range noise {
				t.Run(n.name, func(t *testing.T) {
					for round := range 4 {
						out := f.step(n.fact(f, round))
						require.NotEmpty(t, out.Batch)
						require.Equal(t, n.affects, out.Visits)
					}
				})
			}
			require.Greater(t, f.step(&event.ClockJumped{}).Visits, uint64(workers), "a fact that can affect any node")
		})
	}
}

// BenchmarkNoise reports what one batch with one fact costs at 5,000 nodes, and that as a multiple of its cost at 100.
// It leaves out the write to disk, which is the same for both.
func BenchmarkNoise(b *testing.B) {
	for _, situation := range situations {
		b.Run(situation.name, func(b *testing.B) {
			fleets := [...]*fleet{newFleet(b, 100, situation.given), newFleet(b, 5000, situation.given)}
			for _, n := range noise {
				b.Run(n.name, func(b *testing.B) {
					var times [len(fleets)][]time.Duration
					for b.Loop() {
						for i, f := range fleets {
							began := time.Now()
							f.step(n.fact(f, 0))
							f.step(n.fact(f, 1))
							times[i] = append(times[i], time.Since(began)/2)
						}
					}
					small, large := median(times[0]), median(times[1])
					b.ReportMetric(large, "ns/op")
					b.ReportMetric(large/small, "times-100-nodes")
				})
			}
		})
	}
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}
