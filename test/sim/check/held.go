package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// handOverIsDecided checks a patch that adds someone to a node's hold. From then on they may power the node off.
func (c *Checker) handOverIsDecided(command *event.Command, r *event.Rollout, node *event.Node, h event.Holder) {
	from := command.Patch.From
	had := listed(from)
	if h.Hold == nil {
		return
	}
	added := slices.DeleteFunc(slices.Clone(h.Hold.Requests), func(uid event.UID) bool { return slices.Contains(had.Requests, uid) })
	annotation := h.Hold.Annotation && !had.Annotation
	if !annotation && len(added) == 0 {
		return
	}
	asking := c.observed.newcomersOn(r, node)
	if annotation && !asking.annotation || slices.ContainsFunc(added, func(uid event.UID) bool {
		return !slices.ContainsFunc(asking.requests, func(request *event.NodeMaintenance) bool { return request.UID == uid })
	}) {
		c.Failf(Permitted, "%s hands %s over to someone who has not asked for it, or whose request cannot be served", r.Name, node.Name)
	}
	// Those whom the patch leaves out get a drain of their own later.
	asking.requests = slices.DeleteFunc(asking.requests, func(request *event.NodeMaintenance) bool { return !slices.Contains(added, request.UID) })
	for _, other := range holders(node.Marks) {
		if other.UID != r.UID && other.State != event.StateFailed {
			c.Failf(Held, "%s hands %s over while %s is at work on it", r.Name, node.Name, other.Rollout)
		}
	}
	if own := c.observed.pods.named(c.self.Namespace, c.self.Name); annotation && own != nil && own.Node == node.Name && serving(own) {
		c.Failf(DrainedFirst, "%s hands %s over to be powered off, with rollbook's own pod on it", r.Name, node.Name)
	}
	if asking.needCordon() && !drains(h.Mode) {
		c.Failf(DrainedFirst, "%s hands %s over without the cordon that was asked for", r.Name, node.Name)
	}
	for _, pod := range c.observed.podsOn(node.Name) {
		if asking.awaitForEver(pod) && !pod.Terminating {
			c.Failf(DrainedFirst, "%s hands %s over, though a request waits for %s to finish", r.Name, node.Name, pod)
		}
	}
	c.markIsPermitted(r, node, holder(from, r.UID))
	c.stepFollowsARead(command, r, node, h, c.history(node.UID).confirmations[r.UID])
	c.commandState(command.ID).handsOver = true
	c.noteHandOver(node, h)
}

func (c *Checker) noteHandOver(node *event.Node, h event.Holder) {
	was := heldBy(node.Marks)
	for situation, met := range map[Situation]bool{
		handedOverDown:     !node.Ready,
		handedOverAgain:    was != nil && !isHeld(node.Marks),
		handedOverToSecond: isHeld(node.Marks),
		handedOverFailed:   len(holders(node.Marks)) > 1,
		handedOverAsItIs:   !drains(h.Mode),
	} {
		if met {
			c.Exercised[situation] = true
		}
	}
}

// handOverLands keeps what was healthy before it. Neither a validator nor a validation Job from before then counts any more.
func (c *Checker) handOverLands(by *Request, node *event.Node) {
	past, h := c.history(node.UID), heldBy(node.Marks)
	if h == nil || !isHeld(node.Marks) {
		return
	}
	past.beforeHold, past.heldFor = append(slices.Clip(past.beforeHold), by.state.healthBefore), h.UID
	delete(past.validated, h.Rollout)
}

// holdProblem returns what keeps a node that has been held from going back into service.
func (c *Checker) holdProblem(r *event.Rollout, node *event.Node) string {
	c.Exercised[verifiedAfterHold] = true
	if node.ControlPlane && c.mirrorIsUnready(node) {
		return "a mirror pod is down"
	}
	if v := r.Spec.Validation; v != nil {
		for _, seen := range c.history(node.UID).beforeHold {
			for _, was := range seen.pods {
				if now := c.observed.pods.get(was.UID); validates(r, was) && now != nil && now.ReadyAt == was.ReadyAt && c.history(node.UID).heldFor == r.UID {
					return "the validator " + was.String() + " has been Ready since before the hold"
				}
			}
		}
	}
	return c.baselineProblem(c.history(node.UID).beforeHold, node)
}

