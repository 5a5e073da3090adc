package planner

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

func (sc *scope) soaked(s *state.State) bool {
	return sc.stage.SoakAt != 0 && sc.stage.SoakAt.Add(sc.wave().Soak) <= s.Steady
}

// soaking reports whether the present wave is done, and is being watched before the next.
func (sc *scope) soaking(s *state.State) bool {
	w := sc.wave()
	return w != nil && (w.Soak > 0 || w.Manual) && sc.hasTarget() && sc.count(s).open > 0 && sc.lay(s).unproven() != event.LaterWave
}

// advance runs the present wave's soak, and ends each wave that is over. With no
// node left to hold back, the run is complete and the wave stays as it is.
func (d *pass) advance(sc *scope) {
	if sc.relapsed || sc.wave() == nil {
		sc.stage.SoakAt, sc.relapsed = 0, false
	}
	for sc.wave() != nil && sc.hasTarget() && sc.unknown == none {
		n := sc.headcount(d.s)
		if sc.halt(n) != none || n.vanguard != none || sc.lay(d.s).unproven() != "" {
			sc.stage.SoakAt = 0
			return
		}
		if n.open == 0 {
			return
		}
		sc.stage.SoakAt = cmp.Or(sc.stage.SoakAt, d.s.Steady)
		if !sc.soaked(d.s) {
			d.wakeAt("", sc.stage.SoakAt.Add(sc.wave().Soak))
			return
		}
		// A wave that is watched does not end before its nodes have been looked at as such.
		if sc.wave().Manual && sc.approved() <= sc.stage.Passed || sc.soaking(d.s) && !sc.climate.soaking {
			return
		}
		sc.stage, sc.layout = event.WaveProgress{Passed: sc.stage.Passed + 1}, nil
	}
}

// ailment returns what is wrong with a node that the rollout has finished with.
// What another rollout or an autoscaler does to it is no fault of the target's.
func (v *visit) ailment() event.Reason {
	switch {
	case v.skipped() || v.node.Leaving || v.claimedByOther():
		return none
	case !v.node.Ready:
		return because(event.NodeNotReady)
	}
	return v.lackAny()
}

// failsSoak fails an upgraded node at the first sign of trouble during a soak.
func (v *visit) failsSoak() bool {
	if !v.sc.climate.soaking || !v.moved() || v.sc.leads(v.node) {
		return false
	}
	why := v.ailment()
	if why == none {
		return false
	}
	why.Code, why.Cause = event.SoakFailed, why.Code
	v.row.Failed = true
	v.set(event.Failed, why)
	return true
}
