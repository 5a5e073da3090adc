package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

func (c *Checker) patchLandsOnce(by *Request, before, after *event.Node) {
	changesClaimOrCordon := before.Marks.Cordoned != after.Marks.Cordoned || !before.Marks.Claim.Equal(after.Marks.Claim)
	switch {
	case after.UID != by.command.Node.UID:
		c.Failf(Once, "a patch for node %s (%s) hit its successor %s", after.Name, by.command.Node.UID, after.UID)
	case !before.Marks.Equal(by.command.Patch.From):
		c.Failf(Once, "patch %d landed on %s, whose marks were no longer those that it was decided on", by.command.Issued, after.Name)
	case !slices.Equal(before.Taints, after.Taints):
		c.Failf(Once, "patch %d changed other people's taints on %s", by.command.Issued, after.Name)
	case changesClaimOrCordon && by.state.final:
		c.Failf(Once, "patch %d changed the claim on %s after the journal had called it over", by.command.Issued, after.Name)
	}
}

// startIsNeeded requires a reason for starting a node. A second revision of the template that its pods already have is not a reason.
func (c *Checker) startIsNeeded(s nodeStart) {
	r, n := s.rollout, s.node
	if _, lacks := c.lacksTarget(r, n); !lacks && !s.holder.Repair && !n.Marks.Requested.Includes(r.Name) && c.daemonSetWithoutReadyPod(&c.observed, r, n) == nil &&
		!slices.ContainsFunc(c.observed.podsOn(n.Name), func(p *event.Pod) bool { return groupOf(r, c.observed.daemonSets.get(p.DaemonSet)) >= 0 && !serving(p) }) {
		c.Failf(Once, "%s starts %s, which has the target and is healthy, though nobody asked", r.Name, n.Name)
	}
}

// markIsNeeded requires a reason for each pod that a patch lists for deletion. Without one, the step is being run again.
func (c *Checker) markIsNeeded(r *event.Rollout, node *event.Node, patch *event.Patch) {
	var listed []event.Replacement
	if patch.From.Claim != nil {
		for _, h := range slices.Concat(patch.From.Claim.Holders, patch.From.Claim.Abandoned) {
			listed = append(listed, h.Replacing...)
		}
	}
	h := holder(patch.To, r.UID)
	var added []*event.Pod
	for _, entry := range h.Replacing {
		if pod := c.observed.pods.get(entry.Pod); pod != nil && !slices.Contains(listed, entry) {
			added = append(added, pod)
		}
	}
	if len(added) == 0 {
		return
	}
	c.markIsPermitted(r, node, holder(patch.From, r.UID))
	if asked := patch.From.Requested; asked.Includes(r.Name) {
		if patch.To.Requested.Includes(r.Name) {
			c.Failf(Once, "%s marks %s and leaves the request that it serves", r.Name, node.Name)
		}
		return
	}
	first := len(r.Spec.Groups)
	for _, pod := range added {
		ds := c.observed.daemonSets.get(pod.DaemonSet)
		switch {
		case c.orphaned(&c.observed, pod):
			first = 0
			if !slices.ContainsFunc(r.Spec.Groups, func(g event.Group) bool { return g.ReplaceOrphans && g.Namespace == pod.Namespace }) {
				c.Failf(Permitted, "%s marks the orphan %s without a request", r.Name, pod)
			}
		case groupOf(r, ds) < 0:
			c.Failf(Permitted, "%s marks %s, which is not its pod", r.Name, pod)
		case c.isOutdated(pod, ds) || !c.revisionSeen(pod):
			first = min(first, groupOf(r, ds))
		}
	}
	if first < len(r.Spec.Groups) && h.Mode == event.WhenDrained {
		first = 0
	}
	for _, pod := range added {
		if group := groupOf(r, c.observed.daemonSets.get(pod.DaemonSet)); group >= 0 && group < first && pod.Ready {
			c.Failf(Once, "%s marks %s on %s for deletion, though it is current and Ready and nobody asked", r.Name, pod, node.Name)
		}
	}
}

// revisionSeen reports whether rollbook can know the pod's template. A revision that
// has not been seen cannot be told from one that Kubernetes has pruned.
func (c *Checker) revisionSeen(pod *event.Pod) bool {
	return slices.ContainsFunc(c.observed.revisions, func(r *event.Revision) bool { return r.DaemonSet == pod.DaemonSet && r.Hash == pod.Revision })
}
