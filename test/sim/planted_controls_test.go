package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

func TestPlantedFaultsOfAbortsAndBrokenNodesAreCaught(t *testing.T) {
	for _, p := range []struct {
		name       string
		promise    check.Promise
		wantDetail string
		// inAudit is empty if a journal cannot show the fault.
		inAudit  audit.Promise
		scenario func(fixture)
		hooks    sim.Hooks
	}{
		{"an abort spent by a DaemonSet that joins", check.Permitted, "still has that template", audit.Controls, abortAndJoin, sim.Hooks{Inputs: forgetAbortedTemplates}},
		{"a broken node taken for healthy", check.Permitted, "could go instead", "", withBrokenNode, withChangedInput(func(p *event.Pod) { p.Ready = p.Ready || p.Restarts > 0 })},
		{"a healthy node taken for broken", check.Budget, "though it is healthy", audit.Budget, func(s fixture) { s.addRollout(defaultSpec) },
			withChangedInput(func(p *event.Pod) { p.Ready = p.Ready && p.Revision != "v1+" })},
	} {
		t.Run(p.name, func(t *testing.T) {
			runScript(t, p.scenario)
			var world *sim.World
			hooks, rewrite := withTrueFacts(p.hooks)
			v := runOnce(t, 1, sim.Options{Hooks: hooks}, func(s fixture) { world = s.World; p.scenario(s) }).Violation
			require.NotNil(t, v)
			require.Equal(t, p.promise, v.Promise, v.Detail)
			require.Contains(t, v.Detail, p.wantDetail)
			if p.inAudit != "" {
				report, err := world.Audit(rewrite)
				require.NoError(t, err)
				require.NotEmpty(t, report.Findings)
				require.Equal(t, p.inAudit, report.Findings[0].Promise)
			}
		})
	}
}

// abortAndJoin adds a DaemonSet that has outdated pods to an aborted rollout, which gives it a new target.
func abortAndJoin(s fixture) {
	other := s.Cluster.AddDaemonSet("gpu", "other", "other", model.Template{Image: "o1"}, true)
	s.RunUntilIdle()
	s.Cluster.SetTemplate(other, model.Template{Image: "o2"})
	r := s.addRollout(func(spec *event.Spec) {
		spec.Groups[0].Names, spec.Groups[0].Selector = nil, model.Select("app", "driver")
	})
	s.waitForPhase(event.Verifying)
	s.RequestControl(r, event.Abort, s.Target(r), "")
	s.RunUntilIdle()
	s.Cluster.Relabel(other, "driver")
	s.RunUntilIdle()
	s.Resume(r)
}

// forgetAbortedTemplates lets an abort expire when any DaemonSet changes.
func forgetAbortedTemplates(before *state.State, inputs []event.Input) []event.Input {
	for _, in := range inputs {
		if _, changed := in.Body.(*event.DaemonSet); changed {
			if status := before.RolloutStatus("driver"); status != nil && status.Phase == event.Aborted {
				spent := *status
				spent.Controls.ExpiredAbort, spent.Controls.AbortedSets = spent.Controls.Abort, nil
				return append(inputs, event.Input{Body: &spent})
			}
		}
	}
	return inputs
}

func withBrokenNode(s fixture) {
	pod := s.Cluster.PodsOn("a")[0]
	s.Cluster.EditPod(pod, func() { pod.Broken = true })
	s.Wait(time.Minute)
	s.addRollout(func(spec *event.Spec) { spec.MaxUnavailable = event.Amount{Value: 2} })
}

// The ignored label gives the aborted template a new name, in the same batch in which the target changes.
func TestAnAbortFollowsItsTemplateWhileADaemonSetJoins(t *testing.T) {
	runScript(t, func(s fixture) {
		driver := s.Cluster.DaemonSets[0]
		r := s.addRollout(func(spec *event.Spec) {
			spec.Groups[0].Names, spec.Groups[0].Selector = nil, model.Select("app", "driver")
		})
		s.waitForPhase(event.Verifying)
		s.RequestControl(r, event.Abort, s.Target(r), "")
		s.RunUntilIdle()
		s.Outage(time.Minute)
		s.Wait(20 * time.Second)
		s.Cluster.SetTemplate(driver, model.Template{Image: "v2", Chart: "c2"})
		s.Cluster.Relabel(s.Cluster.AddDaemonSet("gpu", "other", "other", model.Template{Image: "o1"}, true), "driver")
		s.RunUntilIdle()
		require.Equal(t, event.RolloutAborted, s.rolloutReason())
		s.Resume(r)
	})
}
