package run

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Tracker follows one rollout, and keeps the sums of its rows.
type Tracker struct {
	*node.Rollout
	// PendingControlPlane names a control-plane node that workers wait for. It
	// also depends on nodes that have no row, so its answer is never kept.
	PendingControlPlane func(*state.State) event.Reason

	counts *Counts
	layout *Layout
	// failuresChanged is set when a node has failed or recovered, until the soak has been restarted.
	failuresChanged bool
	// preparedFor is as in [event.RolloutStatus], if a row has shown it since the tracker was made.
	preparedFor string
}

// Number returns the number of a rollout's latest run, or 0.
func Number(s *state.State, rollout string) int {
	if last := s.LastRun(rollout); last != nil {
		return last.Number
	}
	return 0
}

// IsOpen reports whether the rollout has a run that has not ended.
func IsOpen(s *state.State, rollout string) bool {
	last := s.LastRun(rollout)
	return last != nil && last.Outcome == ""
}

func (r *Tracker) lastStatus(s *state.State) *event.RolloutStatus {
	return cmp.Or(s.RolloutStatus(r.Name), &event.RolloutStatus{})
}

// Begin begins a run, and returns the event that says so. That is nil if one is open or there is no target.
func (r *Tracker) Begin(s *state.State) *event.Run {
	if !r.HasTarget() || IsOpen(s, r.Name) {
		return nil
	}
	r.RunBegan = true
	begun := &event.Run{Rollout: r.Name, Number: Number(s, r.Name) + 1, Target: r.Target.Target, Started: s.Time}
	// Nobody set the target of a run that only brings more nodes to the last one.
	if r.TargetChanged(s) {
		begun.Manager = r.Target.Manager
	}
	return begun
}

// End returns the event that ends a rollout's open run, or nil if it has none.
func End(s *state.State, rollout string, outcome event.RunOutcome) *event.Run {
	if !IsOpen(s, rollout) {
		return nil
	}
	ended := *s.LastRun(rollout)
	ended.Ended, ended.Outcome = s.Time, outcome
	return &ended
}

// UpdateConditions works the rollout's conditions out from its rows, and reports whether they have changed.
func (r *Tracker) UpdateConditions(s *state.State) (changed bool) {
	counts := r.Counts(s)
	c := node.Conditions{
		Stall:        cmp.Or(r.ownStall(s), counts.first.stall),
		Halt:         r.Halt(counts),
		Soaking:      r.isSoaking(s),
		ChecksHealth: IsOpen(s, r.Name) || r.TargetChanged(s),
	}
	if empty := r.EmptyGroups(s); len(empty) > 0 {
		c.Stall = cmp.Or(c.Stall, empty[0])
	}
	c.DefersBroken = c.Halt == event.NoReason && counts.Failed > r.Spec.MaxFailed
	c.SharesDrains = c.Halt == event.NoReason
	// While nothing is evicted, or only the canaries are upgraded, an outdated node may be the better place for a pod.
	c.TaintsOutdated = c.Halt == event.NoReason && !c.Soaking && !r.Stopped() && r.ClosedWindow(s) == event.NoReason &&
		(len(r.Spec.Waves) == 0 || r.Waves.Passed > 0)
	changed, r.Conditions = c != r.Conditions, c
	return changed
}

// ResetConditions prepares for a visit to every node. It leaves out the halts and stalls that the old rows
// show, since the visits judge those again. Otherwise a node could be released for a cause that this very batch has ended.
func (r *Tracker) ResetConditions(s *state.State) {
	r.UpdateConditions(s)
	r.Conditions.Stall, r.Conditions.Halt = r.ownStall(s), event.NoReason
	// A canary must not fail its soak because the pod of a DaemonSet that has just joined is still starting.
	r.Conditions.Soaking = r.Conditions.Soaking && !r.SetsChanged(s)
}

// ownStall returns a stall that no row shows.
func (r *Tracker) ownStall(s *state.State) event.Reason {
	return cmp.Or(r.Fault, r.AlteredPatch(s), r.RevertedWrite(s), r.beforeFailureStall())
}

// Halt returns why no node may start, except for a repair.
func (r *Tracker) Halt(counts Counts) event.Reason {
	if counts.IgnoresBrokenFailures() {
		counts.Failed -= counts.BrokenFailed
	}
	switch {
	case counts.SoakFailed > 0:
		return event.SoakFailed.Reason()
	case counts.Failed > r.Spec.MaxFailed:
		return event.Reason{Code: event.MaxFailed, Count: r.Spec.MaxFailed}
	}
	return event.NoReason
}

// EmptyGroups returns a reason for each of the spec's groups that selects neither a DaemonSet nor an orphan.
func (r *Tracker) EmptyGroups(s *state.State) (reasons []event.Reason) {
	for _, group := range r.Target.EmptyGroups {
		if r.Unknown == event.NoReason && r.Counts(s).first.orphanGroups&(1<<group) == 0 {
			reasons = append(reasons, event.Reason{Code: event.NoDaemonSet, Count: group})
		}
	}
	return reasons
}
