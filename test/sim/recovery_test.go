package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/model"
)

// If the simulated operator overlooks a blocker, the checker wrongly reports that rollbook broke Progress. Fewer than one seed
// in 1,000 reaches each of these cases, so they have scripts.

func TestTheOperatorFixesADeferredNodeThatUsesUpMaxUnavailable(t *testing.T) {
	runScript(t, func(s fixture) {
		driver := s.Cluster.DaemonSets[0]
		s.Cluster.SetTemplate(driver, model.Template{Image: model.Crashing})
		s.RunUntilIdle()
		s.Cluster.Terminate(s.Cluster.PodsOn("a")[0])
		s.Cluster.EditNode(s.a, func() { s.a.Marks.Skip = true })
		s.RunUntilIdle()
		s.Cluster.SetTemplate(driver, model.Template{Image: "v3"})
		s.addRollout(defaultSpec)
		s.RunUntilIdle()
		require.Equal(t, event.MaxUnavailable, s.rolloutReason())
		s.Recover()
	})
}

func TestTheOperatorGivesADaemonSetBackToANodeWhoseFailureWasAdopted(t *testing.T) {
	runScript(t, func(s fixture) {
		driver := s.Cluster.DaemonSets[0]
		s.Cluster.SetTemplate(driver, model.Template{Image: model.Unpullable})
		s.RunUntilIdle()
		s.addRollout(func(spec *event.Spec) {
			spec.Groups = []event.Group{{Namespace: "gpu", Selector: model.Select("app", "driver"), ReplaceOrphans: true}}
			spec.Groups[0].OrphanSelector, spec.ReadyTimeout = spec.Groups[0].Selector, time.Minute
		})
		failed := s.waitForPhase(event.Failed)
		s.RunUntilIdle()

		// A migration leaves the node out.
		s.Kill()
		s.LoseJournal()
		s.Cluster.EditNode(failed, func() { failed.SetPool("other") })
		s.Cluster.OrphanDaemonSet(driver)
		s.Cluster.AddDaemonSet("gpu", "driver-new", "driver", model.Template{Image: "v3", Pool: "pool"}, true)
		s.Start()
		s.RunUntilIdle()
		require.Equal(t, event.Adopted, s.View().Progress.Get("driver", failed.Name).Reason.Code)
		s.Recover()
	})
}

func TestTheOperatorDeletesAnOrphanThatKeepsABaselinesPodAway(t *testing.T) {
	runScript(t, func(s fixture) {
		s.addRollout(defaultSpec)
		s.RunUntilIdle()
		spec := sim.Spec("", "")
		spec.Groups, spec.Version = nil, &event.VersionSpec{Version: "may", Verify: event.ByReboot, MaxAttempts: 1}
		s.Cluster.Steps.Verify = event.ByReboot
		s.Cluster.AddRollout("os", spec)
		require.True(t, s.Until(func() bool { return s.a.Marks.Agent.To != "" }))
		s.Cluster.Detach(s.Cluster.PodsOn("a")[0])
		s.RunUntilIdle()
		require.Equal(t, event.Failed, s.View().Progress.Get("os", "a").Phase)
		s.Recover()
	})
}

func TestTheOperatorTakesBackAHeldNodeThatNoRolloutAdopts(t *testing.T) {
	runScript(t, func(s fixture) {
		driver := s.Cluster.DaemonSets[0]
		s.onlyNodeA()
		s.Cluster.SetTemplate(driver, model.Template{Image: model.Crashing})
		s.addRollout(defaultSpec)
		s.waitForPhase(event.Failed)
		hardware := s.addMaintenance(defaultSpec)
		s.setHold(s.a, "fan")
		require.True(t, s.awaitHandOver(s.a))
		s.Cluster.DeleteRollout(hardware, false)
		s.RunUntilIdle()
		require.Len(t, s.a.Marks.Claim.Abandoned, 1)
		s.Recover()
	})
}

func TestTheOperatorPlacesTheHookOfARepair(t *testing.T) {
	runScript(t, func(s fixture) {
		driver := s.Cluster.DaemonSets[0]
		s.onlyNodeA()
		s.Cluster.SetTemplate(driver, model.Template{Image: model.Crashing})
		r := s.addRollout(defaultSpec)
		s.waitForPhase(event.Failed)
		for _, n := range s.Cluster.Nodes[1:] {
			s.Cluster.EditNode(n, func() { n.Marks.Cordoned = true })
		}
		hook := event.Hook{Name: "ceph", Before: event.HookAction{Job: "enter"}, Timeout: time.Minute}
		s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.Hooks, spec.MaxUnavailable.Value = []event.Hook{hook}, 3 })
		s.Cluster.SetTemplate(driver, model.Template{Image: "v3"})
		s.Wait(5 * time.Minute)
		row := s.View().Progress.Get("driver", "a")
		require.Equal(t, event.Failed, row.Phase)
		require.Equal(t, event.BeforeHookTimeout, row.Reason.Code)
		s.Recover()
	})
}
