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

// serversName is a rollout of the control plane's kubelets. Where it exists, the rollout versionName has only the workers.
const serversName = "servers"

// The label that tells control-plane nodes from workers.
const roleKey, serverRole, workerRole = "role", "server", "worker"

func (s *scenario) addServersRollout(workers *event.Spec) {
	servers := s.randomVersionSpec()
	servers.Version.Verify = event.ByKubelet
	servers.NodeSelector, workers.NodeSelector = *model.Select(roleKey, serverRole), *model.Select(roleKey, workerRole)
	s.specs = append(s.specs, namedSpec{serversName, servers})
}

// alignServersRollout gives the control plane the workers' version. It reports whether both rollouts are there to stay.
func (s *scenario) alignServersRollout() (paired bool) {
	servers, workers := s.Cluster.Rollout(serversName), s.Cluster.Rollout(versionName)
	if servers == nil || workers == nil || servers.Deleting || workers.Deleting {
		return false
	}
	s.Cluster.EditRollout(servers, func(spec *event.Spec) {
		spec.Version = new(*spec.Version)
		spec.Version.Version = workers.Spec.Version.Version
	})
	return true
}
