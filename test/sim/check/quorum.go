package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

func (c *Checker) startKeepsQuorum(s nodeStart) {
	if !s.node.ControlPlane || !goesFirst(s.rollout, s.node) && (!drains(s.holder.Mode) || s.holder.DrainedByOthers) {
		return
	}
	for _, other := range c.observed.nodes {
		if !other.ControlPlane || other.UID == s.node.UID {
			continue
		}
		var why string
		switch {
		case !other.Ready:
			why = "is NotReady"
		case c.mirrorIsDown(other):
			why = "has a mirror pod that is down"
		case slices.ContainsFunc(c.knownMarks(other), ourCordon) || other.Marks.Cordoned && !s.node.Marks.Cordoned:
			why = "is cordoned"
		case slices.ContainsFunc(c.knownMarks(other), midStep):
			why = "is having its version changed"
		case slices.ContainsFunc(c.knownMarks(other), isHeld):
			why = "is held"
		default:
			continue
		}
		c.Failf(Quorum, "%s starts the control-plane node %s while %s %s", s.rollout.Name, s.node.Name, other.Name, why)
	}
}

// cordonKeepsQuorum makes one exception: a patch that was in flight when its journal was lost, which the next process cannot know of.
func (c *Checker) cordonKeepsQuorum(by *Request, before, after *event.Node) {
	if !after.ControlPlane || before.Marks.Cordoned || !after.Marks.Cordoned || c.journalEpoch > 0 && by.journalEpoch != c.journalEpoch {
		return
	}
	for _, other := range c.actual.nodes {
		if other.ControlPlane && other.UID != after.UID && ourCordon(other.Marks) && c.history(other.UID).journalEpoch == by.journalEpoch {
			c.Failf(Quorum, "rollbook has cordoned the control-plane nodes %s and %s", other.Name, after.Name)
		}
	}
}

// stepKeepsOthersUp checks the other control-plane nodes again just before a step, because a long drain may have passed since the start.
func (c *Checker) stepKeepsOthersUp(r *event.Rollout, node *event.Node) {
	for _, other := range c.observed.nodes {
		if node.ControlPlane && other.ControlPlane && other.UID != node.UID && (!other.Ready || c.mirrorIsDown(other)) {
			c.Failf(Quorum, "%s lets the step run on the control-plane node %s while %s is down", r.Name, node.Name, other.Name)
		}
	}
}
