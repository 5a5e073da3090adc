package witness

import "slices"

// checkQuorum judges a write that takes a control-plane node out of service.
func (j *judge) checkQuorum(w write) {
	if !j.takenOut(w.after) || j.takenOut(w.before) || !w.node.always(w.window, node.controlPlane) {
		return
	}
	for _, other := range j.nodes {
		name := other.last().Name
		if name == w.name || !other.always(w.window, node.controlPlane) {
			continue
		}
		if knows(other, w.window, j.takenOut) {
			j.broke(Quorum, w.act, "took a control-plane node while it held %s", name)
		} else if !w.before.hasClaim() && j.isDown(other, w.window) {
			j.broke(Quorum, w.act, "started a control-plane node while %s was down", name)
		}
	}
}

// isDown reports whether rollbook must have known that a control-plane node did not serve.
func (j *judge) isDown(n timeline[node], w window) bool {
	if n.always(w, node.notReady) || j.brokenMirror(n.last().Name, w) != "" {
		return true
	}
	// Only a claim remembers a mirror pod that is gone, or how one looked before the boot.
	past := n.before(w.revision)
	return slices.ContainsFunc(past.last().claim.Holders, func(h holder) bool {
		b, found := j.baselineOf(past, h.UID)
		return found && j.mirrorNotBack(b, w, b.rebooted(n, w)) != ""
	})
}

// takenOut reports whether rollbook has cordoned the node or is changing its version.
func (j *judge) takenOut(n node) bool {
	return (n.cordoned() && n.claim.Cordon == ours) || slices.ContainsFunc(n.claim.Holders, func(h holder) bool {
		return h.State == changed && j.rollout[h.UID].once(func(r *Rollout) bool { return r.Spec.NodeVersion != nil })
	})
}
