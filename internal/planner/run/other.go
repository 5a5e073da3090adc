package run

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// StallIfOtherIsStuck turns a wait for the rollout that upgrades the control plane into a stall, if that rollout is
// stalled, aborted, or halted with no repair under way. A pause is meant to end, so it stays a wait.
func StallIfOtherIsStuck(s *state.State, r *node.Rollout, wait event.Reason) event.Reason {
	for _, other := range r.Others {
		if wait.Code != event.AwaitingControlPlane || other.Name != wait.Via {
			continue
		}
		halt := event.When(!isRepairing(s, other.Name), other.Conditions.Halt)
		if stuck := cmp.Or(other.Conditions.Stall, event.When(other.Aborted(), event.RolloutAborted.Reason()), halt); stuck != event.NoReason {
			wait.Code, wait.Cause = event.ControlPlaneBehind, stuck.Code
		}
	}
	return wait
}

func isRepairing(s *state.State, rollout string) bool {
	for row := range s.Notable(rollout) {
		if row.Failed && row.Phase.InFlight() {
			return true
		}
	}
	return false
}
