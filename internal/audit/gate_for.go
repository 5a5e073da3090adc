package audit

import (
	"github.com/rollbook/rollbook/internal/event"
)

// gateForTracker checks a gate's for. The journal does not have each round's answers, so
// it checks that the gate had been asked for that long, and since the rollout's last release.
type gateForTracker struct {
	*recorder
	// checks has each rollout's latest CheckGates command, unless that is from before the journal.
	checks map[string]*gateCheck
	// releasing are the nodes whose claim has lost a holder. The release counts once its patch has been answered.
	releasing map[rolloutNode]struct{}
	released  map[string]release
}

type gateCheck struct {
	command        event.ID
	issued, passed event.Time
}

type release struct {
	node string
	at   event.Time
}

func newGateForTracker(rec *recorder) *gateForTracker {
	return &gateForTracker{rec, map[string]*gateCheck{}, map[rolloutNode]struct{}{}, map[string]release{}}
}

func (t *gateForTracker) follow(body event.Body) {
	switch b := body.(type) {
	case *event.Command:
		if b.Action == event.CheckGates && !t.restoring {
			t.checks[b.Rollout] = &gateCheck{command: b.ID, issued: t.now.Time}
		}
	case *event.Result:
		if check := t.checks[b.Rollout]; check != nil && check.command == b.Command && b.Outcome == event.Done {
			check.passed = t.now.Time
		}
	case *event.Node:
		if n := t.findNode(b.Ref); n != nil && n.Marks.Claim != nil {
			for _, h := range n.Marks.Claim.Holders {
				if b.Marks.Claim.Holder(h.UID) == nil {
					t.releasing[rolloutNode{h.Rollout, n.Name}] = struct{}{}
				}
			}
		}
	}
}

func (t *gateForTracker) settle() {
	for key := range t.releasing {
		if t.nodes[key.node].patch == nil {
			last := t.released[key.rollout]
			// Of several at one time, the same is always named.
			t.released[key.rollout] = release{max(key.node, when(last.at == t.now.Time, last.node)), t.now.Time}
			delete(t.releasing, key)
		}
	}
}

func (t *gateForTracker) checkStart(s start) {
	check, last := t.checks[s.rollout.name], t.released[s.rollout.name]
	// Gates that have not passed at all are checkWindowsAndGates' finding.
	if s.repair || s.rules < event.HookRules || check == nil || check.passed == 0 {
		return
	}
	for _, gate := range s.rollout.Spec.Gates {
		switch asked, sinceRelease := between(check.issued, check.passed), max(0, between(last.at, check.passed)); {
		case asked < gate.For:
			s.violation(Gates, "the node went ahead when gate %s had been asked for %s, and its for is %s", gate.Name, asked, gate.For)
		case sinceRelease < gate.For:
			s.violation(Gates, "the node went ahead when gate %s had passed for %s since the release of %s, and its for is %s", gate.Name, sinceRelease, last.node, gate.For)
		}
	}
}
