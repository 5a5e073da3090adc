package daemonset

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// Unhealthy names the first DaemonSet that has no Ready pod on the node.
func (m *Method) Unhealthy(v *node.View) event.Reason {
	return m.unreadyBefore(v, len(v.Rollout.Spec.Groups))
}

// unreadyBefore is Unhealthy for the groups before this one.
func (m *Method) unreadyBefore(v *node.View, group int) event.Reason {
	for _, ds := range m.sets {
		if ds.group < group && ds.Placement.Selects(v.Node) && !servedByOrphan(v, ds.group) {
			if why := unready(v, ds); why != event.NoReason {
				return why
			}
		}
	}
	return event.NoReason
}

// servedByOrphan reports whether an orphan still does the group's job. It is no problem then that its successor cannot start beside it.
func servedByOrphan(v *node.View, group int) bool {
	return slices.ContainsFunc(v.Members, func(pod node.Member) bool {
		return pod.Group == group && pod.Orphan && !pod.Replacing && pod.Serving()
	})
}

// unready returns why the DaemonSet has no Ready pod on the node.
func unready(v *node.View, ds *set) event.Reason {
	why := event.NoReason
	for _, pod := range v.Members {
		if pod.DaemonSet == ds.UID && !pod.Terminating {
			if pod.Ready {
				return event.NoReason
			}
			why = cmp.Or(why, event.PodNotReady.WithProblem(pod.Pod))
		}
	}
	if why != event.NoReason {
		return why
	}
	if taint, tainted := ds.Placement.Untolerated(v.Node); tainted && !ds.Placement.FitsWhenUp(v.Node) {
		// A taint keeps the pod away on purpose. That is a problem only if rollbook has deleted the last one.
		if !replacesPodOf(v, ds) {
			return event.NoReason
		}
		return event.Reason{Code: event.NoSuccessor, Object: ds.Ref, Via: taint.Key}
	}
	// A claimed node waits for a new pod in Upgrading, and an unclaimed one in Verifying.
	wasWaiting := v.Was.Phase == event.Upgrading || v.Was.Phase == event.Verifying && v.Holder == nil
	return upgrade.MissingPod(v, ds.DaemonSet, wasWaiting)
}

// Verify waits, one group after another, for the old pods to be gone and the new ones to be Ready.
func (m *Method) Verify(v *node.View, _ *node.Desired) (event.NodePhase, event.Reason) {
	for group := range v.Rollout.Spec.Groups {
		old := pick(v.Members, func(pod node.Member) bool { return pod.Group == group && pod.Replacing })
		if at := slices.IndexFunc(old, func(pod node.Member) bool { return pod.Terminating }); at >= 0 {
			return event.Upgrading, event.PodTerminating.About(old[at].Ref)
		}
		switch why := m.unreadyBefore(v, group+1); {
		case why.Code == event.PodNotReady:
			return event.Verifying, why
		case why != event.NoReason:
			return event.Upgrading, why
		case len(old) > 0:
			return event.Upgrading, old[0].NoSuccessor
		}
	}
	for _, r := range v.Holder.Replacing {
		// A pod that has finished is not a member, nor is one whose DaemonSet has left the rollout. But it may not be gone yet.
		for _, pod := range v.Pods() {
			switch {
			case pod.UID != r.Pod || pod.Finished && (!pod.Terminating || v.HasOldClaim()):
			case pod.Terminating:
				return event.Upgrading, event.PodTerminating.About(pod.Ref)
			default:
				// A deletion may still arrive, and rollbook may not send another.
				return event.Upgrading, event.NoSuccessor.About(pod.Ref)
			}
		}
		if why := m.notReplaced(v, r); why != event.NoReason {
			return event.Upgrading, why
		}
	}
	return "", event.NoReason
}

// notReplaced covers a deleted pod whose DaemonSet has left the rollout since. The node
// does not return to service with nothing in that pod's place.
func (m *Method) notReplaced(v *node.View, r event.Replacement) event.Reason {
	ds := v.WatchDaemonSet(r.Namespace, r.DaemonSet)
	if ds == nil || ds.Deleting {
		if slices.ContainsFunc(v.Members, func(pod node.Member) bool { return pod.Namespace == r.Namespace && pod.Serving() }) {
			return event.NoReason
		}
		return event.NoSuccessor.About(event.Ref{Namespace: r.Namespace, Name: r.DaemonSet})
	}
	if m.set(ds.UID) != nil || !ds.Placement.Selects(v.Node) ||
		slices.ContainsFunc(v.Pods(), func(pod *event.Pod) bool { return pod.DaemonSet == ds.UID && pod.Serving() }) {
		return event.NoReason
	}
	return event.AwaitingPod.About(ds.Ref)
}

// CleanUp waits for the validation Job to end.
func (*Method) CleanUp(v *node.View, d *node.Desired) event.Reason {
	return job.AwaitRemoval(v, d, nil)
}
