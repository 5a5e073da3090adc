package engine_test

import (
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// writeControl writes a control on a rollout: "promote gpu v2 canary", "abort gpu v2" or "resume gpu".
// The target "present" is the one in the status. "abort gpu present listed" also lists its DaemonSets, as the command does.
func (s *story) writeControl(verb, name, rest string) {
	r := find[event.Rollout](s.fakeCluster, name)
	target, wave, _ := strings.Cut(rest, " ")
	if target == "present" {
		target = s.lastStatus[name].Target.Name
	}
	request := event.ControlRequest{Verb: event.Verb(verb), Stamp: strconv.FormatUint(s.version, 10), Target: target, Wave: wave}
	switch request.Verb {
	case event.Promote:
		r.Controls.Promote = request
	case event.Abort:
		r.Controls.Abort, r.Controls.AbortedSets, r.Controls.Abort.Wave = request, nil, ""
		if wave == "listed" {
			r.Controls.AbortedSets = s.lastStatus[name].Target.DaemonSets
		}
	default:
		r.Controls.Abort = event.ControlRequest{}
	}
	s.put(r)
}

// writeNote leaves the annotation in which a command says who ran it: "note gpu pause alice".
func (s *story) writeNote(name, rest string) {
	r := find[event.Rollout](s.fakeCluster, name)
	verb, user, _ := strings.Cut(rest, " ")
	r.Controls.LastControl = event.ControlRequest{Verb: event.Verb(verb), Stamp: strconv.FormatUint(s.version, 10), ClaimedBy: user}
	s.put(r)
}

// checkGates answers at once. Like the real poller, it reports only answers that have changed, and a result only if all gates pass.
func (s *story) checkGates() {
	for c := range s.out.GateChecks() {
		if s.unsentAction == c.Action {
			continue
		}
		passed := true
		for _, gate := range c.Gates {
			answer := event.GateAnswer{Rollout: c.Object, Gate: gate.Name, Hash: gate.Hash, Passes: s.gates[gate.Name] == "", Answer: s.gates[gate.Name]}
			if last := s.out.State.GateAnswer(c.Object, gate); last == nil || *last != answer {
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
