package run

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// QueueSummary is what the rollout's phase takes from its queue.
type QueueSummary struct {
	// HasNodes is set if a node is ready to start, and HasRepair if one of those has failed.
	HasNodes, HasRepair bool
	// Wait is what keeps the best of them from starting.
	Wait event.Reason
}

// facts is what the table of phases reads.
type facts struct {
	*Tracker
	QueueSummary
	s *state.State
	n Counts
}

// phases is the rollout's phase. The first row that returns a reason decides.
var phases = []struct {
	phase  event.RolloutPhase
	reason func(f *facts) event.Reason
}{
	{event.Progressing, func(f *facts) event.Reason { return event.When(f.Deleting, event.RolloutDeleted.Reason()) }},
	{event.Stalled, func(f *facts) event.Reason { return cmp.Or(f.Conditions.Stall, f.finalizerRefusal()) }},
	{event.Progressing, func(f *facts) event.Reason { return f.Unknown }},
	// A run is not over until the last taint and the last Job are gone.
	{event.Complete, func(f *facts) event.Reason {
		return event.When(f.n.Open == 0 && (!IsOpen(f.s, f.Name) || !f.IsCleaningUp(f.s)), event.UpToDate.Reason())
	}},
	{event.Aborted, func(f *facts) event.Reason { return event.When(f.Aborted(), event.RolloutAborted.Reason()) }},
	{event.Paused, func(f *facts) event.Reason { return event.When(f.Spec.Paused, event.RolloutPaused.Reason()) }},
	// Repairs go on during a halt.
	{event.Progressing, func(f *facts) event.Reason {
		repairing := f.n.Repairing > 0 || f.HasRepair && f.Wait == event.NoReason
		return event.When(f.Conditions.Halt != event.NoReason && repairing, event.Repairing.Reason())
	}},
	{event.Halted, func(f *facts) event.Reason { return f.Conditions.Halt }},
	{event.Stalled, (*facts).preparationStall},
	// Every claimed node waits for a window, for a gate that is closed, or for a node of its gang that does.
	{event.RolloutWaiting, func(f *facts) event.Reason {
		return event.When(f.n.Gated > 0 && f.n.Moving == f.n.Gated+f.n.AwaitingGang && f.n.first.gates.Code != event.CheckingGates, f.n.first.gates)
	}},
	// A node is being upgraded, or is about to be.
	{event.Progressing, func(f *facts) event.Reason {
		starting := f.HasNodes && f.Wait == event.NoReason || f.Wait.Code == event.CheckingGates || f.Wait.Code == event.Preparing
		return event.When(f.n.Moving > 0 || f.n.Open == 0 || starting, cmp.Or(f.Wait, event.InProgress.Reason()))
	}},
	// From here on nothing moves. A node that was broken before has failed, and leaves no room for a healthy one.
	{event.Halted, func(f *facts) event.Reason {
		return event.When(f.Conditions.DefersBroken && (f.Wait.Code == event.MaxUnavailable || f.Wait.Code == event.TopologyLimit), f.Wait)
	}},
	{event.Stalled, func(f *facts) event.Reason { return f.n.first.requestorFailure }},
	{event.Stalled, func(f *facts) event.Reason {
		stillWaiting := f.Wait.Code.AwaitsReplicas() && f.ReplicaWaitAt(f.s, f.QueueSummary) != 0
		return event.When(stillWaiting && f.ReplicasOverdue(f.s), Overdue(f.Wait))
	}},
	// The queue's wait needs a person, or all the nodes that it waits for do.
	{event.Stalled, func(f *facts) event.Reason {
		return event.When(f.Wait.WaitsForPerson() || f.Wait.Code.AwaitsTurn() && f.Layout(f.s).isStuck(), f.Wait)
	}},
	// The queue's wait ends by itself, unless it is for a control-plane node that may be blocked or failed.
	{event.RolloutWaiting, func(f *facts) event.Reason {
		return event.When(f.Wait.Code != event.ControlPlaneFirst || f.n.Blocked+f.n.Failed+f.n.skippedFailed == 0, f.Wait)
	}},
	{event.Stalled, func(f *facts) event.Reason { return event.When(f.n.Blocked > 0, event.NodesBlocked.Reason()) }},
	{event.RolloutWaiting, func(f *facts) event.Reason { return f.n.first.pods }},
	{event.RolloutWaiting, func(f *facts) event.Reason {
		return event.When(f.n.Held == f.n.Open, event.NodesHeld.Reason())
	}},
}

// Phase returns where the rollout stands, and the one thing that it waits for.
func (r *Tracker) Phase(s *state.State, queue QueueSummary) (event.RolloutPhase, event.Reason) {
	// What a queued repair or request waits for is said before the wave's wait, unless a promote is due.
	if wave := r.finishedWaveWait(s); wave != event.NoReason && (!queue.HasNodes || queue.Wait != event.NoReason && wave.Code == event.AwaitingApproval) {
		queue.Wait = wave
	}
	f := &facts{Tracker: r, QueueSummary: queue, s: s, n: r.Counts(s)}
	for _, row := range phases {
		if why := row.reason(f); why != event.NoReason {
			return row.phase, why
		}
	}
	return event.Stalled, event.NodesFailed.Reason()
}

func (f *facts) finalizerRefusal() event.Reason {
	add, _ := f.s.CommandFor("", event.Purpose{Action: event.AddFinalizer, Object: f.UID})
	return node.Refusal(add)
}

// IsCleaningUp reports whether a command is open that may add or remove one of the rollout's marks, Jobs or pull pods.
func (r *Tracker) IsCleaningUp(s *state.State) bool {
	for issued := range s.Commands() {
		if c := issued.Command; (c.Action == event.PatchNode || c.Action == event.DeleteJob || c.Action == event.DeletePullPod) &&
			(c.Rollout == r.Name || c.Rollout == "") {
			return true
		}
	}
	return false
}
