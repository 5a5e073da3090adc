package sim

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// addSecondVersionRollout adds a rollout of the operating system on the same nodes. Mostly, both use the nodes' agents.
func (s *scenario) addSecondVersionRollout(first *event.VersionSpec) {
	spec := s.randomVersionSpec()
	second := spec.Version
	if s.random.Chance(0.6) {
		s.cover("two rollouts on one agent")
		first.Job, second.Job = "", ""
	} else if second.Job != "" {
		second.Job = "patch"
	}
	// If the versions have the same name, the agent's release annotation cannot tell the rollouts apart.
	if second.Verify = first.Verify; first.Verify == event.ByKubelet || s.random.Chance(0.6) {
		second.Version, second.Verify = "march", model.Pick(s.random, event.ByReboot, event.ByStep)
		s.Cluster.Steps.VerifyByVersion = map[string]event.Verify{second.Version: second.Verify}
	}
	s.specs = append(s.specs, namedSpec{"os", spec})
}
