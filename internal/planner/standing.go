package planner

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// conclude says where the rollout stands, and ends its run if nothing is left to do.
func (d *pass) conclude(sc *scope) {
	next := d.standing(sc.Rollout)
	next.Phase, next.Reason = d.phase(sc)
	if next.Phase == event.Complete {
		d.endRun(sc.Name, event.RunComplete)
	}
	if sc.unknown == none || sc.hasTarget() {
		next.Target = sc.target
	}
	if sc.hasTarget() {
		next.Digest = sc.digest
	}
	next.Run, next.Waves, next.Controls = d.runNumber(sc), sc.stage, sc.heard
	sc.resumed, sc.began = false, false
	d.stand(next)
	sc.climate = sc.gauge(d.s)
}

func (d *pass) phase(sc *scope) (event.RolloutPhase, event.Reason) {
	n, wait := sc.count(d.s), sc.wait(d.s)
	// What a repair or a request waits for is said first, unless a promote is due.
	if why := sc.waveWait(d.s); why != none && (len(sc.candidates) == 0 || wait != none && why.Code == event.AwaitingApproval) {
		wait = why
	}
	refusal := none
	if order, open := d.s.CommandFor("", event.Purpose{Action: event.AddFinalizer, Object: sc.UID}); open {
		refusal = refusalOf(order)
	}
	switch {
	case sc.Deleting:
		return event.Progressing, because(event.RolloutDeleted)
	case cmp.Or(sc.climate.stall, refusal) != none:
		return event.Stalled, cmp.Or(sc.climate.stall, refusal)
	case sc.unknown != none:
		return event.Progressing, sc.unknown
	case n.open == 0 && (openRun(d.s, sc.Name) == nil || !d.tidying(sc)):
		return event.Complete, because(event.UpToDate)
	case sc.aborted():
		return event.Aborted, because(event.RolloutAborted)
	case sc.Spec.Paused:
		return event.Paused, because(event.RolloutPaused)
	case sc.climate.halt != none && (n.repairing > 0 || sc.hasRepair() && wait == none):
		return event.Progressing, because(event.Repairing)
	case sc.climate.halt != none:
		return event.Halted, sc.climate.halt
	case n.moving > 0 && n.moving == n.uncleared && n.clearance.Code != event.CheckingGates:
		return event.RolloutWaiting, n.clearance
	case n.moving > 0 || n.open == 0 || len(sc.candidates) > 0 && wait == none || wait.Code == event.CheckingGates:
		return event.Progressing, cmp.Or(wait, because(event.InProgress))
	case wait.Code.NeedsPerson() || wait.Code.AwaitsTurn() && sc.lay(d.s).stuck():
		return event.Stalled, wait
	case wait != none && (wait.Code != event.ControlPlaneFirst || n.blocked+n.failed == 0):
		return event.RolloutWaiting, wait
	case n.blocked > 0:
		return event.Stalled, because(event.NodesBlocked)
	case n.patience != none:
		return event.RolloutWaiting, n.patience
	}
	return event.Stalled, because(event.NodesFailed)
}

func (sc *scope) hasRepair() bool {
	return slices.ContainsFunc(sc.candidates, func(c *candidate) bool { return c.repair })
}

// standing returns the rollout's last standing, about its present spec, to be changed and passed to stand.
func (d *pass) standing(r *event.Rollout) event.RolloutStatus {
	next := event.RolloutStatus{Rollout: r.Name, UID: r.UID}
	if was := d.s.RolloutStatus(r.Name); was != nil {
		next = *was
	}
	next.Generation = r.Generation
	return next
}

func (d *pass) stand(next event.RolloutStatus) {
	was := d.s.RolloutStatus(next.Rollout)
	if reflect.DeepEqual(&next, was) {
		return
	}
	next.From = ""
	if was == nil {
		next.Since = d.s.Time
	} else if was.Phase != next.Phase {
		next.From, next.Since = was.Phase, d.s.Time
	}
	d.emit(&next)
}

// forgetGoneRollouts drops the rows of rollouts that no longer exist. What they
// left on nodes is dealt with when those are visited.
func (d *pass) forgetGoneRollouts() {
	for _, standing := range slices.Collect(d.s.RolloutStatuses.All()) {
		if r := d.s.Rollout(standing.Rollout); r != nil && r.UID == standing.UID {
			continue
		}
		for _, row := range slices.Collect(d.s.Progress.In(standing.Rollout)) {
			d.leave(row, because(event.RolloutDeleted), d.cause)
		}
		d.endRun(standing.Rollout, event.RunDeleted)
		d.emit(&event.RolloutLeft{Rollout: standing.Rollout})
	}
}

// reportForbiddenViews is the one decision that needs no synced view: that there will be none.
func (d *pass) reportForbiddenViews() {
	why := none
	for _, view := range d.s.Views[:event.RequiredKinds] {
		why = cmp.Or(why, forbidden(view))
	}
	if why == none || !d.s.View(event.Rollouts).Synced {
		return
	}
	d.forgetGoneRollouts()
	for r := range d.s.Rollouts.All() {
		next := d.standing(r)
		next.Phase, next.Reason = event.Stalled, why
		d.stand(next)
	}
}
