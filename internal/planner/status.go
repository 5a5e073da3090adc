package planner

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/state"
)

// followTarget begins a new run if the target has changed, and records new controls.
// A rollout's first target gets a run only when a node needs it.
func (p *pass) followTarget(r *Rollout) {
	isFirst := lastStatus(p.s, r.Rollout.Rollout).Digest == ""
	r.Resumed = isFirst && r.HasFinalizer
	if !isFirst && r.TargetChanged(p.s) {
		outcome := event.RunSuperseded
		if r.Aborted() {
			outcome = event.RunAborted
		}
		p.recordRun(run.End(p.s, r.Name, outcome))
		p.recordRun(r.Begin(p.s))
		r.Waves = event.WaveProgress{}
	}
	for _, control := range r.SyncControls(p.s, r.Method.Select) {
		p.record(p.cause, control)
	}
}

// renewTarget gives a rollout whose runs each have their own target the next one, now that a node needs a run.
func (p *pass) renewTarget(r *Rollout) {
	r.RenewTarget(p.s)
	p.followTarget(r)
	r.ResetConditions(p.s)
	for row := range p.s.Progress.In(r.Name) {
		p.markDirty(row.Node)
	}
}

// recordRun records that a run has begun or ended, unless change is nil.
func (p *pass) recordRun(change *event.Run) {
	if change != nil {
		p.record(p.cause, change)
	}
}

// recordStatus records where the rollout stands, and ends its run if nothing is left to do.
func (p *pass) recordStatus(r *Rollout) {
	status := lastStatus(p.s, r.Rollout.Rollout)
	queue := r.queue.Summary(p.s, r.Tracker)
	status.Phase, status.Reason = r.Phase(p.s, queue)
	status.PreparedFor, status.ReplicaWaitAt = r.PreparedFor(p.s), r.ReplicaWaitAt(p.s, queue)
	if status.ReplicaWaitAt != 0 && !r.ReplicasOverdue(p.s) {
		p.wakes.add(noNode, status.ReplicaWaitAt.Add(r.Spec.Drain.Timeout))
	}
	if status.Phase == event.Complete {
		p.recordRun(run.End(p.s, r.Name, event.RunComplete))
	}
	if r.Unknown == event.NoReason || r.HasTarget() {
		status.Target = r.Target.Target
	}
	if r.HasTarget() {
		status.Digest, status.SetsDigest = r.Target.Digest, r.Target.SetsDigest
	}
	status.Run, status.Waves, status.Controls = run.Number(p.s, r.Name), r.Waves, r.ControlState
	status.BeforeFailures, status.BudgetTurn = r.BeforeFailures, r.BudgetTurn
	status.Revisions = r.RevisionHistories(p.s, &status)
	p.recordIfChanged(status)
	r.Resumed, r.RunBegan = false, false
	r.UpdateConditions(p.s)
}

// lastStatus returns a copy of the rollout's recorded status, with the present generation.
func lastStatus(s *state.State, r *event.Rollout) event.RolloutStatus {
	status := *cmp.Or(s.RolloutStatus(r.Name), &event.RolloutStatus{Rollout: r.Name, UID: r.UID})
	status.Generation = r.Generation
	return status
}

func (p *pass) recordIfChanged(status event.RolloutStatus) {
	was := p.s.RolloutStatus(status.Rollout)
	if reflect.DeepEqual(&status, was) {
		return
	}
	status.From = ""
	if was == nil {
		status.Since = p.s.Time
	} else if was.Phase != status.Phase {
		status.From, status.Since = was.Phase, p.s.Time
	}
	p.record(p.cause, &status)
}

// forgetDeletedRollouts removes the rows of rollouts that no longer exist. Their marks are dealt with when the nodes are visited.
func (p *pass) forgetDeletedRollouts() {
	for _, status := range slices.Collect(p.s.RolloutStatuses.All()) {
		if r := p.s.Rollout(status.Rollout); r != nil && r.UID == status.UID {
			continue
		}
		for _, row := range slices.Collect(p.s.Progress.In(status.Rollout)) {
			p.removeRow(row, event.RolloutDeleted.Reason(), p.cause)
		}
		p.recordRun(run.End(p.s, status.Rollout, event.RunDeleted))
		p.record(p.cause, &event.RolloutLeft{Rollout: status.Rollout})
	}
}

// reportForbiddenKinds stalls every rollout if rollbook may not watch a kind that it needs. It is the only decision made without a synced view.
func (p *pass) reportForbiddenKinds() {
	why := event.NoReason
	for _, view := range p.s.Views[:event.RequiredKinds] {
		why = cmp.Or(why, run.Forbidden(view))
	}
	if why == event.NoReason || !p.s.View(event.Rollouts).Synced {
		return
	}
	p.forgetDeletedRollouts()
	for r := range p.s.Rollouts.All() {
		status := lastStatus(p.s, r)
		status.Phase, status.Reason = event.Stalled, why
		p.recordIfChanged(status)
	}
}
