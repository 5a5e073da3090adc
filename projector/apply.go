package projector

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// maxControls limits the history of controls for one rollout, so that a script that pauses and
// resumes all day cannot bloat the snapshots.
const maxControls = 1000

// Apply updates s with one event.
func Apply(s *state.State, e event.Event) {
	advanceClocks(s, e)
	switch b := e.Body.(type) {
	case event.Object:
		s.Put(b)
	case *event.Gone:
		s.Remove(b.Kind, b.Ref)
		if b.Kind == event.NodeBudgets {
			s.FreezeStates.Delete("", b.Name)
		}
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
	case *event.Reverted:
		if b.Count == 0 {
			s.Reverts.Delete("", string(b.Mark))
		} else {
			s.Reverts.Set("", string(b.Mark), b)
		}
	case *event.Disruption:
		if w := b.Workload; b.Over {
			s.Disruptions.Delete(w.Namespace, string(w.Owner))
		} else {
			s.Disruptions.Set(w.Namespace, string(w.Owner), b)
		}
	case *event.Checkpoint:
		s.Steady = b.Steady
	case *event.Progress:
		countFailure(s, b)
		s.PutProgress(b)
	case *event.NodeLeft:
		s.RemoveProgress(b.Rollout, b.Node)
	case *event.RolloutStatus:
		countHalt(s, b)
		s.RolloutStatuses.Set("", b.Rollout, b)
	case *event.RolloutLeft:
		s.RolloutStatuses.Delete("", b.Rollout)
		// Keep the window state if it belongs to a new rollout with the same name.
		if r := s.Rollout(b.Rollout); r == nil || s.WindowState(r.Ref) == nil {
			s.WindowStates.Delete("", b.Rollout)
		}
		for _, answer := range slices.Collect(s.GateAnswers.In(b.Rollout)) {
			s.GateAnswers.Delete(b.Rollout, answer.Gate)
		}
	case *event.WindowState:
		s.WindowStates.Set("", b.Rollout.Name, b)
	case *event.FreezeState:
		s.FreezeStates.Set("", b.Budget.Name, b)
	case *event.GateAnswer:
		s.GateAnswers.Set(b.Rollout.Name, b.Gate, b)
	case *event.Control:
		earlier := s.Controls.Get("", b.Rollout)
		s.Controls.Set("", b.Rollout, append(slices.Clip(earlier[max(0, len(earlier)+1-maxControls):]), b))
	case *event.Run:
		recordRun(s, *b)
	case *event.Summary:
		s.PutSummary(b)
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

// advanceClocks sets the state's time to the event's. The Steady clock counts only time during
// which a process was running and its informers were synced.
func advanceClocks(s *state.State, e event.Event) {
	passed := event.Steady(e.Time - s.Time)
	switch b := e.Body.(type) {
	case *event.Started:
		passed = 0
	case *event.ClockJumped:
		passed -= event.Steady(b.By.Milliseconds())
	case *event.Frozen:
		passed -= event.Steady(b.For.Milliseconds())
	}
	if passed > 0 && s.Synced() {
		s.Steady += passed
	}
	s.Sequence, s.Time = e.Sequence, e.Time
}

// setLeading starts or ends a term as leader. Every kind must be synced again, and the open commands become Inherited.
func setLeading(s *state.State, leading bool) {
	s.Leading = leading
	clear(s.Views[:])
	for _, o := range slices.Collect(s.Commands()) {
		inherited := *o.Command
		inherited.Inherited = true
		s.PutCommand(state.IssuedCommand{Command: &inherited, Result: o.Result})
	}
}

func recordResult(s *state.State, r *event.Result) {
	// Mark the pod as terminating now. The watch may lag, and the planner must not evict or delete the pod again.
	if (r.Action == event.Evict || r.Action == event.DeletePod || r.Action == event.DeletePullPod) && (r.Outcome == event.Done || r.Outcome == event.AlreadyDone) {
		if pod := s.Pods.Get(r.Object.Namespace, r.Object.Name); pod != nil && pod.UID == r.Object.UID {
			leaving := *pod
			leaving.Terminating = true
			s.Put(&leaving)
		}
	}
	issued, wanted := s.Command(r.Node, r.Command)
	switch {
	case !wanted:
	case r.Outcome.Final() && !plannerReads(r):
		s.RemoveCommand(r.Node, r.Command)
	case r.Altered != nil:
		altered := *issued.Command
		altered.Altered = r.Altered
		s.PutCommand(state.IssuedCommand{Command: &altered, Result: r})
	default:
		s.PutCommand(state.IssuedCommand{Command: issued.Command, Result: r})
	}
}

// plannerReads reports whether the planner needs a final result after its command has ended.
func plannerReads(r *event.Result) bool {
	switch r.Action {
	case event.CheckJobs, event.CheckGates, event.CheckReferences, event.CallHook:
		return r.Outcome != event.PremiseFalse
	case event.CreatePullPod, event.CheckClaim:
		return true
	}
	return r.LiveRead != nil || r.Action == event.CreateJob && r.Outcome != event.PremiseFalse
}
