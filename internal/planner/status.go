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
func (d *pass) followTarget(r *Rollout) {
	isFirst := lastStatus(d.s, r.Rollout.Rollout).Digest == ""
	r.Resumed = isFirst && r.Finalized
	if !isFirst && r.TargetChanged(d.s) {
		outcome := event.RunSuperseded
		if r.Aborted() {
			outcome = event.RunAborted
		}
		d.recordRun(run.End(d.s, r.Name, outcome))
		d.recordRun(r.Begin(d.s))
		r.Waves = event.WaveProgress{}
	}
	for _, control := range r.SyncControls(d.s) {
		d.record(d.cause, control)
	}
	r.ResetConditions(d.s)
}

// recordRun records that a run has begun or ended, unless change is nil.
func (d *pass) recordRun(change *event.Run) {
	if change != nil {
		d.record(d.cause, change)
	}
}

// recordStatus records where the rollout stands, and ends its run if nothing is left to do.
func (d *pass) recordStatus(r *Rollout) {
	status := lastStatus(d.s, r.Rollout.Rollout)
	status.Phase, status.Reason = r.Phase(d.s, r.queue.Summary(d.s, r.Tracker))
	if status.Phase == event.Complete {
		d.recordRun(run.End(d.s, r.Name, event.RunComplete))
	}
	if r.Unknown == event.NoReason || r.HasTarget() {
		status.Target = r.Target.Target
	}
	if r.HasTarget() {
		status.Digest = r.Target.Digest
	}
	status.Run, status.Waves, status.Controls = run.Number(d.s, r.Name), r.Waves, r.ControlState
	d.recordIfChanged(status)
	r.Resumed, r.RunBegan = false, false
	r.UpdateConditions(d.s)
}

// lastStatus returns a copy of the rollout's recorded status, with the present generation.
func lastStatus(s *state.State, r *event.Rollout) event.RolloutStatus {
	status := *cmp.Or(s.RolloutStatus(r.Name), &event.RolloutStatus{Rollout: r.Name, UID: r.UID})
	status.Generation = r.Generation
	return status
}

func (d *pass) recordIfChanged(status event.RolloutStatus) {
	was := d.s.RolloutStatus(status.Rollout)
	if reflect.DeepEqual(&status, was) {
		return
	}
	status.From = ""
	if was == nil {
		status.Since = d.s.Time
	} else if was.Phase != status.Phase {
		status.From, status.Since = was.Phase, d.s.Time
	}
	d.record(d.cause, &status)
}

// forgetDeletedRollouts removes the rows of rollouts that no longer exist. Their marks are dealt with when the nodes are visited.
func (d *pass) forgetDeletedRollouts() {
	for _, status := range slices.Collect(d.s.RolloutStatuses.All()) {
		if r := d.s.Rollout(status.Rollout); r != nil && r.UID == status.UID {
			continue
		}
		for _, row := range slices.Collect(d.s.Progress.In(status.Rollout)) {
			d.removeRow(row, event.RolloutDeleted.Reason(), d.cause)
		}
		d.recordRun(run.End(d.s, status.Rollout, event.RunDeleted))
		d.record(d.cause, &event.RolloutLeft{Rollout: status.Rollout})
	}
}

// reportForbiddenKinds stalls every rollout if rollbook may not watch a kind that it needs. It is the only decision made without a synced view.
func (d *pass) reportForbiddenKinds() {
	why := event.NoReason
	for _, view := range d.s.Views[:event.RequiredKinds] {
		why = cmp.Or(why, run.Forbidden(view))
	}
	if why == event.NoReason || !d.s.View(event.Rollouts).Synced {
		return
	}
	d.forgetDeletedRollouts()
	for r := range d.s.Rollouts.All() {
		status := lastStatus(d.s, r)
		status.Phase, status.Reason = event.Stalled, why
		d.recordIfChanged(status)
	}
}
