package run

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

func (r *Tracker) hasSoaked(s *state.State) bool {
	return r.Waves.SoakAt != 0 && r.Waves.SoakAt.Add(r.Wave().Soak) <= s.Steady
}

// isSoaking reports whether the present wave is done, and is being watched before the next begins.
func (r *Tracker) isSoaking(s *state.State) bool {
	wave := r.Wave()
	return wave != nil && (wave.Soak > 0 || wave.Manual) && r.HasTarget() && r.Counts(s).Open > 0 && r.Layout(s).Wave.Unproven() != event.LaterWave
}

// AdvanceWaves runs the present wave's soak, and ends each wave that is over. It returns when the soak ends, or 0.
func (r *Tracker) AdvanceWaves(s *state.State) (wake event.Steady) {
	if r.failuresChanged || r.Wave() == nil {
		r.Waves.SoakAt, r.failuresChanged = 0, false
	}
	for r.Wave() != nil && r.HasTarget() && r.Unknown == event.NoReason {
		counts := r.Counts(s)
		if r.Halt(counts) != event.NoReason || r.PendingControlPlane(s) != event.NoReason || r.Layout(s).Wave.Unproven() != "" {
			r.Waves.SoakAt = 0
			break
		}
		if counts.Open == 0 {
			// No node is left to hold back. The run is complete, and the wave stays as it is.
			break
		}
		r.Waves.SoakAt = cmp.Or(r.Waves.SoakAt, s.Steady)
		if !r.hasSoaked(s) {
			return r.Waves.SoakAt.Add(r.Wave().Soak)
		}
		// The wave's nodes must have been visited at least once during the soak, however short it is.
		if r.Wave().Manual && r.ApprovedWaves() <= r.Waves.Passed || r.isSoaking(s) && !r.Conditions.Soaking {
			break
		}
		r.Waves, r.layout = event.WaveProgress{Passed: r.Waves.Passed + 1}, nil
	}
	return 0
}

// WaveWait returns what a node waits for if the present wave has no place for it.
func (r *Tracker) WaveWait(s *state.State, wave *WaveCounts) event.Reason {
	code := event.Soaking
	if wave.Manual && r.hasSoaked(s) {
		code = event.AwaitingApproval
	}
	return event.Reason{Code: cmp.Or(wave.Unproven(), code), Via: wave.Name}
}

// finishedWaveWait returns why a wave that has nothing left to do keeps later nodes waiting.
// The queue may not know, because those nodes can be waiting for someone else's drain too.
func (r *Tracker) finishedWaveWait(s *state.State) event.Reason {
	if r.Wave() == nil || !r.MayMarkNodes() {
		return event.NoReason
	}
	layout := r.Layout(s)
	if !layout.hasLater || layout.Wave.Unproven() == event.LaterWave || r.PendingControlPlane(s) != event.NoReason {
		return event.NoReason
	}
	return r.WaveWait(s, &layout.Wave)
}
