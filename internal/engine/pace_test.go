package engine_test

import (
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// steer writes a control on a rollout: "promote gpu v2 canary", "abort gpu v2" or "resume gpu".
func (s *story) steer(verb, name, rest string) {
	r := find[event.Rollout](s.world, name)
	target, wave, _ := strings.Cut(rest, " ")
	ask := event.ControlRequest{Verb: event.Verb(verb), Stamp: strconv.FormatUint(s.version, 10), Target: target, Wave: wave}
	switch ask.Verb {
	case event.Promote:
		r.Controls.Promote = ask
	case event.Abort:
		r.Controls.Abort = ask
	default:
		r.Controls.Abort = event.ControlRequest{}
	}
	s.put(r)
}

// writeNote leaves the annotation in which a command says who ran it: "note gpu pause alice".
func (s *story) writeNote(name, rest string) {
	r := find[event.Rollout](s.world, name)
	verb, user, _ := strings.Cut(rest, " ")
	r.Asks.Note = event.Ask{Verb: event.Verb(verb), Stamp: strconv.FormatUint(s.version, 10), ClaimedBy: user}
	s.put(r)
}

// askGates answers at once. Like the poller, it reports what is news, and a result only if all pass.
func (s *story) askGates() {
	for c := range s.out.GateChecks() {
		if s.held == c.Action {
			continue
		}
		passed := true
		for _, gate := range c.Gates {
			answer := event.GateAnswer{Rollout: c.Object, Gate: gate.Name, Hash: gate.Hash, Passes: s.gates[gate.Name] == "", Answer: s.gates[gate.Name]}
			if held := s.out.View.GateAnswer(c.Object, gate); held == nil || *held != answer {
				s.changes = append(s.changes, event.Input{Body: &answer})
			}
			passed = passed && answer.Passes
		}
		if passed {
			s.say("%s: gates pass", c.Rollout)
			s.changes = append(s.changes, event.Input{Body: &event.Result{CommandRef: c.Ref(), Outcome: event.Done}})
		}
	}
}
