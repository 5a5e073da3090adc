package witness

import "slices"

// checkQuorum checks a write that takes a control-plane node out of service.
func (c *checker) checkQuorum(w write) {
	if !c.takenOutOfService(w.after) || c.takenOutOfService(w.before) || !w.node.always(w.window, node.controlPlane) {
		return
	}
	for _, other := range c.nodes {
		name := other.last().Name
		if name == w.name || !other.always(w.window, node.controlPlane) {
			continue
		}
		if mustKnow(other, w.window, c.takenOutOfService) {
			c.violationf(Quorum, w.action, "took a control-plane node while it had %s out of service", name)
		} else if !w.before.hasClaim() && c.isDown(other, w.window) {
			c.violationf(Quorum, w.action, "started a control-plane node while %s was down", name)
		}
	}
}

// isDown reports whether rollbook must have known that a control-plane node was not working.
func (c *checker) isDown(n timeline[node], w window) bool {
	if n.always(w, node.notReady) || c.unreadyMirror(n.last().Name, w) != "" {
		return true
	}
	// rollbook can know of a mirror pod that is gone, or of its status before a boot, only from the baseline in a claim.
	past := n.before(w.revision)
	return slices.ContainsFunc(past.last().claim.Holders, func(h holder) bool {
		b, found := c.baselineOf(past, h.UID)
		return found && c.mirrorNotBack(b, w, b.rebooted(n, w)) != ""
	})
}

// takenOutOfService reports whether rollbook has cordoned the node, is changing its version, or has handed it over.
func (c *checker) takenOutOfService(n node) bool {
	return (n.cordoned() && n.claim.Cordon == ours) || n.hold().active() || slices.ContainsFunc(n.claim.Holders, func(h holder) bool {
		return h.State == changed && c.rollout[h.UID].anyVersion(func(r *Rollout) bool { return r.Spec.NodeVersion != nil })
	})
}
