package version

import (
	"cmp"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// With when: RebootRequired there is no version. A node is outdated while it asks for a reboot, and each run has a target of its own.

const runPrefix = "reboot-"

// resolveOnDemand returns the target of the latest run or, if there has been none, that of the first.
func (m *Method) resolveOnDemand(s *state.State) node.Target {
	t := node.Target{RunPrefix: runPrefix, NoSkew: true}
	if t.Name = m.latestTarget(s); t.Name == "" {
		t.Name = t.NameForNextRun(s, m.rollout.Ref)
	}
	t.Digest = t.Name
	for ds := range s.DaemonSets.All() {
		if ds.KuredLock != "" {
			t.Faults = append(t.Faults, event.Reason{Code: event.KuredLock, Object: ds.Ref, Via: ds.KuredLock})
		}
	}
	return t
}

// latestTarget looks at the claims if the journal does not know, so that a run goes on under its name after the journal is lost.
func (m *Method) latestTarget(s *state.State) string {
	if status := s.RolloutStatus(m.rollout.Name); status != nil {
		if name := cmp.Or(status.Target.Name, status.Digest); strings.HasPrefix(name, runPrefix) {
			return name
		}
	}
	for n := range s.Nodes.All() {
		if h := n.Marks.Claim.Holder(m.rollout.UID); h != nil && strings.HasPrefix(h.Target, runPrefix) {
			return h.Target
		}
	}
	return ""
}
