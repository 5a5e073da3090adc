package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/model"
)

// A blocker that the simulated person overlooks is reported as rollbook's breach of Progress.
// Seeds reach each of these less than once in 1,000.

func TestThePersonMendsADeferredNodeThatUsesUpMaxUnavailable(t *testing.T) {
	script(t, func(s stage) {
		driver := s.Cluster.DaemonSets[0]
		s.Cluster.SetTemplate(driver, model.Template{Image: model.Crashing})
		s.Rest()
		s.Cluster.Terminate(s.Cluster.PodsOn("a")[0])
		s.Cluster.EditNode(s.a, func() { s.a.Marks.Skip = true })
		s.Rest()
		s.Cluster.SetTemplate(driver, model.Template{Image: "v3"})
		s.roll(asIs)
		s.Rest()
		require.Equal(t, event.MaxUnavailable, s.standing())
		s.Recover()
	})
}

func TestThePersonGivesADaemonSetBackToANodeWhoseFailureWasAdopted(t *testing.T) {
	script(t, func(s stage) {
		driver := s.Cluster.DaemonSets[0]
		s.Cluster.SetTemplate(driver, model.Template{Image: model.Unpullable})
		s.Rest()
		s.roll(func(spec *event.Spec) {
			spec.Groups = []event.Group{{Namespace: "gpu", Selector: model.Select("app", "driver"), ReplaceOrphans: true}}
			spec.Groups[0].OrphanSelector, spec.ReadyTimeout = spec.Groups[0].Selector, time.Minute
		})
		failed := s.reach(event.Failed)
		s.Rest()

		// A migration leaves the node out.
		s.Kill()
		s.LoseJournal()
		s.Cluster.EditNode(failed, func() { failed.SetPool("other") })
		s.Cluster.OrphanDaemonSet(driver)
		s.Cluster.AddDaemonSet("gpu", "driver-new", "driver", model.Template{Image: "v3", Pool: "pool"}, true)
		s.Start()
		s.Rest()
		require.Equal(t, event.Adopted, s.View().Progress.Get("driver", failed.Name).Reason.Code)
		s.Recover()
	})
}

func TestThePersonDeletesAnOrphanThatKeepsABaselinesPodAway(t *testing.T) {
	script(t, func(s stage) {
		s.roll(asIs)
		s.Rest()
		spec := sim.Spec("", "")
		spec.Groups, spec.Version = nil, &event.VersionSpec{Version: "may", Verify: event.ByReboot, MaxAttempts: 1}
		s.Cluster.Steps.Verify = event.ByReboot
		s.Cluster.AddRollout("os", spec)
		require.True(t, s.Until(func() bool { return s.a.Marks.Agent.To != "" }))
		s.Cluster.Detach(s.Cluster.PodsOn("a")[0])
		s.Rest()
		require.Equal(t, event.Failed, s.View().Progress.Get("os", "a").Phase)
		s.Recover()
	})
}
