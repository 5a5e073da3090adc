package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// survey is a rollout's pods on one node.
type survey struct {
	members []member
	// selected is set if the node matches nodeSelector and has or should have one of the pods.
	selected bool
}

// member is one of a rollout's pods.
type member struct {
	*event.Pod
	group int
	// owner is nil for an orphan.
	owner    *set
	outdated bool
	// doomed is set if the claim lists the pod as being replaced.
	doomed bool
	// earlier is how many of its restarts are from before the run.
	earlier int
}

func surveyNode(s *state.State, sc *scope, node *event.Node, was *event.Progress, held *event.Holder) survey {
	var sv survey
	known := was.Members
	firstLook := sc.began || sc.retargeted(s) || was.Phase == ""
	for _, pod := range s.PodsOn(node.Name) {
		if pod.Finished || pod.Mirror || pod.Controller != "" && pod.DaemonSet == "" {
			continue
		}
		m := member{Pod: pod, owner: sc.set(pod.DaemonSet)}
		m.doomed = held != nil && slices.ContainsFunc(held.Replacing, func(r event.Replacement) bool { return r.Pod == pod.UID })
		if m.owner != nil {
			m.group = m.owner.group
			m.outdated = sc.unknown == none && !m.owner.isCurrent(pod)
			// All restarts count for the new pod of a DaemonSet that the claim upgrades.
			m.earlier = earlierRestarts(pod, known, firstLook && !replacesPodOf(held, m.owner))
		} else if m.group = orphanGroup(s, sc, m, known); m.group < 0 {
			continue
		}
		sv.members = append(sv.members, m)
	}
	// A node that shuts down loses its pods, and gets taints that keep new ones off it. It must not drop out of the counts for that.
	down := !node.Ready && was.Phase != ""
	sv.selected = sc.Spec.NodeSelector.Matches(node.Labels) && (sc.Spec.Version != nil || len(sv.members) > 0 ||
		slices.ContainsFunc(sc.sets, func(set *set) bool { return set.Placement.Wants(node) || down && set.Placement.Selects(node) }))
	return sv
}

// replacesPodOf reports whether the claim, which may be nil, replaces the DaemonSet's pod.
func replacesPodOf(held *event.Holder, set *set) bool {
	return held != nil && slices.ContainsFunc(held.Replacing, func(r event.Replacement) bool { return r.Namespace == set.Namespace && r.DaemonSet == set.Name })
}

// earlierRestarts returns how often the pod had restarted when the run first looked at its node.
// A pod that was crashing even then is not let off, and one that came later starts at none.
func earlierRestarts(pod *event.Pod, known []event.Member, firstLook bool) int {
	if firstLook && pod.Problem == "" {
		return pod.Restarts
	}
	if at := slices.IndexFunc(known, func(k event.Member) bool { return k.Pod == pod.UID }); at >= 0 {
		return known[at].Restarts
	}
	return 0
}

// orphanGroup returns the group that a pod without a selected owner belongs to, or -1.
func orphanGroup(s *state.State, sc *scope, m member, known []event.Member) int {
	groups := sc.Spec.Groups
	at := slices.IndexFunc(known, func(k event.Member) bool { return k.Pod == m.UID })
	if at < 0 && !m.doomed {
		if m.Controller != "" {
			return -1
		}
		return slices.IndexFunc(groups, func(g event.Group) bool {
			return g.Namespace == m.Namespace && g.OrphanSelector.Matches(m.Labels)
		})
	}
	// A DaemonSet can be seen to go before its pods are seen to lose their owner.
	for ds := range s.DaemonSets.In(m.Namespace) {
		if ds.UID == m.DaemonSet && !ds.Deleting {
			return -1
		}
	}
	if at >= 0 && known[at].Group < len(groups) && groups[known[at].Group].Namespace == m.Namespace {
		return known[at].Group
	}
	return slices.IndexFunc(groups, func(g event.Group) bool { return g.Namespace == m.Namespace })
}

func (sv survey) memberList() []event.Member {
	var list []event.Member
	for _, m := range sv.members {
		list = append(list, event.Member{Pod: m.UID, Group: m.group, Orphan: m.owner == nil, Restarts: m.earlier})
	}
	return list
}

