package run

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Counts adds up a rollout's rows.
type Counts struct {
	Selected int
	// Slots are the nodes in progress, which count against maxParallel. A node gives its slot up when it fails.
	Slots int
	// Free are those of the Slots that evicted pods can soon move to. See [event.Work].
	Free int
	// Unavailable nodes count against maxUnavailable.
	Unavailable int
	// Failed nodes count against maxFailed, also during a repair. One that is SoakFailed halts the rollout whatever maxFailed is.
	Failed, SoakFailed int
	// BrokenFailed are those of the Failed nodes that are ClaimedAsBroken.
	BrokenFailed int
	// skippedFailed nodes have failed, and are not among the Failed ones because someone has skipped them.
	skippedFailed int
	// unfitAsCanary counts the nodes that cannot show whether the target works. See canBeCanary.
	unfitAsCanary int
	// Open nodes are neither Current nor Deferred. Of those, Moving ones are being
	// upgraded or verified, with or without a slot, and Blocked ones need a person.
	Open, Moving, Blocked int
	// Held nodes are Open too, and wait for whoever holds them.
	Held int
	// These three are among the Moving ones. Gated ones wait for a window or for the gates.
	Repairing, Gated, AwaitingGang int
	// These three are Pending nodes whose preparation is under way, has failed, or is refused by the API server.
	Preparing, PrepareFailed, PrepareRefused int
	first                                    firstReasons
}

// firstReasons is what is taken from the first row that has it, and so cannot be kept up to date by subtracting.
type firstReasons struct {
	// gates is a gated node's wait, and pods a Pending node's wait for pods that will leave by themselves.
	gates, pods                    event.Reason
	prepareFailure, prepareRefusal event.Reason
	// requestorFailure is that of a Held node.
	requestorFailure event.Reason
	// stall is a node's reason that stalls the whole rollout.
	stall event.Reason
	// orphanGroups has a bit for each group that has an orphan.
	orphanGroups uint
}

// Counts returns the sums of the rollout's rows.
func (r *Tracker) Counts(s *state.State) Counts {
	if r.counts == nil {
		routine := s.RoutineCounts(r.Name)
		r.counts = &Counts{Selected: routine.Current + routine.Queued, Open: routine.Queued}
		for row := range s.Notable(r.Name) {
			r.counts.Add(row, 1)
		}
	}
	return *r.counts
}

// RowChanged follows a row that has taken the place of was, which may be nil. It adjusts the counts
// where it can. Counting again after every row would make a run's work grow with the square of the fleet.
func (r *Tracker) RowChanged(was, row *event.Progress) {
	var before, after Counts
	if after.Add(row, 1); was != nil {
		before.Add(was, 1)
		r.countBeforeFailures(was, row)
	}
	r.failuresChanged = r.failuresChanged || before.Failed != after.Failed
	if p := row.Preparation; p != nil && p.Stage == event.Prepared {
		r.preparedFor = p.Digest
	}
	r.layout = nil
	if r.counts == nil || before.first != after.first {
		r.counts = nil
		return
	}
	if r.counts.Add(row, 1); was != nil {
		r.counts.Add(was, -1)
	}
}

// RowRemoved follows the removal of a row.
func (r *Tracker) RowRemoved() { r.counts, r.layout = nil, nil }

// NodeChanged follows a change to any node, which may have moved it to another wave or domain.
func (r *Tracker) NodeChanged() { r.layout = nil }

// Add counts a row in or, with -1, out.
func (c *Counts) Add(row *event.Progress, by int) {
	count := func(sum *int, applies bool) {
		if applies {
			*sum += by
		}
	}
	c.Selected += by
	count(&c.Slots, row.Slot)
	count(&c.Free, row.Slot && row.Work.Free)
	count(&c.Unavailable, row.Unavailable)
	count(&c.Failed, row.Failed)
	count(&c.BrokenFailed, row.Failed && ClaimedAsBroken(row))
	count(&c.unfitAsCanary, !canBeCanary(row))
	for _, m := range row.Members {
		if m.Orphan {
			c.first.orphanGroups |= 1 << m.Group
		}
	}
	code := row.Reason.Code
	if row.Phase == event.Deferred && code.StallsRollout() {
		c.first.stall = cmp.Or(c.first.stall, row.Reason)
	}
	if row.Phase == event.Current || row.Phase == event.Deferred {
		return
	}
	c.Open += by
	if code.AwaitsWindowOrGates() {
		c.Gated += by
		c.first.gates = cmp.Or(c.first.gates, row.Reason)
	}
	switch {
	case row.Phase == event.Failed:
		count(&c.SoakFailed, code == event.SoakFailed)
		count(&c.skippedFailed, !row.Failed)
	case row.Phase == event.Held:
		c.Held += by
		c.first.requestorFailure = cmp.Or(c.first.requestorFailure, event.When(code == event.RequestorFailed, row.Reason))
	case row.Phase != event.Pending || code.IsProgress():
		c.Moving += by
		count(&c.Repairing, row.Failed)
		count(&c.AwaitingGang, code == event.AwaitingGang)
	case code.AwaitsPods():
		c.first.pods = cmp.Or(c.first.pods, code.Reason())
	default:
		count(&c.Blocked, NeedsPerson(row))
		count(&c.Preparing, code == event.Preparing)
		count(&c.PrepareFailed, code.FailedToPrepare())
		count(&c.PrepareRefused, code == event.PrepareRefused)
		c.first.prepareFailure = cmp.Or(c.first.prepareFailure, event.When(code.FailedToPrepare(), row.Reason))
		c.first.prepareRefusal = cmp.Or(c.first.prepareRefusal, event.When(code == event.PrepareRefused, row.Reason))
	}
}

// ClaimedAsBroken reports whether the node was broken before rollbook changed it.
func ClaimedAsBroken(row *event.Progress) bool { return row.Claimed && row.BrokenBefore }

// canBeCanary reports whether the node is healthy on the target, or may yet show whether the target works.
func canBeCanary(row *event.Progress) bool {
	return !row.BrokenBefore && !row.Failed && row.Phase != event.Failed && row.Phase != event.Deferred
}

// IgnoresBrokenFailures reports whether the failures of nodes that were broken before are left out of a halt.
// If all nodes were broken, theirs are the only evidence that there is.
func (c Counts) IgnoresBrokenFailures() bool { return c.Selected > c.unfitAsCanary }

// AwaitsGates reports whether a claimed node is waiting for the gates.
func (c Counts) AwaitsGates() bool { return c.first.gates.Code.AwaitsGates() }

// NeedsPerson reports whether the node will not start until someone acts.
func NeedsPerson(row *event.Progress) bool {
	return row.Phase == event.Pending && row.Reason.Code.NeedsPerson()
}
