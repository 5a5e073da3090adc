package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// missedAfterLog builds the report's list of each after that was owed, and that rollbook could not run.
// It goes by the claims that were seen on the nodes, and not by the patches that were sent.
type missedAfterLog struct {
	*recorder
	missed map[claimedHook][]MissedAfter
	// outOfDate is set from a gap in the journal until the nodes have been listed. An after may have run in the missing events.
	outOfDate bool
}

// claimedHook identifies a claim's entry for a hook, whichever rollout holds it.
type claimedHook struct {
	claim, before event.ID
	name          string
}

func newMissedAfterLog(rec *recorder) *missedAfterLog {
	return &missedAfterLog{recorder: rec, missed: map[claimedHook][]MissedAfter{}}
}

func (l *missedAfterLog) list() []MissedAfter {
	list := slices.Concat(slices.Collect(maps.Values(l.missed))...)
	slices.SortFunc(list, func(x, y MissedAfter) int {
		return cmp.Or(cmp.Compare(x.Sequence, y.Sequence), cmp.Compare(x.Rollout, y.Rollout), cmp.Compare(x.Hook, y.Hook))
	})
	return list
}

// follow is given each event before the cluster has applied it.
func (l *missedAfterLog) follow(body event.Body) {
	switch b := body.(type) {
	case *event.JournalGap:
		l.outOfDate = true
	case *event.View:
		l.outOfDate = l.outOfDate && (b.Kind != event.Nodes || !b.Synced)
	case *event.Node:
		n := l.findNode(b.Ref)
		if n != nil && n.Marks.Claim != nil {
			l.followClaim(n, b.Marks.Claim, false)
		}
		if n != nil && b.Marks.Claim != nil {
			l.followReturn(n.Marks.Claim, b.Marks.Claim)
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
			if key := (claimedHook{n.Marks.Claim.ID, begun.Before.ID, begun.Name}); cause != "" && s.inScope() {
				l.missed[key] = append(l.missed[key], MissedAfter{Moment: l.now, Rollout: h.Rollout, Run: s.finding.Run, Node: n.Name, Hook: begun.Name, Cause: cause})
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

// followReturn takes a hook off the list if its after is owed again: another rollout has adopted it, or a claim that admission dropped is back.
func (l *missedAfterLog) followReturn(was, next *event.Claim) {
	for _, h := range next.Holders {
		for _, begun := range h.Hooks {
			if hookIndex(was.Holder(h.UID), begun.Name) < 0 {
				delete(l.missed, claimedHook{next.ID, begun.Before.ID, begun.Name})
			}
		}
	}
}