// stillWanting names someone whom the node has been handed over to, and who is not known to be done. They are left out if kept lists them.
func (c *Checker) stillWanting(node *event.Node, kept event.Hold) string {
	hold := listed(node.Marks)
	if hold.Annotation && node.Marks.Hold != "" && !kept.Annotation {
		return "the annotation"
	}
	for _, uid := range hold.Requests {
		// Without a view, a request that rollbook has not seen may still be there.
		seen, live := c.observed.requests.get(uid), c.actual.requests.get(uid)
		wanted := seen != nil && !hasEnded(seen) || !c.observed.synced[event.NodeMaintenances]
		if wanted && live != nil && !hasEnded(live) && !slices.Contains(kept.Requests, uid) {
			return live.Name
		}
	}
	return ""
}

// heldNodeStaysOut checks any patch of a held node, whichever rollout it is for and whether or not its own still exists.
func (c *Checker) heldNodeStaysOut(node *event.Node, patch *event.Patch) {
	was, now := heldBy(node.Marks), heldBy(patch.To)
	who := c.stillWanting(node, event.Hold{})
	if who == "" {
		return
	}
	r := c.observed.rollouts.get(was.UID)
	gone := r == nil || r.Deleting
	switch {
	case !node.Marks.Cordoned && drains(was.Mode):
		// Someone has lifted the cordon, so pods may have come.
		if c.Exercised[holdRevoked] = true; isHeld(patch.To) && patch.To.Cordoned {
			c.Failf(DrainedFirst, "%s is cordoned again, and still counts as handed over", node.Name)
		}
	case !node.Marks.Cordoned && (r == nil || holder(node.Marks, was.UID) == nil):
		// The finalizer was removed by hand, and only a cordon keeps an abandoned claim in place.
	case node.Marks.Cordoned && !patch.To.Cordoned:
		c.Failf(Held, "%s is to be uncordoned, though it is held for %s", node.Name, who)
	case now == nil:
		c.Failf(Held, "%s is to lose its claim, though it is held for %s", node.Name, who)
	case now.State != event.StateFailed && c.stillWanting(node, listed(patch.To)) != "":
		c.Failf(Held, "%s is to be taken away from %s", node.Name, c.stillWanting(node, listed(patch.To)))
	case gone:
		c.Exercised[holdOutlastsRollout] = true
	}
}

// startLeavesHoldAlone keeps other rollouts off a node from when a maintenance rollout has claimed it.
func (c *Checker) startLeavesHoldAlone(s nodeStart) {
	for _, h := range allHolders(s.node.Marks) {
		if other := c.observed.rollouts.get(h.UID); !holdsNodes(s.rollout) && (h.Hold != nil || other != nil && holdsNodes(other)) {
			c.Failf(Held, "%s starts %s, which %s has claimed for a hold", s.rollout.Name, s.node.Name, h.Rollout)
		}
	}
}

// commandLeavesHoldAlone lets only the rollout that holds a node remove a pod from it, or run a Job for it. An after that is owed may run.
func (c *Checker) commandLeavesHoldAlone(command *event.Command, node *event.Node) {
	changes := command.Action == event.Evict || command.Action == event.DeletePod || command.Action == event.ResumeJob && command.Hook.Stage != event.After
	if r := c.observed.rollouts.get(command.Holder); changes && r != nil && !holdsNodes(r) && c.stillWanting(node, event.Hold{}) != "" {
		c.Failf(Held, "%s sends %s of %s, though %s is held", r.Name, command.Action, command.Object, node.Name)
	}
}

// adoptsHold reports whether a patch gives the rollout a node that a deleted one has handed over. That is no start.
func adoptsHold(patch *event.Patch, h event.Holder) bool {
	return h.Hold != nil && holder(patch.From, h.UID) == nil && heldBy(patch.From) != nil
}
