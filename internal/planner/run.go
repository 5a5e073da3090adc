package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

func openRun(s *state.State, rollout string) *event.Run {
	if run := s.LastRun(rollout); run != nil && run.Outcome == "" {
		return run
	}
	return nil
}

// hasTarget reports whether the rollout knows a target that it could move to.
func (sc *scope) hasTarget() bool { return sc.digest != "" && sc.fault == none && !sc.Deleting }

// retargeted reports whether the target is another than the last pass left.
func (sc *scope) retargeted(s *state.State) bool {
	standing := s.RolloutStatus(sc.Name)
	return sc.hasTarget() && (standing == nil || standing.Digest != sc.digest)
}

// retarget starts a run for a changed target. A rollout's first target gets one
// only if a node needs it.
func (d *pass) retarget(sc *scope) {
	was := d.standing(sc.Rollout)
	sc.stage, sc.heard, sc.resumed = was.Waves, was.Controls, sc.Finalized && was.Digest == ""
	if was.Digest != "" && sc.retargeted(d.s) {
		outcome := event.RunSuperseded
		if sc.aborted() {
			outcome = event.RunAborted
		}
		d.endRun(sc.Name, outcome)
		d.ensureRun(sc)
		sc.stage = event.WaveProgress{}
	}
	d.hear(sc)
	// What the last rows say of halts and stalls is judged again by the visits; starting
	// from it would let nodes go for a cause that this very batch has ended.
	sc.climate = sc.gauge(d.s)
	sc.climate.stall, sc.climate.halt = sc.fault, none
	sc.climate.soaking = sc.climate.soaking && !sc.retargeted(d.s)
}

func (d *pass) ensureRun(sc *scope) {
	if sc.hasTarget() && openRun(d.s, sc.Name) == nil {
		sc.began = true
		d.emit(&event.Run{Rollout: sc.Name, Number: d.runNumber(sc) + 1, Target: sc.target, Started: d.s.Time, Manager: d.author(sc)})
	}
}

// author returns the field manager that set the target. A run to the last one's target has none.
func (d *pass) author(sc *scope) string {
	was := d.standing(sc.Rollout)
	if was.Digest == sc.digest {
		return ""
	}
	for i, now := range sc.target.DaemonSets {
		if slices.ContainsFunc(was.Target.DaemonSets, func(then event.TargetSet) bool { return then.UID == now.UID && then.Revision != now.Revision }) {
			return sc.sets[i].Manager
		}
	}
	return sc.Manager
}

func (d *pass) endRun(rollout string, outcome event.RunOutcome) {
	if run := openRun(d.s, rollout); run != nil {
		ended := *run
		ended.Ended, ended.Outcome = d.s.Time, outcome
		d.emit(&ended)
	}
}

func (d *pass) runNumber(sc *scope) int {
	if run := d.s.LastRun(sc.Name); run != nil {
		return run.Number
	}
	return 0
}
