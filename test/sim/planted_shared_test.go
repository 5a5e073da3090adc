package sim_test

import (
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

func TestPlantedFaultsOfSharedNodesAndMinReadyAreCaught(t *testing.T) {
	for name, p := range map[string]struct {
		promise    check.Promise
		wantDetail string
		scenario   func(fixture)
		hooks      sim.Hooks
	}{
		"another rollout's answer taken":   {check.HealthyFirst, "another rollout's step", twoRolloutsOnOneAgent, sim.Hooks{Output: giveAnswerToFailedStep}},
		"minReady counted in readyTimeout": {check.FairClock, "got ReadyTimeout", longMinReady, sim.Hooks{Inputs: timeOutDuringMinReady}},
		"the servers' rollout overlooked": {check.Explained, "another rollout upgrades", serversAndWorkers, withChangedInput(func(r *event.Rollout) {
			r.Deleting = r.Name == "servers"
		})},
	} {
		t.Run(name, func(t *testing.T) {
			runScript(t, p.scenario)
			v := runOnce(t, 1, sim.Options{Hooks: p.hooks}, p.scenario).Violation
			require.NotNil(t, v)
			require.Equal(t, p.promise, v.Promise, v)
			require.Contains(t, v.Detail, p.wantDetail)
		})
	}
}

// twoRolloutsOnOneAgent has a step fail on a node, and then a second rollout's step succeed there.
func twoRolloutsOnOneAgent(s fixture) {
	// A faulty step may only be slow, so it can take several nodes until one fails.
	for _, name := range []string{"d", "e", "f", "g", "h", "i"} {
		s.Cluster.AddNode(name, "pool", false)
	}
	s.RunUntilIdle()
	s.Cluster.Steps.FaultProbability = 1
	s.addVersionRollout(event.ByStep)
	first := s.Cluster.Rollout("driver")
	s.waitForPhase(event.Failed)
	s.Cluster.Steps.FaultProbability = 0
	s.Cluster.FailHungSteps()
	s.Cluster.AddRollout("os", first.Spec)
	s.RunUntilIdle()
	s.Recover()
}

// giveAnswerToFailedStep has the patch that records a step's success make another rollout's failed step the latest again.
func giveAnswerToFailedStep(out engine.Output) engine.Output {
	for _, e := range out.Batch {
		if c, ok := e.Body.(*event.Command); ok && c.Patch != nil && c.Patch.To.Installed != c.Patch.From.Installed {
			for _, h := range c.Patch.To.Claim.Holders {
				if h.Step != nil && h.Step.Failed {
					c.Patch.To.Claim.LastStep = h.Step.Task.ID
				}
			}
		}
	}
	return out
}

func serversAndWorkers(s fixture) {
	s.Cluster.Steps.Verify = event.ByKubelet
	s.Cluster.AddNode("server", "servers", true)
	s.RunUntilIdle()
	for _, pool := range []string{"servers", "pool"} {
		spec := sim.Spec("", "")
		spec.Groups, spec.NodeSelector = nil, *model.Select("pool", pool)
		spec.Version = &event.VersionSpec{Version: "v1.34.0", Verify: event.ByKubelet, MaxAttempts: 1}
		s.Cluster.AddRollout(pool, spec)
	}
}

func longMinReady(s fixture) {
	s.addRollout(func(spec *event.Spec) { spec.MinReady, spec.ReadyTimeout = 10*time.Minute, 3*time.Minute })
}

// timeOutDuringMinReady ends readyTimeout when it would end if the time spent Ready counted.
func timeOutDuringMinReady(before *state.State, inputs []event.Input) []event.Input {
	for row := range before.Progress.All() {
		if r := before.Rollout(row.Rollout); row.Reason.Code == event.MinReady && before.Steady.Sub(row.Work.StepAt) >= r.Spec.ReadyTimeout {
			over := *r
			over.Spec.ReadyTimeout = 0
			return append(inputs, event.Input{Body: &over})
		}
	}
	return inputs
}
