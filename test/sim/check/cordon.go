package check

import "github.com/rollbook/rollbook/internal/event"

// cordonMeddled notes someone else's setting or lifting of a cordon. One that is
// lifted and set again under a claim that says ours cannot be told from rollbook's.
func (c *Checker) cordonMeddled(node *event.Node) {
	h := c.history(node.UID)
	h.meddledAt, h.theirs = c.now(), node.Marks.Cordoned && !ourCordon(node.Marks)
	if !node.Marks.Cordoned {
		h.lifts++
	}
}

func (c *Checker) cordonStaysOwn(before, after *event.Node) {
	was, now, h := before.Marks, after.Marks, c.history(after.UID)
	switch {
	case was.Cordoned && !now.Cordoned && h.theirs:
		c.Brokef(OwnCordon, "rollbook lifted someone else's cordon from %s", after.Name)
	case was.Cordoned && !now.Cordoned && was.KeepCordoned:
		c.Brokef(OwnCordon, "rollbook uncordoned %s, which is marked keep-cordoned", after.Name)
	case !was.Cordoned && now.Cordoned:
		h.cordonedAt = c.now()
		if !ourCordon(now) {
			c.Brokef(OwnCordon, "rollbook cordoned %s, and no claim says so", after.Name)
		}
	}
	switch {
	case was.Claim == nil && now.Claim != nil:
		h.shields, h.shieldValues = was.ScaleDownGuards, was.ScaleDownValues
		if !now.ScaleDownGuards.ClusterAutoscaler || !now.ScaleDownGuards.Karpenter {
			c.Brokef(OwnCordon, "%s is claimed, and an autoscaler may still remove it", after.Name)
		}
	case was.Claim == nil || now.Claim != nil:
	case now.Cordoned && !h.theirs && !now.KeepCordoned && h.meddledAt < h.cordonedAt:
		c.Brokef(OwnCordon, "%s is released and keeps rollbook's cordon", after.Name)
	case now.State != "" || now.ScaleDownGuards != h.shields || now.ScaleDownValues != h.shieldValues:
		c.Brokef(OwnCordon, "%s is released with the state %q and the shields %v %q, where it had %v %q", after.Name, now.State, now.ScaleDownGuards, now.ScaleDownValues, h.shields, h.shieldValues)
	default:
		h.theirs = now.Cordoned
	}
}
