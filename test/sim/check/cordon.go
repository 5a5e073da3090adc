package check

import "github.com/rollbook/rollbook/internal/event"

// noteForeignCordonChange records that someone else cordoned or uncordoned the node. If they uncordon and cordon it again while
// the claim says that the cordon is rollbook's, rollbook cannot tell the difference.
func (c *Checker) noteForeignCordonChange(node *event.Node) {
	h := c.history(node.UID)
	h.foreignCordonChangeAt, h.foreignCordon = c.now(), node.Marks.Cordoned && !ourCordon(node.Marks) && !h.cordonInJournal
	if !node.Marks.Cordoned {
		h.uncordons++
	}
}

func (c *Checker) cordonStaysOwn(before, after *event.Node) {
	was, now, h := before.Marks, after.Marks, c.history(after.UID)
	switch {
	case was.Cordoned && !now.Cordoned && h.foreignCordon:
		c.Failf(OwnCordon, "rollbook lifted someone else's cordon from %s", after.Name)
	case was.Cordoned && !now.Cordoned && was.KeepCordoned:
		c.Failf(OwnCordon, "rollbook uncordoned %s, which is marked keep-cordoned", after.Name)
	case !was.Cordoned && now.Cordoned:
		h.cordonedAt, h.keptByRequest = c.now(), now.KeepCordoned
		if !ourCordon(now) {
			c.Failf(OwnCordon, "rollbook cordoned %s, and no claim says so", after.Name)
		}
	}
	switch {
	case was.Claim == nil && now.Claim != nil:
		h.scaleDownGuards, h.scaleDownValues = was.ScaleDownGuards, was.ScaleDownValues
		if !now.ScaleDownGuards.ClusterAutoscaler || !now.ScaleDownGuards.Karpenter {
			c.Failf(OwnCordon, "%s is claimed, and an autoscaler may still remove it", after.Name)
		}
	case was.Claim == nil || now.Claim != nil:
	case now.Cordoned && !h.foreignCordon && !now.KeepCordoned && h.foreignCordonChangeAt < h.cordonedAt && (ourCordon(was) || !h.keptByRequest):
		c.Failf(OwnCordon, "%s is released and keeps rollbook's cordon", after.Name)
	case now.State != "" || now.ScaleDownGuards != h.scaleDownGuards || now.ScaleDownValues != h.scaleDownValues:
		c.Failf(OwnCordon, "%s is released with the state %q and the scale-down annotations %v %q, where it had %v %q", after.Name, now.State, now.ScaleDownGuards, now.ScaleDownValues, h.scaleDownGuards, h.scaleDownValues)
	default:
		h.foreignCordon = now.Cordoned
	}
}
