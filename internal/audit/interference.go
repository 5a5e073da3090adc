package audit

import (
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// These checks are about patches that admission rewrote, or that another controller undid.

// firstReleaseAltered is in the detail with which the first release reported a rewritten patch, as a refusal.
const firstReleaseAltered = "changed what rollbook wrote"

// interference is what the audit remembers of one node's rewritten and repeated patches.
type interference struct {
	// hadOwnCordon is set if the node had rollbook's cordon when its patch was found rewritten, and has had it ever since.
	hadOwnCordon, uncordonedSincePatch bool
	// labelWhenAltered is the state label at that time. If it changes, the node was corrected, and may have been cordoned again unseen.
	labelWhenAltered event.ClaimState
	// last is the latest patch that has landed, repeats how often in a row, and landed when.
	last    *event.Patch
	repeats int
	landed  event.Time
}

func ownsCordon(m event.Marks) bool { return m.Claim != nil && m.Claim.Cordon == event.CordonOurs }

// checkAltered requires that a patch does not end while it has left a cordon that nobody would lift.
func (l *commandLog) checkAltered(n *node, c *event.Command, r *event.Result) {
	from, now := c.Patch.From, n.Marks
	switch _, known := l.altered[c.ID]; {
	case known && r.Outcome.Final():
		delete(l.altered, c.ID)
		l.aboutCommand(c.Rollout, c).check(OwnCordon, when(n.hadOwnCordon && !ownsCordon(now) && now.State == n.labelWhenAltered,
			"admission rewrote the patch, which left rollbook's cordon on the node with no claim to say whose it is"))
	case !known && (r.Altered != nil || strings.Contains(r.Detail, firstReleaseAltered) && c.Patch.To.Claim != nil):
		l.altered[c.ID] = n.Name
		// If nothing else of the patch shows, its request may have been lost, and the cordon be someone else's.
		cordoned := !from.Cordoned && c.Patch.To.Cordoned && (r.Altered == nil || now.State != from.State || now.ScaleDownGuards != from.ScaleDownGuards)
		n.labelWhenAltered = now.State
		n.hadOwnCordon = now.Cordoned && !now.KeepCordoned && (cordoned || from.Cordoned && ownsCordon(from) && !n.uncordonedSincePatch)
	}
}

// trackCordon follows a fact about the node. A cordon that comes after an uncordon is someone else's, and so is one that they ask to keep.
func (n *node) trackCordon() {
	if !n.Marks.Cordoned || n.Marks.KeepCordoned {
		n.hadOwnCordon, n.uncordonedSincePatch = false, true
	}
}

// checkNoneAltered checks that a rollout starts no node while a rewritten patch is open on one of its nodes.
func (l *commandLog) checkNoneAltered(c *event.Command) {
	for _, h := range c.Patch.To.Claim.AllHolders() {
		before := c.Patch.From.Claim.Holder(h.UID)
		r := l.rolloutOf(&h)
		if l.rules < event.KubeletRules || r == nil || h.State == event.StateFailed || before != nil && before.State != event.StateFailed ||
			adoptsHold(c.Patch.From.Claim, c.Patch.To.Claim, &h) || h.Hold != nil && abandons(c.Patch.To.Claim, h.UID) {
			continue
		}
		other := ""
		for id, node := range l.altered {
			if l.open[id] != nil && r.progress[node] != nil {
				other = max(other, node)
			}
		}
		l.aboutCommand(h.Rollout, c).check(NoWriteLoop, when(other != "", "the node was started while admission was rewriting the patch of "+other))
	}
}

// checkRepeats checks that rollbook stops sending a patch which something keeps undoing.
func (l *commandLog) checkRepeats(n *node, c *event.Command, r *event.Result) {
	p := c.Patch
	if r.Outcome != event.Done || l.rules < event.KubeletRules {
		n.last = nil
		return
	}
	// rollbook forgets its last write after an outage, and its count when a spec is edited. A lifted cordon has a limit of its own.
	same := n.last != nil && n.last.From.Equal(p.From) && n.last.To.Equal(p.To) && n.landed > l.revertsForgotten &&
		between(n.landed, l.now.Time) < event.RevertWindow && slices.ContainsFunc(p.From.Diff(p.To), event.Mark.IsOptional)
	if !same {
		n.repeats = 0
	}
	n.last, n.repeats, n.landed = p, n.repeats+1, l.now.Time
	if n.repeats > 1 {
		// The count includes the first patch, and one more can be on its way when the limit is reached.
		l.aboutCommand(c.Rollout, c).check(NoWriteLoop, when(n.repeats == event.MaxReverts+2, "the same patch was sent again and again while something undid it"))
	}
}
