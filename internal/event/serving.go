package event

import "cmp"

// IsOlderThan reports whether the rollout was created first. Creation times are whole seconds, so the name breaks a tie.
func (r *Rollout) IsOlderThan(other *Rollout) bool {
	return cmp.Or(cmp.Compare(r.Created, other.Created), cmp.Compare(r.Name, other.Name)) < 0
}

// ServingRollout returns the one of these maintenance rollouts that serves the node's holds, or nil.
// That is the one in the node's claim, or else the oldest that selects it. One that is being deleted serves none.
func ServingRollout(n *Node, rollouts []*Rollout) (serving *Rollout) {
	for _, r := range rollouts {
		switch {
		case r.Deleting:
		case n.Marks.Claim.Holder(r.UID) != nil:
			return r
		case r.Spec.NodeSelector.Matches(n.Labels) && (serving == nil || r.IsOlderThan(serving)):
			serving = r
		}
	}
	return serving
}
