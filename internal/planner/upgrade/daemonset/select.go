package daemonset

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Select finds the rollout's pods on the node. The node is selected if it has one, or should have one.
func (m *Method) Select(v *node.View) node.Selection {
	found := node.Selection{OnTarget: true}
	firstLook := v.Rollout.RunBegan || v.Rollout.SetsChanged(v.State) || v.Was.Phase == ""
	for _, pod := range v.Pods() {
		if pod.Finished || pod.Mirror || pod.Controller != "" && pod.DaemonSet == "" {
			continue
		}
		member := node.Member{Pod: pod, Replacing: v.IsReplacing(pod.UID)}
		if owner := m.set(pod.DaemonSet); owner != nil {
			member.Group = owner.group
			member.Outdated = v.Rollout.Unknown == event.NoReason && (!owner.isCurrent(pod) || lostItsRevision(v, owner, pod))
			member.RolledBack = member.Outdated && !pod.Ready && slices.Contains(owner.newer, pod.Revision)
			// All restarts count for the new pod of a DaemonSet that the claim upgrades.
			member.OldRestarts = oldRestarts(v, pod, firstLook && !replacesPodOf(v, owner))
		} else if member.Group, member.Orphan = orphanGroup(v, member); !member.Orphan {
			continue
		}
		member.Successor, member.NoSuccessor = m.successor(v.Node, member)
		found.OnTarget = found.OnTarget && (pod.Terminating || !member.Outdated && !member.Orphan)
		found.Members = append(found.Members, member)
		found.MemberList = append(found.MemberList, event.Member{Pod: pod.UID, Group: member.Group, Orphan: member.Orphan, Restarts: member.OldRestarts})
	}
	// A node that shuts down loses its pods, and gets taints that keep new ones off it. It must stay in the counts.
	down := !v.Node.Ready && v.Was.Phase != ""
	wantsPod := func(ds *set) bool { return ds.Placement.FitsWhenUp(v.Node) || down && ds.Placement.Selects(v.Node) }
	found.Selected = v.Rollout.Spec.NodeSelector.Matches(v.Node.Labels) && (len(found.Members) > 0 || slices.ContainsFunc(m.sets, wantsPod))
	return found
}

// lostItsRevision reports whether a pod of an outdated node no longer has a revision. The revisions of a DaemonSet that is
// being deleted can be seen to go first, and the generation of a pod that it had adopted may match by chance.
func lostItsRevision(v *node.View, ds *set, pod *event.Pod) bool {
	_, wasMember := knownMember(v, pod)
	return wasMember && !ds.pruned && v.Was.OutdatedFor == v.Rollout.Target.Digest && !slices.Contains(ds.known, pod.Revision)
}

// replacesPodOf reports whether the claim lists a pod of the DaemonSet as being replaced.
func replacesPodOf(v *node.View, ds *set) bool {
	return v.Holder != nil && slices.ContainsFunc(v.Holder.Replacing, func(r event.Replacement) bool {
		return r.Namespace == ds.Namespace && r.DaemonSet == ds.Name
	})
}

// oldRestarts returns how often the pod had restarted when the run first looked at its node.
// It is 0 for a pod that was crashing even then, and for one that came later.
func oldRestarts(v *node.View, pod *event.Pod, firstLook bool) int {
	if firstLook && pod.Problem == "" {
		return pod.Restarts
	}
	known, _ := knownMember(v, pod)
	return known.Restarts
}

// knownMember returns what the node's last row says of the pod.
func knownMember(v *node.View, pod *event.Pod) (event.Member, bool) {
	for _, known := range v.Was.Members {
		if known.Pod == pod.UID {
			return known, true
		}
	}
	return event.Member{}, false
}

// orphanGroup returns the group of a pod that no selected DaemonSet owns, if it is the rollout's orphan.
// It is one if it was the rollout's pod before, or if an orphanSelector matches it.
func orphanGroup(v *node.View, pod node.Member) (group int, found bool) {
	groups := v.Rollout.Spec.Groups
	known, wasMember := knownMember(v, pod.Pod)
	if !wasMember && !pod.Replacing {
		group = slices.IndexFunc(groups, func(g event.Group) bool { return g.Namespace == pod.Namespace && g.OrphanSelector.Matches(pod.Labels) })
		return group, group >= 0 && pod.Controller == ""
	}
	// The pod's owner reference is not enough: a DaemonSet can be seen to go before its pods are seen to lose it.
	if owner := v.WatchDaemonSetOf(pod.Pod); owner != nil && !owner.Deleting {
		return 0, false
	}
	if wasMember && known.Group < len(groups) && groups[known.Group].Namespace == pod.Namespace {
		return known.Group, true
	}
	group = slices.IndexFunc(groups, func(g event.Group) bool { return g.Namespace == pod.Namespace })
	return group, group >= 0
}

// successor returns the DaemonSet that would put a pod in this one's place, or else why none would. The taints
// of a node that is down are ignored: they say nothing of how it will be when it is back, and no pod is deleted before then.
func (m *Method) successor(n *event.Node, pod node.Member) (found *event.DaemonSet, whyNot event.Reason) {
	whyNot = event.NoSuccessor.About(pod.Ref)
	for _, ds := range m.sets {
		mayOwn := ds.UID == pod.DaemonSet || pod.Orphan && ds.group == pod.Group
		if !mayOwn || !ds.Placement.Selects(n) {
			continue
		}
		taint, tainted := ds.Placement.Untolerated(n)
		if whyNot.Via = taint.Key; !tainted || !n.Ready {
			found = cmp.Or(found, ds.DaemonSet)
		}
	}
	return found, whyNot
}

// Conflict returns a DaemonSet or an orphan on the node that the other rollout selects too.
func (m *Method) Conflict(v *node.View, other *node.Rollout) (event.Ref, bool) {
	otherRow := cmp.Or(v.State.Progress.Get(other.Name, v.Node.Name), &event.Progress{})
	for _, pod := range v.Members {
		if pod.Orphan && node.IsMember(otherRow.Members, pod.UID) {
			return pod.Ref, true
		}
		if !pod.Orphan && slices.Contains(other.Target.Owns, pod.DaemonSet) {
			return m.set(pod.DaemonSet).Ref, true
		}
	}
	for _, ds := range m.sets {
		if slices.Contains(other.Target.Owns, ds.UID) && ds.WouldSchedule(v.Node) {
			return ds.Ref, true
		}
	}
	return event.Ref{}, false
}

// CanAdopt requires each pod that was being replaced to be of one of the rollout's DaemonSets.
// If that DaemonSet is gone, it is enough that the rollout has a group in its namespace.
func (m *Method) CanAdopt(v *node.View, abandoned event.Holder) bool {
	return abandoned.Step == nil && !slices.ContainsFunc(abandoned.Replacing, func(r event.Replacement) bool {
		ds := v.WatchDaemonSet(r.Namespace, r.DaemonSet)
		if ds == nil || ds.Deleting {
			return !slices.ContainsFunc(v.Rollout.Spec.Groups, func(g event.Group) bool { return g.Namespace == r.Namespace })
		}
		return m.set(ds.UID) == nil
	})
}