// lack returns what keeps the first groups from being Ready on the node.
func (v *visit) lack(groups int) event.Reason {
	for _, set := range v.sc.sets {
		if set.group < groups && set.Placement.Selects(v.node) && !v.servedByOrphan(set.group) {
			if why := v.lackOf(set); why != none {
				return why
			}
		}
	}
	return none
}

func (v *visit) lackAny() event.Reason { return v.lack(len(v.sc.Spec.Groups)) }

// servedByOrphan reports whether an orphan still does the group's job, so that
// a successor which cannot start beside it is no lack.
func (v *visit) servedByOrphan(group int) bool {
	return slices.ContainsFunc(v.members, func(m member) bool {
		return m.group == group && m.owner == nil && !m.doomed && m.Serving()
	})
}

func (v *visit) lackOf(set *set) event.Reason {
	why := none
	for _, m := range v.members {
		switch {
		case m.owner != set || m.Terminating:
		case m.Ready:
			return none
		case why == none:
			why = event.Reason{Code: event.PodNotReady, Object: m.Ref, Detail: m.Problem}
		}
	}
	if why != none {
		return why
	}
	if taint, repelled := set.Placement.Untolerated(v.node); repelled && !set.Placement.Wants(v.node) {
		if !replacesPodOf(v.holder, set) {
			return none
		}
		return event.Reason{Code: event.NoSuccessor, Object: set.Ref, Via: taint.Key}
	}
	return v.missingPod(set.DaemonSet)
}

func (v *visit) replaces(pod *event.Pod) bool {
	return v.holder != nil && slices.ContainsFunc(v.holder.Replacing, func(r event.Replacement) bool { return r.Pod == pod.UID })
}

// failureSlack covers an Event's whole-second time and a little skew between clocks.
const failureSlack = 2000

// missingPod says why a DaemonSet has no pod on the node. Kubernetes keeps
// Events for an hour, so one from before the node's phase began says nothing.
func (v *visit) missingPod(set *event.DaemonSet) event.Reason {
	for _, pod := range v.s.PodsOn(v.node.Name) {
		switch {
		case pod.DaemonSet != set.UID || !pod.Finished:
		case pod.Terminating && pod.Problem == "" || v.replaces(pod):
			return about(event.PodTerminating, pod.Ref)
		default:
			return event.Reason{Code: event.PodFailed, Object: pod.Ref, Detail: pod.Problem}
		}
	}
	v.follow(topic{kind: event.CreateFailures, namespace: set.Namespace})
	since := v.s.Time
	// A claimed node waits for a pod of its own rollout's in Upgrading, and for one of the baseline's in Verifying.
	if version := v.sc.Spec.Version != nil; v.was.Phase == event.Upgrading && !version || v.was.Phase == event.Verifying && (version || v.holder == nil) {
		since = v.was.Since
	}
	var latest *event.CreateFailure
	for f := range v.s.CreateFailures.In(set.Namespace) {
		if f.Owner == set.UID && f.At >= since-failureSlack && (latest == nil || f.At > latest.At) {
			latest = f
		}
	}
	if latest == nil {
		return about(event.AwaitingPod, set.Ref)
	}
	return event.Reason{Code: event.SuccessorRefused, Object: set.Ref, Detail: latest.Message}
}

// unavailable reports whether an unclaimed node counts against maxUnavailable.
func (v *visit) unavailable() bool {
	return v.node.Marks.Cordoned || !v.node.Ready || v.node.Marks.Unreadable || v.claimedByOther() || v.lackAny() != none ||
		slices.ContainsFunc(v.members, func(m member) bool { return m.owner == nil && !m.Ready })
}

func (v *visit) claimedByOther() bool {
	return v.node.Marks.Claim != nil || claimMayLand(v.s, v.node) ||
		slices.ContainsFunc(v.others(), func(row *event.Progress) bool { return row.Claimed })
}

// claimMayLand reports whether a patch that leaves a claim is open. It outlives
// the row that asked for it if the rollout is deleted without its finalizer.
func claimMayLand(s *state.State, node *event.Node) bool {
	o, open := s.CommandFor(node.Name, event.Purpose{Action: event.PatchNode, Object: node.UID})
	return open && o.Command.Patch.To.Claim != nil
}
