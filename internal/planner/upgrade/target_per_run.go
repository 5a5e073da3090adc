package upgrade

import (
	"cmp"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// TargetPerRun is for a rollout that acts when a node asks, so that each run has a target of its own.
// It returns that of the latest run or, if there has been none, that of the first.
func TargetPerRun(s *state.State, rollout event.Ref, prefix string) node.Target {
	t := node.Target{RunPrefix: prefix, NoSkew: true}
	if t.Name = latestTarget(s, rollout, prefix); t.Name == "" {
		t.Name = t.NameForNextRun(s, rollout)
	}
	t.Digest = t.Name
	return t
}

// latestTarget looks at the claims if the journal does not know, so that a run goes on under its name after the journal is lost.
func latestTarget(s *state.State, rollout event.Ref, prefix string) string {
	if status := s.RolloutStatus(rollout.Name); status != nil {
		if name := cmp.Or(status.Target.Name, status.Digest); strings.HasPrefix(name, prefix) {
			return name
		}
	}
	for n := range s.Nodes.All() {
		if h := n.Marks.Claim.Holder(rollout.UID); h != nil && strings.HasPrefix(h.Target, prefix) {
			return h.Target
		}
	}
	return ""
}
