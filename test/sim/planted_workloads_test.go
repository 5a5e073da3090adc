package sim_test

import (
	"context"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// plantedInWorkloads are faults in prepare, gangs, patience, the workload limit and the order of a drain. Each script passes without its fault.
var plantedInWorkloads = []struct {
	name       string
	promise    check.Promise
	wantDetail string
	scenario   func(fixture)
	hooks      sim.Hooks
}{
	{"a failing pull taken for done", check.Prepared, "has not pulled", mistypedTag, withChangedInput(func(p *event.Pod) {
		if p.IsPullPod() && p.Pull != "" {
			p.Pull = event.PullDone
		}
	})},
	{"a running prepare Job taken for done", check.Prepared, "no prepare Job", prepareJob, withChangedInput(func(j *event.Job) { j.Succeeded = !j.Unstarted })},
	{"a pull pod not deleted", check.Progress, "pull pod", mistypedTag, withWrappedCluster(func(c guard.Cluster) guard.Cluster { return keepsPullPods{c} })},
	{"together ignored", check.Together, "is not cordoned", gangWithRefusedNode, withChangedSpec(func(spec *event.Spec) { spec.Together = nil })},
	{"a domain's together ignored", check.Together, "without", cliques, withChangedSpec(func(spec *event.Spec) { spec.Topology = nil })},
	{"a gang's unclaimed node not waited for", check.Together, "is not cordoned", gangWithRefusedNode, sim.Hooks{Inputs: skipRefusedNodes}},
	{"the workload limit ignored", check.Budget, "replicas of", slowReplicas, withChangedSpec(func(spec *event.Spec) { spec.WorkloadLimit = event.Amount{} })},
	{"a pending replica taken for back", check.Budget, "(1 evicted)", slowReplicas, withChangedInput(func(p *event.Pod) { p.Ready = p.Ready || p.Pending })},
	{"a full cluster tried again", check.Patience, "Unschedulable", fullCluster, sim.Hooks{Inputs: forgetCauses}},
	{"a refused claim tried again", check.Patience, "ClaimRefused", refusedClaim, sim.Hooks{Inputs: forgetCauses}},
	{"a pull that timed out tried again", check.Patience, "prepares a again", slowPull, sim.Hooks{Inputs: forgetCauses}},
	{"a budget that the release opens taken for a change", check.Patience, "until the timeout", operatorClosesBudget, withChangedInput(func(b *event.Budget) {
		b.Owned, b.NeverAllows = false, false
	})},
	{"a critical pod evicted with the others", check.DrainedFirst, "lower order", podsInOrder, withChangedInput(func(p *event.Pod) { p.Critical = false })},
	{"drain.delay ignored", check.DrainedFirst, "drain.delay", podsInOrder, withChangedSpec(func(spec *event.Spec) { spec.Drain.Delay = 0 })},
	{"an awaited pod evicted", check.Permitted, "goes by itself", podsInOrder, withChangedSpec(func(spec *event.Spec) {
		spec.Drain.Rules = []event.DrainRule{{Pods: model.Select("app", "mount"), Action: event.DrainForce}}
	})},
	{"a pod's annotation missed", check.Permitted, "waitFor", annotatedJob, withChangedInput(func(p *event.Pod) { p.Annotations = nil })},
}

func TestPlantedFaultsOfWorkloadsAreCaught(t *testing.T) {
	for _, p := range plantedInWorkloads {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			for seed := uint64(1); seed <= 4; seed++ {
				require.Nil(t, runOnce(t, seed, sim.Options{Thorough: true, Audit: true}, p.scenario).Violation, "seed %d fails without the fault too", seed)
			}
			v := runOnce(t, 1, sim.Options{Hooks: p.hooks}, p.scenario).Violation
			require.NotNil(t, v)
			require.Equal(t, p.promise, v.Promise, v)
			require.Contains(t, v.Detail, p.wantDetail)
		})
	}
}

func withChangedSpec(change func(*event.Spec)) sim.Hooks {
	return withChangedInput(func(r *event.Rollout) { change(&r.Spec) })
}

// addFullWorkload gives each node room for perNode pods of the workload, and fills that room. The room then grows to roomAfter.
func (s fixture) addFullWorkload(w model.Workload, perNode, roomAfter int32) *model.Workload {
	setRoom := func(pods int32) {
		for _, n := range s.Cluster.Nodes {
			s.Cluster.EditNode(n, func() { n.Compute.MilliCPU = pods })
		}
	}
	setRoom(perNode)
	w.Replicas, w.MilliCPU = int(perNode)*len(s.Cluster.Nodes), 1
	added := s.Cluster.AddWorkload(w)
	s.RunUntilIdle()
	setRoom(roomAfter)
	return added
}

func allAtOnce(spec *event.Spec) {
	spec.MaxParallel, spec.MaxUnavailable = event.Amount{Value: 3}, event.Amount{Value: 3}
}

func mistypedTag(s fixture) {
	driver := s.Cluster.DaemonSets[0]
	s.Cluster.SetTemplate(driver, model.Template{Image: model.Unpullable})
	s.addRollout(func(spec *event.Spec) { spec.Prepare = &event.Prepare{Images: true, Timeout: time.Hour} })
	s.Wait(5 * time.Minute)
	s.Cluster.SetTemplate(driver, model.Template{Image: "v3"})
}

