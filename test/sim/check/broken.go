package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// holdsBack reports whether a failed node counts against maxFailed for a node that starts with this claim.
// A skipped node never does. One that was broken before does only for others like it.
func holdsBack(failed *event.Node, brokenBefore bool, starting event.Holder) bool {
	return !failed.Marks.Skip && (!brokenBefore || starting.BrokenBefore)
}

func claimedAsBroken(n *event.Node, rollout event.UID) bool {
	h := holder(n.Marks, rollout)
	return h != nil && h.BrokenBefore
}

// brokenNodeGoesLast checks that only an unhealthy node is claimed as broken before, and that it does not go ahead of a healthy one.
func (c *Checker) brokenNodeGoesLast(s nodeStart, selected int) {
	r := s.rollout
	if s.holder.Repair {
		return
	}
	if s.holder.BrokenBefore && !c.mayBeBroken(r, s.node) {
		c.Failf(Budget, "%s claims %s as broken before, though it is healthy", r.Name, s.node.Name)
	}
	if !c.isCertainlyBroken(r, s.node) {
		return
	}
	if healthy := c.healthyNodeThatCouldStart(s, selected); healthy != nil {
		c.Failf(Permitted, "%s starts %s, which was broken before, though the healthy %s could go instead", r.Name, s.node.Name, healthy.Name)
	}
}

func (c *Checker) mayBeBroken(r *event.Rollout, n *event.Node) bool {
	return c.daemonSetWithoutReadyPod(&c.observed, r, n) != nil || slices.ContainsFunc(c.observed.pods, func(pod *event.Pod) bool {
		return pod.Node == n.Name && (c.orphaned(&c.observed, pod) || c.createdBy[pod.UID] != "" && !serving(pod))
	})
}

// isCertainlyBroken reports whether an outdated pod on the node is not Ready, and no rollback can be meant to repair it.
func (c *Checker) isCertainlyBroken(r *event.Rollout, n *event.Node) (broken bool) {
	for _, pod := range c.observed.podsOn(n.Name) {
		ds := c.observed.daemonSets.get(pod.DaemonSet)
		if groupOf(r, ds) < 0 || pod.Ready || !c.isOutdated(pod, ds) {
			continue
		}
		own := c.observed.revisions.named(ds.Namespace, ds.Name+"-"+pod.Revision)
		if own == nil || slices.ContainsFunc(c.observed.revisions, func(rev *event.Revision) bool { return rev.DaemonSet == ds.UID && rev.Created < own.Created }) {
			return false
		}
		broken = broken || !pod.Terminating
	}
	return broken && c.daemonSetWithoutReadyPod(&c.observed, r, n) != nil
}

// healthyNodeThatCouldStart returns a healthy node that only waits for its turn, and that no limit would have kept from starting.
func (c *Checker) healthyNodeThatCouldStart(s nodeStart, selected int) *event.Node {
	r, run := s.rollout, c.runState(s.rollout.UID)
	unavailable := 0
	for row := range s.view.Progress.In(r.Name) {
		if row.Unavailable {
			unavailable++
		}
	}
	if len(r.Spec.Topology) > 0 || c.mayFollowGang(r, s.node) || r.Spec.Mode == event.WhenDrained || unavailable >= limit(r.Spec.MaxUnavailable, selected) {
		return nil
	}
	for _, n := range c.observed.nodes {
		row := s.view.Progress.Get(r.Name, n.Name)
		inWave := run.passed >= len(r.Spec.Waves) || matches(&r.Spec.Waves[run.passed].Nodes, n.Labels)
		if row != nil && row.Reason.Code == event.Queued && inWave && !n.ControlPlane && !c.mayBeBroken(r, n) && !c.outOfService(r, n) && c.isFreeToGo(r, n) && c.budgetsLetStart(r, n) {
			return n
		}
	}
	return nil
}

// isFreeToGo reports whether nothing that runs on the node can keep it waiting: no budget, no gang, and no workload that is missing a replica.
func (c *Checker) isFreeToGo(r *event.Rollout, n *event.Node) bool {
	return len(c.gangsOn(r, n)) == 0 && !slices.ContainsFunc(c.toEvict(r, n.Name), func(pod *event.Pod) bool {
		return len(c.observed.pdbsOf(pod)) > 0 || r.Spec.WorkloadLimit.Value > 0 && c.countsAsReplica(pod)
	})
}
