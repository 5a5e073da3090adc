package sim

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// pollEvery is the pause after a round in which a gate did not pass.
const pollEvery = 5 * time.Second

// poll is the poller's goroutine for one CheckGates.
type poll struct {
	*term
	command   *event.Command
	withdrawn bool
	// passingSince holds when each gate began to pass.
	passingSince map[string]time.Duration
}

// syncGates starts the checks that are new, and ends those that are no longer open.
func (t *term) syncGates(checks iter.Seq[*event.Command]) {
	open := slices.Collect(checks)
	t.polls = slices.DeleteFunc(t.polls, func(p *poll) bool {
		p.withdrawn = !slices.ContainsFunc(open, p.isFor)
		return p.withdrawn
	})
	for _, c := range open {
		if !slices.ContainsFunc(t.polls, func(p *poll) bool { return p.isFor(c) }) {
			p := &poll{term: t, command: c, passingSince: map[string]time.Duration{}}
			t.polls = append(t.polls, p)
			p.round()
		}
	}
}

func (p *poll) isFor(c *event.Command) bool { return p.command.ID == c.ID }

func (p *poll) hasPassedFor(gate event.Gate) bool {
	p.passingSince[gate.Name] = cmp.Or(p.passingSince[gate.Name], p.clock.Now())
	return p.clock.Now()-p.passingSince[gate.Name] >= gate.For
}

// round checks all gates in parallel. A check that is under way when its command is withdrawn still reports its answer.
func (p *poll) round() {
	if p.withdrawn {
		return
	}
	p.checker.GatesAsked(p.command)
	left, passed, began := len(p.command.Gates), true, p.wall()
	for _, gate := range p.command.Gates {
		takes := p.random.Between(ms, 100*ms)
		if p.injects(SlowGate) {
			takes = p.random.Between(time.Second, attemptTimeout)
		}
		p.after(takes, func() {
			answer := &event.GateAnswer{Rollout: p.command.Object, Gate: gate.Name, Hash: gate.Hash, Passes: true}
			if p.ClosedGates[gate.Name] || p.injects(FlappingGate) {
				answer.Passes, answer.Answer, passed = false, "it answered HTTP 503", false
				delete(p.passingSince, gate.Name)
			} else if !p.hasPassedFor(gate) {
				answer.Passes, answer.Answer, passed = false, "it has not passed for long enough", false
			}
			p.reportOne(answer)
			switch left--; {
			case left > 0:
			case passed:
				p.report(event.Input{Body: &event.Result{CommandRef: p.command.Ref(), Outcome: event.Done}, Began: began})
			default:
				p.after(pollEvery, p.round)
			}
		})
	}
}
