package projector

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// maxFailures limits the failures that a run names, because every run stays in every snapshot.
const maxFailures = 5

// recordRun begins or ends a run. The end that an older release wrote has no setbacks, so those of the state are kept.
func recordRun(s *state.State, run event.Run) {
	if last := s.LastRun(run.Rollout); last != nil && last.Number == run.Number {
		run.Setbacks = last.Setbacks
		replaceLastRun(s, run)
		return
	}
	s.Runs.Set("", run.Rollout, append(slices.Clip(s.Runs.Get("", run.Rollout)), &run))
}

func replaceLastRun(s *state.State, run event.Run) {
	runs := slices.Clone(s.Runs.Get("", run.Rollout))
	runs[len(runs)-1] = &run
	s.Runs.Set("", run.Rollout, runs)
}

// openRun returns a copy of the rollout's run with this number, if that has not ended.
func openRun(s *state.State, rollout string, number int) (event.Run, bool) {
	if last := s.LastRun(rollout); last != nil && last.Number == number && last.Outcome == "" {
		return *last, true
	}
	return event.Run{}, false
}

// countFailure is called before the row is stored. A row that replaces none may be from a snapshot, whose run has counted it.
func countFailure(s *state.State, row *event.Progress) {
	if row.Phase != event.Failed {
		return
	}
	run, open := openRun(s, row.Rollout, row.Run)
	if was := s.Progress.Get(row.Rollout, row.Node); !open || was == nil || was.Phase == event.Failed {
		return
	}
	if run.Setbacks.Failures++; run.Setbacks.Failures <= maxFailures {
		run.Setbacks.FirstFailures = append(slices.Clip(run.Setbacks.FirstFailures), event.Setback{At: s.Time, Node: row.Node, Reason: row.Reason})
	}
	replaceLastRun(s, run)
}

// countHalt tells halts apart by when they began, since one halt can have many statuses. A halt can be older than its run.
func countHalt(s *state.State, status *event.RolloutStatus) {
	run, open := openRun(s, status.Rollout, status.Run)
	halt := event.Setback{At: max(status.Since, run.Started), Reason: status.Reason}
	if open && status.Phase == event.Halted && halt.At > run.Setbacks.LastHalt.At && !continuesLastHalt(s, run, halt) {
		run.Setbacks.Halts++
		run.Setbacks.LastHalt = halt
		replaceLastRun(s, run)
	}
}

// continuesLastHalt reports whether a halt has the reason of the run's last one, and no node has failed between the two.
// Then the rollout only had another phase for a while, as it does during a pause or a restart.
func continuesLastHalt(s *state.State, run event.Run, halt event.Setback) bool {
	last := run.Setbacks.LastHalt
	if halt.Reason.Code != last.Reason.Code {
		return false
	}
	for row := range s.Progress.In(run.Rollout) {
		if row.Phase == event.Failed && row.Since > last.At && row.Since <= halt.At {
			return false
		}
	}
	return true
}
