package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// maxGateAge is how long nodes may start after a round in which all gates passed.
const maxGateAge = time.Second

// pausedOrAborted returns a problem if a pause or an abort forbids the rollout to go on.
func (r *rollout) pausedOrAborted() string {
	return cmp.Or(when(r.Spec.Paused, "the node went ahead while the rollout was paused"), r.abortProblem())
}

// recordGatesPassed records a successful CheckGates command, but only if each gate's own last answer also passed.
func (r *rollout) recordGatesPassed(c *event.Command, at event.Time) {
	r.gates, r.passed = c, at
	for _, gate := range c.Gates {
		if answer := r.answers[gate.Name]; answer == nil || answer.Rollout != c.Object || answer.Hash != gate.Hash || !answer.Passes {
			r.gates = nil
		}
	}
}

func (s subject) checkWindowsAndGates(r *rollout) {
	if len(r.Spec.Windows) > 0 {
		s.check(Windows, when(r.window == nil || r.window.Rollout != r.Ref || !r.window.Open, "the node went ahead while no window was open"))
	}
	if len(r.Spec.Gates) == 0 {
		return
	}
	switch age := between(r.passed, s.now.Time); {
	case r.gates == nil || r.gates.Object.UID != r.UID ||
		!slices.EqualFunc(r.gates.Gates, r.Spec.Gates, func(asked, now event.Gate) bool { return asked.Hash == now.Hash }):
		s.check(Gates, "the node went ahead though its gates had not passed")
	case age > maxGateAge:
		s.violation(Gates, "the node went ahead %s after its gates had last passed", age)
	default:
		s.check(Gates, "")
	}
}
