package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// nodeCounts sorts a rollout's nodes at the time of a start. busy and down leave out the node that starts.
type nodeCounts struct{ selected, busy, down, failed []*event.Node }

func (c *Checker) countNodes(s nodeStart) (all nodeCounts) {
	r := s.rollout
	for _, n := range c.observed.nodes {
		marks := c.knownMarks(n)
		claimed := c.isClaimedBy(r, n)
		row := s.view.Progress.Get(r.Name, n.Name)
		failed := row != nil && (row.Failed || row.Phase == event.Failed) || hasFailed(n.Marks, r.UID)
		// The node does not show a claim that is being adopted, and may no longer show one that is being released.
		claimInRow := row != nil && (row.Reason.Code == event.Adopted || row.Phase == event.Releasing)
		if failed && holdsBack(n, claimedAsBroken(n, r.UID) || claimInRow && row.BrokenBefore, s.holder) {
			all.failed = append(all.failed, n)
		}
		certainly, possibly := c.selection(&c.observed, r, n)
		if claimed || possibly || row != nil && row.Claimed {
			all.selected = append(all.selected, n)
		}
		if n.UID == s.node.UID {
			continue
		}
		if slices.ContainsFunc(marks, func(m event.Marks) bool {
			return inProgress(m, r.UID) && !holder(m, r.UID).DrainedByOthers && holder(m, r.UID).Hold == nil
		}) {
			all.busy = append(all.busy, n)
		}
		if claimed && !c.joinedInBatch(n, s.batch) || certainly && (c.outOfService(r, n) || c.claimedBefore(n, s.batch)) {
			all.down = append(all.down, n)
		}
	}
	return all
}

func (c *Checker) isClaimedBy(r *event.Rollout, n *event.Node) bool {
	return slices.ContainsFunc(c.knownMarks(n), func(m event.Marks) bool { return holder(m, r.UID) != nil })
}

func namesOf(nodes []*event.Node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

func (c *Checker) startIsWithinLimits(s nodeStart, n nodeCounts) {
	r := s.rollout
	if s.holder.DrainedByOthers && (r.Spec.Mode != event.WhenDrained || !s.node.Marks.Cordoned || ourCordon(s.node.Marks)) {
		c.Failf(Budget, "%s starts %s without a slot, though nobody else drained it", r.Name, s.node.Name)
	}
	if most := limit(r.Spec.MaxParallel, len(n.selected)); len(n.busy) >= most && !s.holder.DrainedByOthers {
		c.Failf(Budget, "%s starts %s with %v in progress and maxParallel %d", r.Name, s.node.Name, namesOf(n.busy), most)
	}
	if most := limit(r.Spec.MaxUnavailable, len(n.selected)); len(n.down) >= most && !c.alreadyUnavailable(s) {
		c.Failf(Budget, "%s starts %s with %v unavailable and maxUnavailable %d", r.Name, s.node.Name, namesOf(n.down), most)
	}
	if len(n.failed) > r.Spec.MaxFailed && !slices.Contains(n.failed, s.node) {
		c.Failf(Budget, "%s starts %s with %v failed and maxFailed %d", r.Name, s.node.Name, namesOf(n.failed), r.Spec.MaxFailed)
	}
}

// downNodeStaysCounted checks that a node which leaves a rollout is really no longer selected. Otherwise its outage or failure
// would stop counting against the limits.
func (c *Checker) downNodeStaysCounted(left *event.NodeLeft) {
	r, n := c.observed.rollouts.named("", left.Rollout), c.observed.nodes.get(left.NodeUID)
	if r == nil || n == nil || left.Reason.Code != event.NotSelected {
		return
	}
	if certainly, _ := c.selection(&c.observed, r, n); certainly {
		c.Failf(Budget, "%s drops %s from its counts, though it is still meant to have the pods", r.Name, n.Name)
	}
}

func hasFailed(m event.Marks, rollout event.UID) bool {
	h := holder(m, rollout)
	return h != nil && (h.State == event.StateFailed || h.Repair)
}

// selection reports whether the rollout selects a node. With an orphan it only possibly does, because that depends on what
// rollbook has seen of the orphan.
func (c *Checker) selection(p *store, r *event.Rollout, n *event.Node) (certainly, possibly bool) {
	if !matches(&r.Spec.NodeSelector, n.Labels) {
		return false, false
	}
	if r.Spec.Version != nil || holdsNodes(r) {
		return true, true
	}
	certainly = slices.ContainsFunc(p.daemonSetsOf(r), func(ds *event.DaemonSet) bool { return shouldHavePod(ds, n) })
	// While a node is down, rollbook may count it even if a user's taint keeps the pod off.
	possibly = !n.Ready && slices.ContainsFunc(p.daemonSetsOf(r), func(ds *event.DaemonSet) bool { return selects(ds, n) })
	for _, pod := range p.podsOn(n.Name) {
		certainly = certainly || groupOf(r, p.daemonSets.get(pod.DaemonSet)) >= 0
		possibly = possibly || c.orphaned(p, pod)
	}
	return certainly, certainly || possibly
}

func (c *Checker) outOfService(r *event.Rollout, n *event.Node) bool {
	return n.Marks.Cordoned || !n.Ready || n.Marks.Claim != nil || c.daemonSetWithoutReadyPod(&c.observed, r, n) != nil
}

// claimedBefore reports whether a claim on the node was decided in an earlier batch.
// Within one batch the order of two rollouts' starts does not show.
func (c *Checker) claimedBefore(n *event.Node, batch uint64) bool {
	return slices.ContainsFunc(c.openPatches, func(patch *event.Command) bool {
		return patch.Node.UID == n.UID && patch.Issued < batch && patch.Patch.To.Claim != nil
	})
}

// joinedInBatch reports whether several rollouts start the node in this batch, so that it may have cost this one nothing.
func (c *Checker) joinedInBatch(n *event.Node, batch uint64) bool {
	return slices.ContainsFunc(c.openPatches, func(patch *event.Command) bool {
		return patch.Node.UID == n.UID && patch.Issued >= batch && patch.Patch.From.Claim == nil && len(holders(patch.Patch.To)) > 1
	})
}

// alreadyUnavailable reports whether the node that starts was unavailable already.
func (c *Checker) alreadyUnavailable(s nodeStart) bool {
	for r := range s.view.Rollouts.All() {
		if row := s.view.Progress.Get(r.Name, s.node.Name); r.UID != s.rollout.UID && row != nil && row.Claimed {
			return true
		}
	}
	row := s.view.Progress.Get(s.rollout.Name, s.node.Name)
	return c.outOfService(s.rollout, s.node) || slices.ContainsFunc(c.observed.podsOn(s.node.Name), func(pod *event.Pod) bool {
		// rollbook counts the node as unavailable if it cannot know that the orphan is the rollout's.
		known := row != nil && slices.ContainsFunc(row.Members, func(m event.Member) bool { return m.Pod == pod.UID })
		return c.orphaned(&c.observed, pod) && (!known || !pod.Ready)
	})
}