func prepareJob(s fixture) {
	s.addRollout(func(spec *event.Spec) { spec.Prepare = &event.Prepare{Job: "warm", Timeout: time.Hour} })
}

func slowPull(s fixture) {
	s.a.SlowRegistry = true
	s.addRollout(func(spec *event.Spec) { spec.Prepare = &event.Prepare{Images: true, Timeout: 10 * time.Second} })
	s.Wait(5 * time.Minute)
	s.a.SlowRegistry = false
}

func refusedClaim(s fixture) {
	s.a.RefusesClaims = true
	s.addRollout(defaultSpec)
	s.Wait(5 * time.Minute)
	s.a.RefusesClaims = false
}

func gangWithRefusedNode(s fixture) {
	s.addFullWorkload(model.Workload{App: "train", Controller: model.Job, Gang: "train"}, 1, 1)
	s.a.RefusesClaims = true
	s.addRollout(func(spec *event.Spec) {
		spec.Together = []string{model.GangLabel}
		allAtOnce(spec)
	})
	s.Wait(5 * time.Minute)
	s.a.RefusesClaims = false
}

func cliques(s fixture) {
	s.Cluster.CliqueApp = "driver"
	s.a.Clique, s.Cluster.Node("c").Clique = "p", "p"
	s.Cluster.Resync()
	s.RunUntilIdle()
	s.addRollout(func(spec *event.Spec) {
		spec.Topology = []event.Topology{{Key: model.CliqueLabel, Together: true}}
		spec.MaxParallel, spec.MaxUnavailable = event.Amount{Value: 2}, event.Amount{Value: 2}
	})
}

func slowReplicas(s fixture) {
	s.addFullWorkload(model.Workload{App: "web", Controller: model.ReplicaSet}, 1, 3).Slow = true
	s.addRollout(allAtOnce)
}

func shortDrain(spec *event.Spec) { spec.Drain.Timeout = 20 * time.Second }

func fullCluster(s fixture) {
	s.Cluster.AddPDB(s.addFullWorkload(model.Workload{App: "web", Controller: model.ReplicaSet}, 2, 2), 1)
	s.addRollout(shortDrain)
	s.WatchWhileBlocked()
	s.Recover()
}

func operatorClosesBudget(s fixture) {
	s.Cluster.AddOperatorPDB(s.addFullWorkload(model.Workload{App: "db", Controller: model.StatefulSet}, 1, 3), model.ClosesWithCordon)
	s.addRollout(func(spec *event.Spec) {
		shortDrain(spec)
		spec.Drain.Delay = 5 * time.Second
	})
	s.WatchWhileBlocked()
	s.Recover()
}

func podsInOrder(s fixture) {
	s.addFullWorkload(model.Workload{App: "mount", Controller: model.Bare, Helper: true}, 1, 1)
	s.Cluster.AddWorkload(model.Workload{App: "db", Controller: model.StatefulSet, Replicas: 6, UsesHelper: true})
	s.Cluster.AddWorkload(model.Workload{App: "store", Controller: model.ReplicaSet, Replicas: 6, Critical: true})
	s.RunUntilIdle()
	s.addRollout(func(spec *event.Spec) {
		spec.Drain.Delay, spec.Drain.Rules = time.Minute, []event.DrainRule{{Pods: model.Select("app", "mount"), Action: event.DrainAwait}}
	})
}

func annotatedJob(s fixture) {
	const busy = "example.com/busy=true"
	s.Cluster.AddWorkload(model.Workload{App: "batch", Controller: model.Job, Replicas: 1, Annotation: busy})
	s.RunUntilIdle()
	s.addRollout(func(spec *event.Spec) { spec.WaitFor = &event.WaitFor{Annotations: []string{busy}, Cordon: true} })
	s.Wait(5 * time.Minute)
	s.Recover()
}

// forgetCauses imitates a planner that does not remember why it set a node aside, by telling it that the rollout was edited.
func forgetCauses(before *state.State, inputs []event.Input) []event.Input {
	for row := range before.Progress.All() {
		if r := before.Rollout(row.Rollout); row.Phase == event.Pending && row.FailedDrain.Generation == r.Generation {
			edited := *r
			edited.Generation++
			return append(inputs, event.Input{Body: &edited, Version: math.MaxUint32})
		}
	}
	return inputs
}

// skipRefusedNodes takes a node out of its gang once its claim has been refused.
func skipRefusedNodes(before *state.State, inputs []event.Input) []event.Input {
	for _, in := range inputs {
		if result, ok := in.Body.(*event.Result); ok && result.Action == event.PatchNode && result.Outcome == event.Denied {
			skipped := *before.Node(result.Node)
			skipped.Marks.Skip = true
			inputs = append(inputs, event.Input{Body: &skipped, Version: math.MaxUint32})
		}
	}
	return inputs
}

// keepsPullPods answers the deletion of a pull pod without sending it.
type keepsPullPods struct{ guard.Cluster }

func (c keepsPullPods) DeletePod(ctx context.Context, pod event.Ref) error {
	if strings.HasPrefix(pod.Name, event.PullPodPrefix) {
		return nil
	}
	return c.Cluster.DeletePod(ctx, pod)
}
