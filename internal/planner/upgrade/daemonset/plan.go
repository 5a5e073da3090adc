package daemonset

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// Plan lists the pods to replace, and deletes those of the first group that has any left.
func (m *Method) Plan(v *node.View) upgrade.Plan {
	var p upgrade.Plan
	requested := v.Requested()
	if p.Replace, p.Blocked = due(v, requested); p.Blocked == event.NoReason {
		if v.AwaitsSafeLoad() {
			p.Urgent = event.SafeLoad.Reason()
		} else if len(p.Replace) == 0 && !requested && wasBehind(v) {
			// Someone else has replaced the pod without a drain, and the new one does not come up.
			if problem := m.Unhealthy(v); problem != event.NoReason {
				p.Urgent = event.ReplacedOutOfTurn.About(problem.Object)
			}
		}
		if p.Urgent != event.NoReason && len(p.Replace) == 0 {
			p.Replace = pick(v.Members, func(pod node.Member) bool { return v.Crashing(pod) && !pod.Replacing && pod.Successor != nil })
		}
		p.NeedsMark = len(p.Replace) > 0 || requested || p.Urgent != event.NoReason
	}
	p.Actions = m.deletions(v, append(pick(v.Members, func(pod node.Member) bool { return pod.Replacing }), p.Replace...))
	return p
}

// wasBehind reports whether the node was outdated for this target, and has been neither upgraded nor healthy on it since.
func wasBehind(v *node.View) bool {
	return v.Was.OutdatedFor != "" && v.Was.OutdatedFor == v.Rollout.Target.Digest && !v.Changed()
}

// deletions returns the deletions of the pods in the first group, once the groups before it are Ready.
func (m *Method) deletions(v *node.View, pods []node.Member) (actions []upgrade.Action) {
	if len(pods) == 0 {
		return nil
	}
	first := slices.MinFunc(pods, func(a, b node.Member) int { return cmp.Compare(a.Group, b.Group) }).Group
	if m.unreadyBefore(v, first) != event.NoReason {
		return nil
	}
	for _, pod := range pods {
		if pod.Group == first && !pod.Terminating && pod.Successor != nil {
			actions = append(actions, upgrade.Action{Action: event.DeletePod, Object: pod.Ref, PodRuns: !pod.Unbound, Successor: pod.Successor})
		}
	}
	return actions
}

// due returns the pods that are outdated or requested and that the claim does not list yet. With
// them go the rest of their group and every later group. blocked is set instead if one of them may not be deleted.
func due(v *node.View, requested bool) (pods []node.Member, blocked event.Reason) {
	running := pick(v.Members, func(pod node.Member) bool { return !pod.Terminating && !pod.Replacing })
	if v.Holder != nil && len(v.Holder.Replacing) > 0 {
		// The upgrade has begun and can only go forward, so one pod that must stay does not block the others.
		running = pick(running, func(pod node.Member) bool { return mustStay(v, pod, requested) == event.NoReason })
	}
	// On a node that has orphans, a request is for the orphans only.
	requestsAll := requested && !slices.ContainsFunc(running, func(pod node.Member) bool { return pod.Orphan })
	isDue := func(pod node.Member) bool { return pod.Orphan || pod.Outdated || requestsAll && !pod.Unbound }
	duePods := pick(running, isDue)
	if len(duePods) == 0 {
		return nil, event.NoReason
	}
	// firstWhole is the first group whose pods all go.
	firstWhole := len(v.Rollout.Spec.Groups)
	for _, pod := range duePods {
		switch why := mustStay(v, pod, requested); {
		case why != event.NoReason:
			return nil, why
		case pod.Orphan:
			// The rest of its group is its successor, which is new.
			firstWhole = min(firstWhole, pod.Group+1)
		case v.Policy.AwaitsDrain():
			firstWhole = 0
		default:
			firstWhole = min(firstWhole, pod.Group)
		}
	}
	return pick(running, func(pod node.Member) bool {
		return isDue(pod) || pod.Successor != nil && (pod.Group >= firstWhole && !pod.Unbound || v.Crashing(pod))
	}), event.NoReason
}

// mustStay returns why the pod may not be deleted.
func mustStay(v *node.View, pod node.Member, requested bool) event.Reason {
	switch {
	case pod.Orphan && !requested && !v.Rollout.Spec.Groups[pod.Group].ReplaceOrphans:
		return event.Orphaned.About(pod.Ref)
	case pod.Successor == nil:
		return pod.NoSuccessor
	}
	return event.NoReason
}

func pick(pods []node.Member, keep func(node.Member) bool) (picked []node.Member) {
	for _, pod := range pods {
		if keep(pod) {
			picked = append(picked, pod)
		}
	}
	return picked
}

// Pulls asks for the images of each DaemonSet that places a pod on the node.
func (m *Method) Pulls(v *node.View) (requests []event.PullRequest) {
	for _, ds := range m.sets {
		if ds.Placement.FitsWhenUp(v.Node) {
			requests = append(requests, event.PullRequest{DaemonSet: ds.Ref, Template: ds.Template.Digest})
		}
	}
	return requests
}

// Mark adds the plan's pods to the claim, each with the DaemonSet that has to replace it.
func (*Method) Mark(v *node.View, d *node.Desired, p upgrade.Plan) {
	var added []event.Replacement
	for _, pod := range p.Replace {
		added = append(added, event.Replacement{Pod: pod.UID, Namespace: pod.Successor.Namespace, DaemonSet: pod.Successor.Name})
	}
	// An entry whose pod is gone still says that its DaemonSet owes the node a pod. It stays until a new entry says the same.
	kept := slices.DeleteFunc(slices.Clone(d.Holder.Replacing), func(old event.Replacement) bool {
		return !node.IsMember(v.MemberList, old.Pod) && slices.ContainsFunc(added, func(r event.Replacement) bool {
			return r.Namespace == old.Namespace && r.DaemonSet == old.DaemonSet
		})
	})
	d.Holder.Replacing = append(kept, added...)
}

// AwaitRetry always allows a repair. A failed node has work only after the target has changed or someone has asked.
func (*Method) AwaitRetry(*node.View, *node.Desired) bool { return true }
