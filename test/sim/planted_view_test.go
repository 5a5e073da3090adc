package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// These faults are about a restored etcd, a watch that is down and a frozen process. finding is
// what `rollbook audit` reports, if a journal can show the fault.
var plantedInView = []struct {
	name       string
	promise    check.Promise
	wantDetail string
	finding    audit.Promise
	scenario   func(fixture)
	hooks      sim.Hooks
}{
	{"a node's list judged by its versions", check.TrueView, "and its claim", "", restoreAfterTheRun, withoutListing(event.Nodes)},
	{"a rollout's list judged by its versions", check.TrueView, "generation", "", restoreAfterTheRun, withoutListing(event.Rollouts)},
	{"a pod that stays terminating", check.TrueView, "for terminating", "", restoreAfterAnEviction, withoutListing(event.Pods)},
	{"a list that is not consistent", check.TrueView, "there was none", "", listAgain, listsOldNodes},
	{"an eviction retried while a watch is down", check.TrueView, "after the view was lost", audit.Controls, pauseWhileAWatchIsDown, alwaysUpToDate},
	{"an eviction retried straight after a freeze", check.TrueView, "caught up", "", freezeBeforeARetry, alwaysUpToDate},
	{"a soak that runs through a freeze", check.Permitted, "soaked for only", audit.Waves, freezeDuringASoak, freezeUnnoticed},
	{"minReady that runs through a freeze", check.HealthyFirst, "minReady", "", freezeDuringMinReady, freezeUnnoticed},
	{"a timeout that runs through a freeze", check.FairClock, "DrainTimeout", "", freezeDuringADrain, freezeUnnoticed},
	{"a gate's pass from before a freeze", check.Permitted, "gates have not just passed", "", freezeWhileAGateIsAsked, undatedResults},
	{"a live read from before a freeze", check.TrueView, "read from before a freeze", "", freezeDuringALiveRead, undatedResults},
}

func TestPlantedFaultsOfTheViewAreCaught(t *testing.T) {
	for _, p := range plantedInView {
		t.Run(p.name, func(t *testing.T) {
			for seed := uint64(1); seed <= 5; seed++ {
				require.Nil(t, runOnce(t, seed, sim.Options{Thorough: true, Audit: true}, p.scenario).Violation, "seed %d fails without the fault too", seed)
			}
			var report *audit.Report
			v := runOnce(t, 1, sim.Options{Hooks: p.hooks}, func(s fixture) {
				p.scenario(s)
				s.RunUntilIdle()
				var err error
				report, err = s.AuditAfter(2 * time.Minute)
				require.NoError(t, err)
			}).Violation
			require.NotNil(t, v)
			require.Equal(t, p.promise, v.Promise, v.Detail)
			require.Contains(t, v.Detail, p.wantDetail)
			if p.finding != "" {
				require.NotEmpty(t, report.Findings)
				require.Equal(t, p.finding, report.Findings[0].Promise, report.Findings[0].Detail)
			}
		})
	}
}

var alwaysUpToDate = sim.Hooks{UpToDate: func(bool) bool { return true }}

var freezeUnnoticed = sim.Hooks{Instant: func(at engine.Instant) engine.Instant {
	at.Frozen = 0
	return at
}}

var undatedResults = sim.Hooks{Inputs: func(_ *state.State, inputs []event.Input) []event.Input {
	return changed(inputs, func(in *event.Input) { in.Began = 0 })
}}

// withoutListing keeps the engine from knowing that a list of the kind begins.
func withoutListing(kind event.Kind) sim.Hooks {
	return sim.Hooks{Inputs: func(_ *state.State, inputs []event.Input) []event.Input {
		return slices.DeleteFunc(inputs, func(in event.Input) bool { return in.Listing == kind })
	}}
}

// listsOldNodes gives each node of a list the lowest resourceVersion, as a cache that is far behind would.
var listsOldNodes = sim.Hooks{Inputs: func(s *state.State, inputs []event.Input) []event.Input {
	return changed(inputs, func(in *event.Input) {
		if _, isNode := in.Body.(*event.Node); isNode && s.RolloutStatus("driver") != nil && !s.Synced() {
			in.Version = 1
		}
	})
}}

func listAgain(s fixture) {
	s.addRollout(defaultSpec)
	s.RunUntilIdle()
	s.BreakWatch(event.Nodes, time.Minute)
	s.Wait(2 * time.Minute)
}

