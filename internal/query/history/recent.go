package history

import (
	"context"
	"slices"
	"sync"
	"unique"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/journal"
)

const (
	// horizon is how many events before a state its chronicle begins, so that a long history costs no more than a short one.
	horizon = 1_000_000
	// stepsKept is about four upgrades of a node.
	stepsKept = 32
	// samplesKept makes an estimate follow the pace of the latest nodes.
	samplesKept = 101
)

// step is a change of phase or reason. Most are alike in both, and share them.
type step struct {
	sequence uint64
	at       event.Time
	run      int
	stance   unique.Handle[stance]
}

// stance has no phase for a node that left its rollout.
type stance struct {
	phase  string
	reason event.Reason
}

func (s step) phase() event.NodePhase { return event.NodePhase(s.stance.Value().phase) }

func (s step) reason() event.Reason { return s.stance.Value().reason }

func (s step) expand() query.Change {
	return query.Change{Sequence: s.sequence, Time: s.at, Run: s.run, Phase: s.phase(), Reason: s.reason()}
}

// subject is a node in a rollout or, without a node, the rollout itself.
type subject struct{ rollout, node string }

var stepTypes = []event.Body{new(event.Progress), new(event.NodeLeft), new(event.RolloutStatus)}

func stepOf(e event.Event) (who subject, s step, ok bool) {
	var now stance
	s = step{sequence: e.Sequence, at: e.Time}
	switch b := e.Body.(type) {
	case *event.Progress:
		who, s.run, now = subject{b.Rollout, b.Node}, b.Run, stance{string(b.Phase), b.Reason}
	case *event.NodeLeft:
		who, s.run, now = subject{b.Rollout, b.Node}, b.Run, stance{reason: b.Reason}
	case *event.RolloutStatus:
		who, s.run, now = subject{rollout: b.Rollout}, b.Run, stance{string(b.Phase), b.Reason}
	default:
		return who, s, false
	}
	s.stance = unique.Make(now)
	return who, s, true
}

// upgrades reports whether going from one step to the next ends an upgrade that worked.
func upgrades(from, to step) bool {
	if to.phase() != event.Current {
		return false
	}
	// Mode Observe releases nothing.
	return from.reason().Code == event.Verified || from.phase() == event.Verifying || from.reason().Code == event.AwaitingRollout
}

// sample is one node's upgrade.
type sample struct {
	sequence     uint64
	run          int
	began, ended event.Time
}

// track is what is kept of one subject.
type track struct {
	steps []step
	// began is when the node's present turn did, or 0.
	began event.Time
}

// chronicle is the recent past of each node, which the state does not hold.
// It is read from the journal, so the writer spends nothing on it.
type chronicle struct {
	mu      sync.Mutex
	last    uint64
	tracks  map[subject]*track
	samples map[string][]sample
	// left holds the nodes that are in no rollout any more, oldest first.
	left []subject
}

// leftKept bounds what an autoscaler's nodes leave behind.
const leftKept = 10_000

func newChronicle() *chronicle {
	return &chronicle{tracks: map[subject]*track{}, samples: map[string][]sample{}}
}

// advance reads on through a sequence.
func (c *chronicle) advance(ctx context.Context, j *journal.Journal, through uint64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return scan(ctx, j, max(c.last, through-min(through, horizon))+1, through, func(r journal.Record) error {
		if _, wanted := event.Peek(r.Data, stepTypes); wanted {
			e, err := event.Decode(r.Sequence, r.Data)
			if err != nil {
				return err
			}
			c.note(e)
		}
		c.last = r.Sequence
		return nil
	})
}

func (c *chronicle) note(e event.Event) {
	who, s, _ := stepOf(e)
	t := c.tracks[who]
	if t == nil {
		t = new(track)
		c.tracks[who] = t
	}
	if len(t.steps) > 0 {
		before := t.steps[len(t.steps)-1]
		if before.stance == s.stance {
			return
		}
		switch {
		case who.node == "":
		case upgrades(before, s):
			c.samples[who.rollout] = appendKeeping(c.samples[who.rollout], sample{s.sequence, s.run, t.began, s.at}, samplesKept)
			t.began = 0
		case !s.phase().InFlight():
			t.began = 0
		case !before.phase().InFlight():
			t.began = s.at
		}
	} else if p, ok := e.Body.(*event.Progress); ok && p.Phase == event.Cordoning {
		t.began = p.Since
	}
	t.steps = appendKeeping(t.steps, s, stepsKept)
	if s.phase() == "" {
		c.forgetOldest(who)
	}
}

func (c *chronicle) forgetOldest(left subject) {
	if c.left = append(c.left, left); len(c.left) <= leftKept {
		return
	}
	if t := c.tracks[c.left[0]]; t != nil && t.steps[len(t.steps)-1].phase() == "" {
		delete(c.tracks, c.left[0])
	}
	c.left = c.left[1:]
}

func appendKeeping[T any](items []T, item T, kept int) []T {
	if len(items) == kept {
		items = slices.Delete(items, 0, 1)
	}
	return append(items, item)
}

// steps returns a subject's steps through a sequence. The chronicle may have read on since.
func (c *chronicle) steps(who subject, through uint64) (all []query.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.tracks[who]; t != nil {
		for _, s := range t.steps {
			if s.sequence <= through {
				all = append(all, s.expand())
			}
		}
	}
	return all
}

// upgraded returns a run's latest samples through a sequence.
func (c *chronicle) upgraded(rollout string, run int, through uint64) []sample {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.samples[rollout]), func(s sample) bool { return s.run != run || s.sequence > through })
}

// began returns when the turn of a node in flight did, or 0 if that is not known.
func (c *chronicle) began(who subject) event.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.tracks[who]; t != nil {
		return t.began
	}
	return 0
}
