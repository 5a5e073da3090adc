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

func (r *rollout) isOutsideWindows() bool {
	return len(r.Spec.Windows) > 0 && (r.window == nil || r.window.Rollout != r.Ref || !r.window.Open)
}

func (s subject) checkWindowsAndGates(r *rollout) {
	if len(r.Spec.Windows) > 0 {
		s.check(Windows, when(r.isOutsideWindows(), "the node went ahead while no window was open"))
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

// maxResultDelay is how long after rollbook stops sending a request can still be answered: an attempt's 10 s, and some delay.
const maxResultDelay = 15 * time.Second

// checkSentInTime checks that a request which the API server has accepted was not sent long after it should have stopped.
func (l *commandLog) checkSentInTime(c *event.Command) {
	r, n := l.rollouts[c.Rollout], l.findNode(c.Node)
	if r == nil || r.Rollout == nil || n == nil || c.Action == event.Confirm {
		return
	}
	s, h := l.about(r, n.Name), n.Marks.Claim.Holder(c.Holder)
	stoppedByPause := c.Action == event.Evict && r.Spec.Paused && h != nil && h.State == event.StateClaimed && !h.Repair
	switch paused, unsynced := between(r.pausedAt, l.runningTime()), between(l.lost.syncedAt, l.runningTime()); {
	case stoppedByPause && paused > maxResultDelay:
		s.violation(Controls, "pod %s was evicted %s after the rollout was paused", c.Object, paused)
	case l.rules >= event.KubeletRules && unsynced > maxResultDelay:
		s.violation(Controls, "%s was accepted %s after a watch went down, when a pause could not have stopped it", c.Action, unsynced)
	}
}
