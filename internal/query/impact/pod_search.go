package impact

import (
	"context"
	"maps"
	"slices"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/journal"
)

const (
	podsListed  = 5
	waitsListed = 10
)

// podLife is what the journal says of one pod.
type podLife struct {
	fact *event.Pod
	left event.Time
	gone bool
	// during is a row of its node that was in progress when it left, or nil.
	during *event.Progress

	// asked is the latest command to remove it.
	asked   *event.Command
	askedAt event.Time
	request
	// refusal is the API server's last answer, if that was no.
	refusal event.Reason

	// holdingUp is the row that waits for it since holdingSince. It is zero if there is none.
	holdingUp    query.Change
	holdingFor   string
	holdingSince event.Time
	waits        []client.Wait
}

// podSearch finds the pods of one name in a whole journal.
type podSearch struct {
	name podKey
	now  event.Time
	// lives are oldest first. earlier counts those that were dropped from it.
	lives   []*podLife
	earlier int
	// rows are those of the newest pod's node, by rollout.
	rows    map[string]*event.Progress
	waitFor map[string]*event.WaitFor
}

func searchPod(ctx context.Context, j *journal.Journal, name podKey, through uint64) (*podSearch, error) {
	s := &podSearch{name: name, rows: map[string]*event.Progress{}, waitFor: map[string]*event.WaitFor{}}
	c := cursor{
		journal: j, apply: s.apply,
		types:   []event.Body{new(event.Progress), new(event.NodeLeft), new(event.Rollout), new(event.Started), new(event.Lease)},
		mention: []byte(name.name), mentioning: []event.Body{new(event.Pod), new(event.Gone), new(event.Command), new(event.Result), new(event.Withdrawn)},
	}
	return s, c.advance(ctx, through)
}

func (s *podSearch) apply(e event.Event) (more bool) {
	s.now = e.Time
	switch b := e.Body.(type) {
	case *event.Pod:
		if keyOf(b.Ref) == s.name {
			s.putPod(b)
		}
	case *event.Gone:
		if l := s.life(b.Ref); l != nil {
			s.leave(l, true)
		}
	case *event.Command:
		if l := s.life(b.Object); l != nil && !l.removed {
			l.ask(b)
			l.asked, l.askedAt = b, s.now
		}
	case *event.Result:
		if l := s.life(b.Object); l != nil && l.asked != nil {
			s.answer(l, b)
		}
	case *event.Withdrawn:
		if l := s.life(b.Object); l != nil && l.command == b.Command {
			l.withdraw(s.now)
		}
	case *event.Started, *event.Lease:
		for _, l := range s.lives {
			l.loseAnswer()
		}
	case *event.Rollout:
		s.waitFor[b.Name] = b.Spec.WaitFor
	case *event.Progress:
		s.putRow(b)
	case *event.NodeLeft:
		s.putRow(&event.Progress{Rollout: b.Rollout, Node: b.Node})
	}
	if l := s.newest(); l != nil {
		s.followWait(l)
	}
	return true
}

func (s *podSearch) newest() *podLife {
	if len(s.lives) == 0 {
		return nil
	}
	return s.lives[len(s.lives)-1]
}

func (s *podSearch) life(ref event.Ref) *podLife {
	if at := slices.IndexFunc(s.lives, func(l *podLife) bool { return l.fact.Ref == ref }); at >= 0 {
		return s.lives[at]
	}
	return nil
}

func (s *podSearch) putPod(fact *event.Pod) {
	l := s.life(fact.Ref)
	if l == nil {
		if before := s.newest(); before != nil {
			s.leave(before, true)
			s.followWait(before)
		}
		l = &podLife{}
		if s.lives = append(s.lives, l); len(s.lives) > podsListed {
			s.lives, s.earlier = s.lives[1:], s.earlier+1
		}
		clear(s.rows)
	}
	if l.fact = fact; fact.Terminating {
		s.leave(l, false)
	}
}

func (s *podSearch) leave(l *podLife, gone bool) {
	if l.gone = l.gone || gone; l.left != 0 {
		return
	}
	l.left = s.now
	l.seePodLeave(s.now)
	for _, rollout := range slices.Sorted(maps.Keys(s.rows)) {
		if row := s.rows[rollout]; row.Claimed {
			l.during = row
		}
	}
}

func (s *podSearch) answer(l *podLife, r *event.Result) {
	if l.answer(r, s.now); l.removed {
		s.leave(l, false)
	}
	if r.Command == l.command {
		l.refusal = event.When(r.Outcome == event.Denied, event.RequestRefused(r.Action, r.Object, r.Detail))
	}
}

func (s *podSearch) putRow(row *event.Progress) {
	if l := s.newest(); l != nil && l.fact.Node == row.Node {
		s.rows[row.Rollout] = row
	}
}

// followWait ends the pod's present wait and begins the next, if what it holds up has changed.
func (s *podSearch) followWait(l *podLife) {
	if rollout, change := s.heldUpBy(l); rollout != l.holdingFor || change != l.holdingUp {
		l.waits = l.waitsUntil(s.now)
		l.holdingFor, l.holdingUp, l.holdingSince = rollout, change, s.now
	}
}

// heldUpBy returns a rollout that waits for the pod to leave its node, and why it does.
func (s *podSearch) heldUpBy(l *podLife) (rollout string, why query.Change) {
	if l.left != 0 || l.fact.Finished {
		return "", why
	}
	for _, rollout := range slices.Sorted(maps.Keys(s.rows)) {
		row := s.rows[rollout]
		awaited := row.Reason.Code == event.WaitingForPods && isAwaited(s.waitFor[rollout], row, l.fact)
		if awaited || row.Reason.Object == l.fact.Ref && isBlocked(row) {
			return rollout, query.Change{Phase: row.Phase, Reason: row.Reason}
		}
	}
	// A row names only the first of the pods that it cannot evict.
	if l.refusal != event.NoReason && !l.withdrawn {
		return l.asked.Rollout, query.Change{Phase: event.Draining, Reason: l.refusal}
	}
	return "", why
}

// waitsUntil returns the pod's waits, with the present one counted up to a time.
func (l *podLife) waitsUntil(until event.Time) []client.Wait {
	waits := append([]client.Wait{}, l.waits...)
	if l.holdingFor == "" || until <= l.holdingSince {
		return waits
	}
	step := l.holdingUp.Describe(l.holdingFor, l.fact.Node)
	return append(waits[max(0, len(waits)+1-waitsListed):], client.Wait{
		Node: l.fact.Node, Phase: step.Phase, Reason: step.Reason, Message: step.Message,
		Start: query.Timestamp(l.holdingSince), Seconds: seconds(until - l.holdingSince),
	})
}
