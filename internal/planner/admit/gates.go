package admit

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// passLife is how long a round in which all gates passed counts. It is long enough for
// the nodes that were waiting for that round, and short enough that the next node needs a new one.
const passLife = time.Second

// GateCheck returns the command that asks the rollout's gates, if there is one. It is
// current if it was issued under this Lease, for the gates as they are now.
func GateCheck(s *state.State, r *node.Rollout) (check state.IssuedCommand, current bool) {
	check, issued := s.CommandFor("", event.Purpose{Action: event.CheckGates, Object: r.UID})
	return check, issued && !check.Command.Inherited &&
		slices.EqualFunc(check.Command.Gates, r.Spec.Gates, func(a, b event.Gate) bool { return a.Hash == b.Hash })
}

// GatesPassedFor returns how much longer the gates count as passed.
func GatesPassedFor(s *state.State, r *node.Rollout) time.Duration {
	// A withdrawn check can report a failure late, after the current check has passed. That closes the gate again.
	if check, current := GateCheck(s, r); current && !check.Open() && failingGate(s, r) == event.NoReason {
		return max(0, passLife-s.Time.UTC().Sub(check.Result.At.UTC()))
	}
	return 0
}

// ClosedGate returns a gate that is known to be closed, or CheckingGates, unless all have just passed.
func ClosedGate(s *state.State, r *node.Rollout) event.Reason {
	if len(r.Spec.Gates) == 0 || GatesPassedFor(s, r) > 0 {
		return event.NoReason
	}
	return cmp.Or(failingGate(s, r), event.CheckingGates.Reason())
}

// failingGate names the first gate whose last answer did not pass.
func failingGate(s *state.State, r *node.Rollout) event.Reason {
	for _, gate := range r.Spec.Gates {
		if answer := s.GateAnswer(r.Ref, gate); answer != nil && !answer.Passes {
			return event.Reason{Code: event.GateClosed, Via: gate.Name, Detail: answer.Answer}
		}
	}
	return event.NoReason
}
