package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

func (c *Checker) startKeepsQuorum(s start) {
	if !s.node.ControlPlane || s.rollout.Spec.Version == nil && (!drains(s.holder.Mode) || s.holder.Slotless) {
		return
	}
	for _, other := range c.told.nodes {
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
		default:
			continue
		}
		c.Brokef(Quorum, "%s starts the control-plane node %s while %s %s", s.rollout.Name, s.node.Name, other.Name, why)
	}
}

// quorumHolds excuses only a patch that a lost journal left in flight, which no successor can know of.
func (c *Checker) quorumHolds(by *Request, before, after *event.Node) {
	if !after.ControlPlane || before.Marks.Cordoned || !after.Marks.Cordoned || c.era > 0 && by.era != c.era {
		return
	}
	for _, other := range c.truth.nodes {
		if other.ControlPlane && other.UID != after.UID && ourCordon(other.Marks) && c.history(other.UID).era == by.era {
			c.Brokef(Quorum, "rollbook has cordoned the control-plane nodes %s and %s", other.Name, after.Name)
		}
	}
}

// stepKeepsOthersUp judges the last decision before a control-plane node's step. A drain can take long after the start.
func (c *Checker) stepKeepsOthersUp(r *event.Rollout, node *event.Node) {
	for _, other := range c.told.nodes {
		if node.ControlPlane && other.ControlPlane && other.UID != node.UID && (!other.Ready || c.mirrorIsDown(other)) {
			c.Brokef(Quorum, "%s lets the step run on the control-plane node %s while %s is down", r.Name, node.Name, other.Name)
		}
	}
}
