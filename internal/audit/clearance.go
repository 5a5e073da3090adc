package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// gateLife is how long a round in which all gates passed lets nodes start.
const gateLife = time.Second

// stopped says why a person's request forbids the rollout to go on.
func (r *rollout) stopped() string {
	abort := r.Controls.Abort
	aborted := abort.Stamp != "" && abort.Target == r.standing.Target.Name && abort.Stamp != r.standing.Controls.ExpiredAbort
	return cmp.Or(when(r.Spec.Paused, "the node went ahead while the rollout was paused"), when(aborted, "the node went ahead after the run was aborted"))
}

// passGates believes that a round passed only if each gate's own last answer says so.
func (r *rollout) passGates(c *event.Command, at event.Time) {
	r.gates, r.passed = c, at
	for _, gate := range c.Gates {
		if answer := r.answers[gate.Name]; answer == nil || answer.Rollout != c.Object || answer.Hash != gate.Hash || !answer.Passes {
			r.gates = nil
		}
	}
}

func (s subject) judgeClearance(r *rollout) {
	if len(r.Spec.Windows) > 0 {
		s.check(Windows, when(r.opening == nil || r.opening.Rollout != r.Ref || !r.opening.Open, "the node went ahead while no window was open"))
	}
	if len(r.Spec.Gates) == 0 {
		return
	}
	switch age := between(r.passed, s.now.Time); {
	case r.gates == nil || r.gates.Object.UID != r.UID ||
		!slices.EqualFunc(r.gates.Gates, r.Spec.Gates, func(asked, now event.Gate) bool { return asked.Hash == now.Hash }):
		s.check(Gates, "the node went ahead though its gates had not passed")
	case age > gateLife:
		s.broke(Gates, "the node went ahead %s after its gates had last passed", age)
	default:
		s.check(Gates, "")
	}
}

// judgeEndOfWait checks windows and gates a second time, when the pods of waitFor have gone.
func (a *Auditor) judgeEndOfWait(r *rollout, was, now *event.Progress) {
	if was.Phase != event.Waiting || now.Phase != event.Draining || r.Rollout == nil || r.Spec.WaitFor == nil ||
		!slices.Contains([]event.Code{event.WaitingForPods, event.OutsideWindow, event.GateClosed, event.CheckingGates}, was.Reason.Code) {
		return
	}
	if n := a.known(event.Ref{Name: now.Node, UID: now.NodeUID}); n != nil {
		if h := n.Marks.Claim.Holder(r.UID); h != nil && h.State == event.StateClaimed && !h.Repair {
			a.about(r, now.Node).judgeClearance(r)
		}
	}
}
