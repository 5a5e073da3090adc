package audit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// missedAfterLog builds the report's list of each after that was owed, and that rollbook could not run.
// It goes by the claims that were seen on the nodes, and not by the patches that were sent.
type missedAfterLog struct {
	*recorder
	list []MissedAfter
	// abandoned has the entries of list whose hook is still in a claim, so that another rollout can take it over.
	abandoned map[abandonedHook]MissedAfter
	// outOfDate is set from a gap in the journal until the nodes have been listed. An after may have run in the missing events.
	outOfDate bool
}

type abandonedHook struct {
	node, holder event.UID
	hook         string
}

func newMissedAfterLog(rec *recorder) *missedAfterLog {
	return &missedAfterLog{recorder: rec, abandoned: map[abandonedHook]MissedAfter{}}
}

// follow is given each event before the cluster has applied it.
func (l *missedAfterLog) follow(body event.Body) {
	switch b := body.(type) {
	case *event.JournalGap:
		l.outOfDate = true
	case *event.View:
		l.outOfDate = l.outOfDate && (b.Kind != event.Nodes || !b.Synced)
	case *event.Node:
		if n := l.findNode(b.Ref); n != nil && n.Marks.Claim != nil {
			l.followClaim(n, b.Marks.Claim, false)
			l.followAdoption(n, b.Marks.Claim)
		}
	case *event.Gone:
		if n := l.findNode(b.Ref); b.Kind == event.Nodes && n != nil && n.Marks.Claim != nil {
			l.followClaim(n, nil, true)
		}
	}
}

// followClaim lists each hook that an active holder has now, and does not have in the next claim.
func (l *missedAfterLog) followClaim(n *node, next *event.Claim, nodeDeleted bool) {
	if l.outOfDate || l.rules < event.HookRules {
		return
	}
	for _, h := range n.Marks.Claim.Holders {
		for _, begun := range h.Hooks {
			if hookIndex(next.Holder(h.UID), begun.Name) >= 0 || !begun.OwesAfter || hookSucceeded(l.cluster, n, begun.After) {
				continue
			}
			s, cause := l.about(l.rollout(h.Rollout), n.Name), NodeDeleted
			if !nodeDeleted {
				cause = l.causeOf(n, &h, begun.Name)
			}
			if cause == "" || !s.inScope() {
				continue
			}
			missed := MissedAfter{Moment: l.now, Rollout: h.Rollout, Run: s.finding.Run, Node: n.Name, Hook: begun.Name, Cause: cause}
			if l.list = append(l.list, missed); abandons(next, h.UID) {
				l.abandoned[abandonedHook{n.UID, h.UID, begun.Name}] = missed
			}
		}
	}
}

// causeOf returns nothing if rollbook dropped the hook without a cause, which is a finding.
func (l *missedAfterLog) causeOf(n *node, h *event.Holder, hook string) MissedCause {
	switch r := l.rolloutOf(h); {
	case n.patch == nil || hookIndex(n.pendingClaim().Holder(h.UID), hook) >= 0:
		return ClaimRemoved
	case r == nil:
		return RolloutDeleted
	case r.Invalid == "" && !r.Spec.Hook(hook).After.Exists():
		return HookRemoved
	case r.Deleting:
		return RolloutDeleted
	}
	return ""
}

// followAdoption takes a hook off the list when another rollout has taken it over, and now owes its after.
func (l *missedAfterLog) followAdoption(n *node, next *event.Claim) {
	for _, h := range n.Marks.Claim.Abandoned {
		if abandons(next, h.UID) {
			continue
		}
		for _, begun := range h.Hooks {
			key := abandonedHook{n.UID, h.UID, begun.Name}
			adopts := func(heir event.Holder) bool {
				return n.Marks.Claim.Holder(heir.UID) == nil && hookIndex(&heir, begun.Name) >= 0
			}
			if missed, listed := l.abandoned[key]; listed && next != nil && slices.ContainsFunc(next.Holders, adopts) {
				l.list = slices.DeleteFunc(l.list, func(m MissedAfter) bool { return m == missed })
			}
			delete(l.abandoned, key)
		}
	}
}
