package assess

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// brokenBefore reports whether an unclaimed node has been unhealthy since before it got the target.
// Such a node says little about the target if it fails, so it makes a poor canary.
func brokenBefore(v *node.View, m upgrade.Method) bool {
	validatorFails := slices.ContainsFunc(v.Validators(), func(pod *event.Pod) bool { return !pod.Ready && pod.Problem != "" })
	switch {
	case !validatorFails && m.Unhealthy(v) == event.NoReason:
		return false
	case v.Was.BrokenBefore && v.Was.Reason.Code != event.Verified:
		return true
	case v.RolledBack():
		return false
	case !v.Node.Ready || v.AwaitsSafeLoad():
		// Its pods are down for a reason that will pass.
		return false
	}
	return validatorFails && !v.OnTarget || slices.ContainsFunc(v.Members, func(pod node.Member) bool {
		return !pod.Ready && !pod.Terminating && predatesTarget(v, pod)
	})
}

// predatesTarget reports whether the pod was not created by this target's rollout. It may still be up to date,
// if the rollout is new or the change was to another of its DaemonSets.
func predatesTarget(v *node.View, pod node.Member) bool {
	switch {
	case pod.Outdated || pod.Orphan:
		return true
	case getsFirstTarget(v):
		// After a lost journal it could be a canary's. A pod without a problem may only be starting.
		return !v.Rollout.Resumed && pod.Problem != ""
	}
	return getsLaterTarget(v) && v.Was.Phase == event.Current && node.IsMember(v.Was.Members, pod.UID)
}

func getsFirstTarget(v *node.View) bool {
	status := v.State.RolloutStatus(v.Rollout.Name)
	return v.Rollout.HasTarget() && (status == nil || status.Digest == "")
}

func getsLaterTarget(v *node.View) bool {
	return v.Rollout.TargetChanged(v.State) && !getsFirstTarget(v)
}

// targetMayBeToBlame reports whether a node that was broken before, and has the target, should fail all the same.
// A new rollout can find a bad template on some nodes already, and must not spread it.
func targetMayBeToBlame(v *node.View) bool {
	if !getsFirstTarget(v) {
		return v.Was.Phase == event.Verifying && !getsLaterTarget(v)
	}
	return slices.ContainsFunc(v.Members, func(pod node.Member) bool { return !pod.Ready && !isReadyElsewhere(v, pod.Pod) })
}

// isReadyElsewhere reports whether another pod of the same template is Ready.
func isReadyElsewhere(v *node.View, pod *event.Pod) bool {
	for other := range v.State.Pods.In(pod.Namespace) {
		if other.DaemonSet == pod.DaemonSet && other.Revision == pod.Revision && other.Serving() {
			return true
		}
	}
	return false
}
