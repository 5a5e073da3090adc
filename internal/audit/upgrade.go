package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// upgradeLog builds the report's rows: one for each attempt at a node in each run.
type upgradeLog struct {
	*cluster
	list     []*row
	controls []*event.Control
}

// updateFromClaim updates the node's attempts from its claim, so that the report shows
// what landed and not what was sent.
func (l *upgradeLog) updateFromClaim(n *node) {
	claim := n.Marks.Claim
	for uid, a := range n.attempts {
		if a.holder != nil && claim.Holder(uid) == nil {
			delete(n.attempts, uid)
			l.endAttempt(a, n)
		}
	}
	if claim == nil {
		return
	}
	for i := range claim.Holders {
		l.followHolder(n, &claim.Holders[i])
	}
}

// endAttempt gives the outcome to an attempt whose holder has left the claim.
func (l *upgradeLog) endAttempt(a *attempt, n *node) {
	switch h := a.holder; {
	case abandons(n.Marks.Claim, h.UID):
		a.end(Abandoned, l.now.Time)
	case !isChanged(h):
		a.end(Released, l.now.Time)
		a.ReleasedFor = h.EndedFor
		if p := l.rollout(h.Rollout).progress[n.Name]; p != nil && p.Phase == event.Releasing {
			a.ReleasedFor = cmp.Or(h.EndedFor, p.Reason.Code)
		}
	case !a.verified:
		a.end(Unverified, l.now.Time)
	case a.outrun:
		a.end(Superseded, l.now.Time)
	default:
		a.end(Upgraded, l.now.Time)
	}
}

func (l *upgradeLog) followHolder(n *node, holder *event.Holder) {
	a, r := n.attempt(holder.UID), l.rollout(holder.Rollout)
	was := a.holder
	a.holder = holder
	// If a release is still open, it was either checked against this holder or cannot land.
	a.verified = a.verified && n.patch != nil
	if inProgress(holder) || isChanged(holder) && a.Started == 0 {
		l.add(a, n)
	}
	if holder.State == event.StateChanged && (was == nil || was.State != event.StateChanged || was.Target != holder.Target) {
		if was != nil && holder.Target == r.status.Digest {
			l.moveToCurrentRun(a, n)
		}
		l.recordChange(a, n)
	}
	a.Outcome = InProgress
	if holder.State == event.StateFailed {
		a.Failure = holder.Failure
		a.end(Failed, cmp.Or(a.Ended, l.now.Time))
	} else {
		a.Ended = 0
	}
	l.addAskers(a, holder.Hold)
}

// add puts the attempt's row in the report, unless it is there.
func (l *upgradeLog) add(a *attempt, n *node) {
	if a.listed {
		return
	}
	r := l.rollout(a.holder.Rollout)
	a.listed, a.Rollout, a.Node = true, r.name, n.Name
	l.list = append(l.list, a.row)
	a.setOrigin(r, n, a.holder)
	if !a.hasTarget {
		a.setTarget(r, a.holder)
	}
}

// recordChange records that the claim has marked the node as changed, which says exactly what is replaced.
func (l *upgradeLog) recordChange(a *attempt, n *node) {
	if a.Changed == 0 {
		a.setOrigin(l.rollout(a.Rollout), n, a.holder)
	}
	if a.Started != 0 {
		a.Changed = l.now.Time
	}
	if step := a.holder.Step; step != nil {
		a.To = step.Version
	}
}

// moveToCurrentRun is called when the current run works on a claimed node. If the
// claim's row is an earlier run's, that row ends and the current run gets its own.
func (l *upgradeLog) moveToCurrentRun(a *attempt, n *node) {
	r := l.rollout(a.Rollout)
	if a.Run != r.run().Number && (a.hasTarget || a.Evictions > 0) {
		earlier := a.row
		earlier.end(Superseded, l.now.Time)
		a.row = &row{Upgrade: Upgrade{Rollout: a.Rollout, Node: a.Node, Outcome: InProgress}}
		if earlier.Started != 0 {
			a.Started, a.Sequence, a.Limits = l.now.Time, earlier.Sequence, earlier.Limits
			a.AskedBy, a.askedAt = r.askedBy()
		}
		l.list = append(l.list, a.row)
		a.setOrigin(r, n, a.holder)
	}
	if !a.hasTarget {
		a.setTarget(r, a.holder)
	}
}

// countEviction adds an eviction that the API server has accepted to a row of the run that asked for it.
func (l *upgradeLog) countEviction(result *event.Result) {
	if result.Action != event.Evict || result.Outcome != event.Done || l.restoring {
		return
	}
	r := l.rollout(result.Rollout)
	run := cmp.Or(result.Run, r.run().Number)
	if n := l.nodes[result.Node]; n != nil && r.Rollout != nil && run == r.run().Number {
		if a := n.attempts[r.UID]; a != nil && a.holder != nil {
			l.add(a, n)
			l.moveToCurrentRun(a, n)
			a.Evictions++
			return
		}
	}
	// The answer has come after the end of the attempt, or of its run.
	for _, earlier := range slices.Backward(l.list) {
		if earlier.Rollout == r.name && earlier.Run == run && earlier.Node == result.Node {
			earlier.Evictions++
			return
		}
	}
	l.list = append(l.list, &row{Upgrade: Upgrade{Rollout: r.name, Run: run, Node: result.Node, Outcome: Released, Evictions: 1}})
}

// addAskers adds those in the hold, which may be nil, to the attempt's AskedBy.
func (l *upgradeLog) addAskers(a *attempt, hold *event.Hold) {
	if !hold.Active() {
		return
	}
	names := []string{when(hold.Annotation, v1alpha1.Hold)}
	for _, uid := range hold.Requests {
		if m := l.requests[uid]; m != nil {
			names = append(names, m.Requestor)
		}
	}
	for _, name := range names {
		if name != "" && !slices.Contains(a.askers, name) {
			a.askers = append(a.askers, name)
		}
	}
	a.AskedBy = strings.Join(a.askers, " ")
}

// assignToRun sets the target of attempts whose claim was seen before their run. That
// happens in a snapshot and after a gap.
func (l *upgradeLog) assignToRun(r *rollout) {
	for _, n := range l.nodes {
		if a := n.attempts[r.status.UID]; a != nil && a.listed && !a.hasTarget && a.Evictions == 0 {
			a.setTarget(r, a.holder)
		}
	}
}
