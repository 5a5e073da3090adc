package projector

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// controlsKept bounds what a script that pauses and resumes a rollout all day adds to each snapshot.
const controlsKept = 1000

// Apply folds one event into s.
func Apply(s *state.State, e event.Event) {
	advance(s, e)
	switch b := e.Body.(type) {
	case event.Object:
		s.Put(b)
	case *event.Gone:
		s.Remove(b.Kind, b.Ref)
	case *event.Started:
		s.Process, s.OwnPlacement = *b, nil
		setLeading(s, false)
	case *event.Stopped:
		setLeading(s, false)
	case *event.Lease:
		setLeading(s, b.Held)
	case *event.View:
		if i := slices.Index(event.Kinds[:], b.Kind); i >= 0 {
			s.Views[i] = *b
		}
	case *event.Rights:
		s.Missing = b.Missing
	case *event.Server:
		s.Server = *b
	case *event.OwnPlacement:
		s.OwnPlacement = b
	case *event.Checkpoint:
		s.Steady = b.Steady
	case *event.Progress:
		s.PutProgress(b)
	case *event.NodeLeft:
		s.RemoveProgress(b.Rollout, b.Node)
	case *event.RolloutStatus:
		s.RolloutStatuses.Set("", b.Rollout, b)
	case *event.RolloutLeft:
		s.RolloutStatuses.Delete("", b.Rollout)
		// A successor of the same name can have its opening already.
		if r := s.Rollout(b.Rollout); r == nil || s.WindowState(r.Ref) == nil {
			s.WindowStates.Delete("", b.Rollout)
		}
		for _, answer := range slices.Collect(s.GateAnswers.In(b.Rollout)) {
			s.GateAnswers.Delete(b.Rollout, answer.Gate)
		}
	case *event.WindowState:
		s.WindowStates.Set("", b.Rollout.Name, b)
	case *event.GateAnswer:
		s.GateAnswers.Set(b.Rollout.Name, b.Gate, b)
	case *event.Control:
		earlier := s.Controls.Get("", b.Rollout)
		s.Controls.Set("", b.Rollout, append(slices.Clip(earlier[max(0, len(earlier)+1-controlsKept):]), b))
	case *event.Run:
		recordRun(s, b)
	case *event.Command:
		if b.Confirmation != "" {
			s.RemoveCommand(b.Node.Name, b.Confirmation)
		}
		s.PutCommand(state.IssuedCommand{Command: b})
	case *event.Withdrawn:
		s.RemoveCommand(b.Node, b.Command)
	case *event.Result:
		recordResult(s, b)
	}
}

// advance moves the clocks. The steady one counts only time that a live process
// spent with a synced view.
func advance(s *state.State, e event.Event) {
	passed := event.Steady(e.Time - s.Time)
	switch b := e.Body.(type) {
	case *event.Started:
		passed = 0
	case *event.ClockJumped:
		passed -= event.Steady(b.By.Milliseconds())
	}
	if passed > 0 && s.Synced() {
		s.Steady += passed
	}
	s.Sequence, s.Time = e.Sequence, e.Time
}

func setLeading(s *state.State, leading bool) {
	s.Leading = leading
	clear(s.Views[:])
	for _, o := range slices.Collect(s.Commands()) {
		inherited := *o.Command
		inherited.Inherited = true
		s.PutCommand(state.IssuedCommand{Command: &inherited, Result: o.Result})
	}
}

func recordRun(s *state.State, run *event.Run) {
	runs := s.Runs.Get("", run.Rollout)
	if last := len(runs) - 1; last >= 0 && runs[last].Number == run.Number {
		runs = runs[:last]
	}
	s.Runs.Set("", run.Rollout, append(slices.Clip(runs), run))
}

func recordResult(s *state.State, r *event.Result) {
	// The watch may be behind the answer, and a pod that is on its way out must
	// not be asked to leave again.
	if (r.Action == event.Evict || r.Action == event.DeletePod) && (r.Outcome == event.Done || r.Outcome == event.AlreadyDone) {
		if pod := s.Pods.Get(r.Object.Namespace, r.Object.Name); pod != nil && pod.UID == r.Object.UID {
			leaving := *pod
			leaving.Terminating = true
			s.Put(&leaving)
		}
	}
	order, wanted := s.Command(r.Node, r.Command)
	switch {
	case !wanted:
	case r.Outcome.Final() && !worthKeeping(r):
		s.RemoveCommand(r.Node, r.Command)
	default:
		s.PutCommand(state.IssuedCommand{Command: order.Command, Result: r})
	}
}

func worthKeeping(r *event.Result) bool {
	return r.LiveRead != nil || (r.Action == event.CheckJobs || r.Action == event.CheckGates || r.Action == event.CreateJob) && r.Outcome != event.PremiseFalse
}
