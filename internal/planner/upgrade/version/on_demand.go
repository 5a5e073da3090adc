package version

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
	"github.com/rollbook/rollbook/internal/state"
)

// resolveOnDemand is for when: RebootRequired, which has no version. A node is outdated while it asks for a reboot.
func (m *Method) resolveOnDemand(s *state.State) node.Target {
	t := upgrade.TargetPerRun(s, m.rollout.Ref, "reboot-")
	for ds := range s.DaemonSets.All() {
		if ds.KuredLock != "" {
			t.Faults = append(t.Faults, event.Reason{Code: event.KuredLock, Object: ds.Ref, Via: ds.KuredLock})
		}
	}
	return t
}
