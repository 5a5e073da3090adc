package explain

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// slowAfter is how long a node can be in one phase before it no longer counts as going well.
const slowAfter = 2 * time.Minute

// rank is how much a node matters to those that wait for it.
type rank int

// A node that is out for long, such as a held one, matters only if none is in progress, since that one makes room sooner.
const (
	queued rank = iota
	held
	leftOut
	inProgress
	blocked
	needsPerson
	failed
)

// rankOf takes nil for a node that is out of service with no rollout at work on it.
func (e *Explainer) rankOf(row *event.Progress) rank {
	if row == nil {
		return leftOut
	}
	switch code := row.Reason.Code; {
	case row.Phase == event.Failed:
		return failed
	case row.Phase == event.Deferred || row.Phase == event.Current:
		return leftOut
	case row.Phase == event.Releasing && code != event.Refused, e.mayBeRebooting(row):
		return inProgress
	case code == event.DisruptionBudget && row.Phase == event.Draining:
		// This is also what a drain says for the seconds in which a replica starts.
		return blocked
	case code.NeedsPerson() || code == event.Unschedulable:
		return needsPerson
	case row.Phase == event.Held:
		return held
	case row.Blocked() || code == event.RolloutPaused:
		return blocked
	case code == event.AnotherRollout:
		// That rollout is not at work on the node, or lastRow would have gone on to its row.
		return blocked
	case row.Phase == event.Pending && code != event.Preparing:
		return queued
	}
	return inProgress
}

// mayBeRebooting reports whether the node looks as every node does for a while after a version step.
func (e *Explainer) mayBeRebooting(row *event.Progress) bool {
	if row.Reason.Code != event.NodeNotReady && row.Reason.Code != event.PodFailed || row.Phase != event.Upgrading && row.Phase != event.Verifying {
		return false
	}
	r := e.s.Rollout(row.Rollout)
	return r != nil && r.Spec.Version != nil
}

// choose returns the candidate that matters most and, of several, the one that has been in its phase longest.
func (e *Explainer) choose(c Chain, all []candidate) step {
	var best candidate
	var bestEnd *event.Progress
	someGoWell := false
	for _, this := range all {
		if this.row != nil && c.hasRow(this.row) {
			continue
		}
		end := e.lastRow(this.row)
		someGoWell = someGoWell || e.goesWell(end)
		if best.node == "" || e.mattersMore(end, bestEnd) {
			best, bestEnd = this, end
		}
	}
	switch {
	case best.node == "":
		return step{closesCycle: len(all) > 0}
	case best.row == nil:
		return step{Link: e.outage(e.s.Node(best.node))}
	}
	// Many rollouts can wait for one large NodeBudget. While that moves, its nodes' troubles are for their own rollouts to report.
	othersTrouble := len(all) > maxBudgetNodes && best.row.Rollout != e.name
	return step{Link: e.rowLink(best.row), underWay: someGoWell && (e.rankOf(bestEnd) == inProgress || othersTrouble)}
}

func (e *Explainer) mattersMore(a, b *event.Progress) bool {
	if e.rankOf(a) != e.rankOf(b) {
		return e.rankOf(a) > e.rankOf(b)
	}
	return a != nil && b != nil && a.Since < b.Since
}

// lastRow passes over rows that only wait for another, so that a node is ranked by what it really waits for.
func (e *Explainer) lastRow(row *event.Progress) *event.Progress {
	for i := 0; i < maxLinks && row != nil && row.Phase != event.Failed && row.Phase != event.Releasing; i++ {
		next := e.rowNamedBy(row.Rollout, row.Node, row.Reason)
		if _, deleted := e.deletedHolder(row.Rollout, row.Node, row.Reason); next == nil || deleted {
			break
		}
		row = next
	}
	return row
}

// goesWell reports whether a node is in progress, with nothing in its way, and has lately got further.
// A node that is being prepared has been Pending since the run began, so its time says nothing.
func (e *Explainer) goesWell(row *event.Progress) bool {
	return e.rankOf(row) == inProgress && (row.Phase == event.Pending || e.s.Now().UTC().Sub(row.Since.UTC()) < slowAfter)
}
