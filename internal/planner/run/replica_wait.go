package run

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// ReplicaWaitAt returns the new value of [event.RolloutStatus.ReplicaWaitAt]. The time does not run while a node
// is in progress, because the replica that is missing may be waiting for that very node.
func (r *Tracker) ReplicaWaitAt(s *state.State, queue QueueSummary) event.Steady {
	// A last resort may start only while the time is up, so that has to last until the gates have passed.
	lastResort := queue.Wait.Code.AwaitsGates() && r.ReplicasOverdue(s)
	if !queue.Wait.Code.AwaitsReplicas() && !lastResort || r.Counts(s).Moving > 0 || r.waitsForOtherRollout(s, queue.Wait) {
		return 0
	}
	return cmp.Or(r.lastStatus(s).ReplicaWaitAt, s.Steady)
}

// waitsForOtherRollout reports whether the pod that a wait names is healthy, and another rollout has a node in progress, which may be what uses up the limit.
func (r *Tracker) waitsForOtherRollout(s *state.State, wait event.Reason) bool {
	if pod := s.Pods.Get(wait.Object.Namespace, wait.Object.Name); pod == nil || !pod.Serving() {
		return false
	}
	for _, other := range r.Others {
		for row := range s.Notable(other.Name) {
			if row.Slot {
				return true
			}
		}
	}
	return false
}

// ReplicasOverdue reports whether workloads have kept every node from starting for drain.timeout.
func (r *Tracker) ReplicasOverdue(s *state.State) bool {
	since := r.lastStatus(s).ReplicaWaitAt
	return since != 0 && since.Add(r.Spec.Drain.Timeout) <= s.Steady
}

// Overdue returns the reason that a wait for replicas becomes once it needs a person.
func Overdue(wait event.Reason) event.Reason {
	switch wait.Code {
	case event.WorkloadLimit:
		wait.Code = event.ReplicasNotBack
	case event.AwaitingBudget:
		wait.Code = event.DisruptionBudget
	}
	return wait
}
