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
	// recentEvents is how far before a state its recent changes begin, so
	// that a long journal costs no more than a short one.
	recentEvents = 1_000_000
	// changesKept is how many changes are kept for each node. That is about four upgrades.
	changesKept = 32
	// samplesKept is how many upgrades an estimate is based on. They are the latest, so it follows a change of speed.
	samplesKept = 101
)

// change is query.Change in a compact form. Most changes have the same phase
// and reason as many others, and share one copy of them.
type change struct {
	sequence uint64
	at       event.Time
	run      int
	value    unique.Handle[phaseAndReason]
}

// phaseAndReason has an empty phase for a node that left its rollout.
type phaseAndReason struct {
	phase  string
	reason event.Reason
}

func (s change) phase() event.NodePhase { return event.NodePhase(s.value.Value().phase) }

func (s change) reason() event.Reason { return s.value.Value().reason }

func (s change) expand() query.Change {
	return query.Change{Sequence: s.sequence, Time: s.at, Run: s.run, Phase: s.phase(), Reason: s.reason()}
}

// key identifies a node in a rollout or, with an empty node, the rollout itself.
type key struct{ rollout, node string }

var changeTypes = []event.Body{new(event.Progress), new(event.NodeLeft), new(event.RolloutStatus)}

func changeOf(e event.Event) (k key, s change, ok bool) {
	var now phaseAndReason
	s = change{sequence: e.Sequence, at: e.Time}
	switch b := e.Body.(type) {
	case *event.Progress:
		k, s.run, now = key{b.Rollout, b.Node}, b.Run, phaseAndReason{string(b.Phase), b.Reason}
	case *event.NodeLeft:
		k, s.run, now = key{b.Rollout, b.Node}, b.Run, phaseAndReason{reason: b.Reason}
	case *event.RolloutStatus:
		k, s.run, now = key{rollout: b.Rollout}, b.Run, phaseAndReason{string(b.Phase), b.Reason}
	default:
		return k, s, false
	}
	s.value = unique.Make(now)
	return k, s, true
}

// completesUpgrade reports whether going from one change to the next is the end of a successful upgrade.
func completesUpgrade(from, to change) bool {
	if to.phase() == event.Pending || to.phase() == event.Deferred {
		// After its reboot, a node can ask for another, or still have the old sentinel file.
		return from.reason().Code == event.Verified && from.run == to.run
	}
	if to.phase() == "" {
		// An upgrade can change the label by which its rollout selects the node.
		return from.reason().Code == event.Verified
	}
	if to.phase() != event.Current {
		return false
	}
	// In mode Observe there is no phase Releasing, so a node becomes Current from Verifying or Pending.
	return from.reason().Code == event.Verified || from.phase() == event.Verifying || from.reason().Code == event.AwaitingRollout
}

// sample is the timing of one node's upgrade.
type sample struct {
	sequence     uint64
	run          int
	began, ended event.Time
}

// changeList is the recent changes of one node or rollout.
type changeList struct {
	changes []change
	// began is when the node's current upgrade began, or 0.
	began event.Time
}

// recentChanges is the recent past of each node and rollout, which the state does not
// have. It is read from the journal, so it costs the writer nothing.
type recentChanges struct {
	mu      sync.Mutex
	last    uint64
	lists   map[key]*changeList
	samples map[string][]sample
	// left lists the nodes that have left their rollout, oldest first.
	left []key
}

// leftKept limits how many such nodes are remembered, since an autoscaler keeps creating new ones.
const leftKept = 10_000

func newRecentChanges() *recentChanges {
	return &recentChanges{lists: map[key]*changeList{}, samples: map[string][]sample{}}
}

// advance reads the journal from where it last stopped, up to and including a sequence.
func (c *recentChanges) advance(ctx context.Context, j *journal.Journal, through uint64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return scan(ctx, j, max(c.last, through-min(through, recentEvents))+1, through, func(r journal.Record) error {
		if _, wanted := event.Peek(r.Data, changeTypes); wanted {
			e, err := event.Decode(r.Sequence, r.Data)
			if err != nil {
				return err
			}
			c.add(e)
		}
		c.last = r.Sequence
		return nil
	})
}

func (c *recentChanges) add(e event.Event) {
	k, s, _ := changeOf(e)
	t := c.lists[k]
	if t == nil {
		t = new(changeList)
		c.lists[k] = t
	}
	if len(t.changes) > 0 {
		before := t.changes[len(t.changes)-1]
		if before.value == s.value {
			return
		}
		switch {
		case k.node == "":
		case completesUpgrade(before, s):
			c.samples[k.rollout] = appendLimited(c.samples[k.rollout], sample{s.sequence, s.run, t.began, s.at}, samplesKept)
			t.began = 0
		case !s.phase().InFlight():
			t.began = 0
		case !before.phase().InFlight():
			t.began = s.at
		}
	} else if p, ok := e.Body.(*event.Progress); ok && p.Phase == event.Cordoning {
		t.began = p.Since
	}
	t.changes = appendLimited(t.changes, s, changesKept)
	if s.phase() == "" {
		c.forgetOldest(k)
	}
}

func (c *recentChanges) forgetOldest(left key) {
	if c.left = append(c.left, left); len(c.left) <= leftKept {
		return
	}
	if t := c.lists[c.left[0]]; t != nil && t.changes[len(t.changes)-1].phase() == "" {
		delete(c.lists, c.left[0])
	}
	c.left = c.left[1:]
}

func appendLimited[T any](items []T, item T, kept int) []T {
	if len(items) == kept {
		items = slices.Delete(items, 0, 1)
	}
	return append(items, item)
}

// changes returns the changes of a node or a rollout up to a sequence. Later
// ones may have been read already, and are left out.
func (c *recentChanges) changes(k key, through uint64) (all []query.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.lists[k]; t != nil {
		for _, s := range t.changes {
			if s.sequence <= through {
				all = append(all, s.expand())
			}
		}
	}
	return all
}

// upgraded returns a run's latest samples up to a sequence.
func (c *recentChanges) upgraded(rollout string, run int, through uint64) []sample {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.samples[rollout]), func(s sample) bool { return s.run != run || s.sequence > through })
}

// began returns when the upgrade of a node in flight began, or 0 if that is not known.
func (c *recentChanges) began(k key) event.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.lists[k]; t != nil {
		return t.began
	}
	return 0
}