func restoreAfterTheRun(s fixture) {
	r := s.addRollout(defaultSpec)
	s.waitForPhase(event.Verifying)
	backup := s.BackUpEtcd()
	s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.MaxFailed++ })
	s.RunUntilIdle()
	s.RestoreEtcd(backup, 0)
}

func restoreAfterAnEviction(s fixture) {
	pod, _ := s.addProtectedPod(1)
	pod.Stuck = true
	backup := s.BackUpEtcd()
	s.addRollout(defaultSpec)
	require.True(s.t, s.Until(func() bool { return pod.Terminating }))
	s.Wait(time.Second)
	s.RestoreEtcd(backup, 0)
	s.Wait(10 * time.Second)
	pod.Stuck = false
	s.addRollout(defaultSpec)
}

// addProtectedPod adds a pod with a PDB. That is an operator's, so that a drain keeps trying while it is closed.
func (s fixture) addProtectedPod(maxUnavailable int) (*model.Pod, *model.PDB) {
	web := s.Cluster.AddWorkload(model.Workload{App: "web", Controller: model.ReplicaSet, Replicas: 1})
	pdb := s.Cluster.AddPDB(web, maxUnavailable)
	pdb.Owned = true
	s.RunUntilIdle()
	return s.Cluster.Pods[len(s.Cluster.Pods)-1], pdb
}

// blockDrain returns once an eviction has been refused. allow opens the PDB.
func (s fixture) blockDrain(change func(*event.Spec)) (r *model.Rollout, allow func()) {
	pod, pdb := s.addProtectedPod(1)
	r = s.addRollout(change)
	require.True(s.t, s.Until(func() bool { return s.Cluster.Node(pod.Node).Marks.Cordoned }))
	pdb.MaxUnavailable, pdb.Allowed = 0, 0
	s.Wait(time.Second)
	require.False(s.t, pod.Terminating)
	return r, func() {
		pdb.MaxUnavailable = 1
		s.Cluster.Resync()
	}
}

func (s fixture) setPaused(r *model.Rollout, paused bool) {
	s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Paused = paused })
}

func pauseWhileAWatchIsDown(s fixture) {
	r, allow := s.blockDrain(defaultSpec)
	s.BreakWatch(event.Revisions, 2*time.Minute)
	s.After(time.Second, func() { s.setPaused(r, true) })
	s.After(20*time.Second, allow)
	s.After(3*time.Minute, func() { s.setPaused(r, false) })
}

func freezeBeforeARetry(s fixture) {
	_, allow := s.blockDrain(defaultSpec)
	s.Freeze(8 * time.Second)
	s.Wait(time.Minute)
	allow()
}

func freezeDuringASoak(s fixture) {
	s.addRollout(func(spec *event.Spec) {
		spec.Waves = []event.Wave{{Name: "canary", Size: event.Amount{Value: 1}, Soak: 10 * time.Minute}}
	})
	require.True(s.t, s.Until(func() bool { return s.View().RolloutStatus("driver") != nil && s.rolloutReason() == event.Soaking }))
	s.Freeze(10 * time.Minute)
}

func freezeDuringMinReady(s fixture) {
	s.addRollout(func(spec *event.Spec) { spec.MinReady = 12 * time.Second })
	node := s.waitForPhase(event.Verifying)
	require.True(s.t, s.Until(func() bool { return s.View().Progress.Get("driver", node.Name).Reason.Code == event.MinReady }))
	s.Freeze(12 * time.Second)
}

func freezeDuringADrain(s fixture) {
	_, allow := s.blockDrain(func(spec *event.Spec) { spec.Drain.Timeout, spec.Drain.FailOnTimeout = time.Minute, true })
	s.Freeze(10 * time.Minute)
	s.Wait(10*time.Minute + 10*time.Second)
	allow()
}

func freezeWhileAGateIsAsked(s fixture) {
	s.ClosedGates["alerts"] = true
	s.addRollout(func(spec *event.Spec) { spec.Gates = []event.Gate{{Name: "alerts", Hash: "1"}} })
	s.Wait(time.Minute)
	clear(s.ClosedGates)
	require.True(s.t, s.Until(func() bool { return s.HasUnhandledResult(event.CheckGates) }))
	s.Freeze(10 * time.Second)
}

func freezeDuringALiveRead(s fixture) {
	s.addRollout(defaultSpec)
	require.True(s.t, s.Until(func() bool { return s.HasUnhandledResult(event.Confirm) }))
	s.Freeze(10 * time.Second)
}
