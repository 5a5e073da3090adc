package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// gapTracker finds the periods in which the journal does not show what happened in the cluster.
type gapTracker struct {
	*cluster
	leading bool
	synced  [event.RequiredKinds]bool
	// openGap is the gap that has not ended yet. stopped is set from a clean stop until the next start.
	openGap *Gap
	stopped bool
	gaps    []Gap
}

func (t *gapTracker) isSynced() bool { return t.leading && !slices.Contains(t.synced[:], false) }

func (t *gapTracker) trackSync(body event.Body) {
	switch b := body.(type) {
	case *event.Started, *event.Stopped:
		t.leading, t.synced = false, [event.RequiredKinds]bool{}
	case *event.Lease:
		t.leading, t.synced = b.Held, [event.RequiredKinds]bool{}
	case *event.View:
		if i := slices.Index(event.Kinds[:event.RequiredKinds], b.Kind); i >= 0 {
			t.synced[i] = b.Synced
		}
	}
}

func (t *gapTracker) apply(body event.Body, before Moment) {
	t.trackSync(body)
	switch b := body.(type) {
	case *event.Started:
		if before.Sequence != 0 {
			t.startGap(Downtime, before, cmp.Or(when(t.stopped, "rollbook was stopped"), "rollbook crashed or was killed, at some time in this span"))
		}
		t.stopped = false
	case *event.Stopped:
		t.stopped = true
	case *event.Lease:
		if !b.Held {
			t.startGap(NoView, t.now, "rollbook did not hold the Lease")
		}
	case *event.View:
		if !b.Synced && b.Kind.Required() {
			t.startGap(NoView, t.now, fmt.Sprintf("rollbook could not watch %s%s", b.Kind, when(b.Detail != "", ": "+b.Detail)))
		} else if t.openGap != nil && t.isSynced() {
			t.openGap.To = t.now
			t.gaps, t.openGap = append(t.gaps, *t.openGap), nil
		}
	case *event.JournalGap:
		t.addJournalGap(b)
	case *event.EtcdRestored:
		t.gaps = append(t.gaps, Gap{Kind: EtcdRestored, From: t.now, To: t.now, Detail: "etcd was restored from a backup, which may have undone work that is listed before this point"})
	}
}

// startGap opens a gap. If one is already open it keeps its start, and becomes Downtime if any part of it is.
func (t *gapTracker) startGap(kind GapKind, from Moment, detail string) {
	if t.openGap == nil {
		t.openGap = &Gap{Kind: kind, From: from, Detail: detail}
	} else if kind == Downtime {
		t.openGap.Kind, t.openGap.Detail = kind, detail
	}
}

func (t *gapTracker) addJournalGap(b *event.JournalGap) {
	gap := Gap{Kind: OlderJournal, To: t.now, Detail: fmt.Sprintf("this journal was restored from a backup, and lacks what followed it up to the former sequence %d", b.Sequence)}
	if b.Lost {
		gap.Kind, gap.Detail = LostJournal, fmt.Sprintf("another journal, %s, was in use before, and had reached sequence %d", b.Journal, b.Sequence)
	}
	if b.Garbled {
		gap.Kind, gap.Detail = GarbledHead, "the head on the Lease was garbled, so it is not known whether this journal lacks events"
	}
	if t.openGap != nil {
		gap.From = t.openGap.From
	}
	t.gaps = append(t.gaps, gap)
}

// during returns all gaps or, if the scope is one run, those that overlap it.
func (t *gapTracker) during(scope Scope, runs []Run) []Gap {
	gaps := []Gap{}
	if t.dropped.Sequence != 0 {
		gaps = append(gaps, Gap{Kind: Retention, To: t.dropped, Detail: "retention has dropped the events up to here; the snapshot in their place is taken on trust"})
	}
	gaps = append(gaps, t.gaps...)
	// A clean stop at the very end of the journal is not a gap.
	if t.openGap != nil && (!t.stopped || t.openGap.Kind != NoView || t.openGap.From.Sequence+1 < t.now.Sequence) {
		gaps = append(gaps, *t.openGap)
	}
	if scope.Run == 0 {
		return gaps
	}
	return slices.DeleteFunc(gaps, func(g Gap) bool {
		return !slices.ContainsFunc(runs, func(r Run) bool {
			// A journal's first run may have begun in a journal that was lost.
			carriedOver := (g.Kind == LostJournal || g.Kind == GarbledHead || g.Kind == UnknownClaim) && r.Run == 1
			return (g.To.Sequence == 0 || r.Started <= g.To.Time || carriedOver) && (r.Ended == 0 || g.From.Time <= r.Ended)
		})
	})
}

func (t *gapTracker) addUnknownClaim(node string) {
	t.gaps = append(t.gaps, Gap{Kind: UnknownClaim, From: t.now, To: t.now, Detail: "node " + node + " has a claim whose start is not in this journal"})
}
