package check

import "github.com/rollbook/rollbook/internal/event"

// evictionIsInOrder requires that drain.delay is over, and that every pod of a lower order is gone.
func (c *Checker) evictionIsInOrder(command *event.Command, node *event.Node) {
	r, h, pod := c.observed.rollouts.get(command.Holder), holder(node.Marks, command.Holder), c.observed.pods.get(command.Object.UID)
	if r == nil || h == nil || pod == nil || validates(r, pod) || h.Rules < event.WorkloadRules {
		return
	}
	// An older journal may have the time of an earlier cordon under the same claim, and so may a restored etcd.
	since := c.now() - c.history(node.UID).cordonedAt
	if h.State == event.StateClaimed && since+maxClockDrift < r.Spec.Drain.Delay && c.journalEpoch == 0 && !c.etcdRestored &&
		c.history(node.UID).foreignCordonChangeAt < c.now()-r.Spec.Drain.Delay-maxClockDrift {
		c.Failf(DrainedFirst, "%s is to be evicted %v after the cordon, and drain.delay is %v", pod, since, r.Spec.Drain.Delay)
	}
	order := ruleOf(r.Spec.Drain, pod).Order
	if order > 0 {
		c.Exercised[evictedLate] = true
	}
	for _, other := range c.observed.presentOn(node.Name) {
		if c.drainCovers(r, other) && ruleOf(r.Spec.Drain, other).Order < order {
			c.Failf(DrainedFirst, "%s is to be evicted from %s before %s is gone, which has a lower order", pod, node.Name, other)
		}
	}
}
