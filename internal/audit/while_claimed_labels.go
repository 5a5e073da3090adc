package audit

import (
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
)

// labelTracker checks the part of Undone that is about the node's labels: a patch really sets those of whileClaimed,
// and really puts them back. The journal does not have a node's annotations.
type labelTracker struct {
	*recorder
	eventsOnly
	// replaced has, by node and key, the label that the node had before whileClaimed set it. It lacks those that the journal does not show.
	replaced map[string]map[string]labelValue
	// listedAt is the sequence at which the nodes' watch last began or ended. Changes can have been missed before it.
	listedAt uint64
}

type labelValue struct {
	value   string
	present bool
}

func labelOf(labels event.Labels, key string) (l labelValue) {
	l.value, l.present = labels.Lookup(key)
	return l
}

func (l labelValue) String() string {
	if !l.present {
		return "absent"
	}
	return fmt.Sprintf("%q", l.value)
}

func newLabelTracker(rec *recorder) *labelTracker {
	return &labelTracker{recorder: rec, replaced: map[string]map[string]labelValue{}}
}

func (t *labelTracker) follow(body event.Body) {
	switch b := body.(type) {
	case *event.Started:
		t.listedAt = t.now.Sequence
	case *event.View:
		if b.Kind == event.Nodes {
			t.listedAt = t.now.Sequence
		}
	case *event.JournalGap, *event.EtcdRestored:
		clear(t.replaced)
	case *event.Gone:
		if b.Kind == event.Nodes {
			delete(t.replaced, b.Name)
		}
	case *event.Node:
		n := t.findNode(b.Ref)
		switch {
		case n == nil || n.Marks.WhileClaimed.Equal(b.Marks.WhileClaimed):
		case t.rules >= event.HookRules && n.patch != nil && n.patch.Issued > t.listedAt && n.patch.Patch.To.Equal(b.Marks):
			t.checkLanded(n, b)
		default:
			delete(t.replaced, b.Name)
		}
	}
}

// checkLanded compares the node before and after one of rollbook's patches.
func (t *labelTracker) checkLanded(n *node, now *event.Node) {
	s, from, to := t.aboutCommand(n.patch.Rollout, n.patch), orNone(n.Marks.WhileClaimed).Labels, orNone(now.Marks.WhileClaimed).Labels
	known, next := t.replaced[n.Name], map[string]labelValue{}
	for _, l := range from {
		want, isKnown := known[l.Key]
		if was := labelOf(n.Labels, l.Key); was != labelOf(from, l.Key) && labelOf(to, l.Key) != labelOf(from, l.Key) {
			// Someone has changed it meanwhile, and that stands.
			want, isKnown = was, true
		}
		switch got := labelOf(now.Labels, l.Key); {
		case !isKnown:
		case labelOf(to, l.Key).present:
			next[l.Key] = want
		default:
			s.check(Undone, when(got != want, fmt.Sprintf("the label %s of whileClaimed was not put back: it is %s, and should be %s", l.Key, got, want)))
		}
	}
	for _, l := range to {
		if !labelOf(from, l.Key).present {
			next[l.Key] = labelOf(n.Labels, l.Key)
			s.check(Undone, when(labelOf(now.Labels, l.Key) != labelOf(to, l.Key), "the label "+l.Key+" of whileClaimed was not set with the claim"))
		}
	}
	if t.replaced[n.Name] = next; len(next) == 0 {
		delete(t.replaced, n.Name)
	}
}
