package assess

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// observe follows a node in mode Observe, where Kubernetes replaces the pods.
func observe(v *node.View, d *node.Desired, m upgrade.Method) {
	d.Row.JoinedLate = !v.Rollout.TargetChanged(v.State) && (v.Was.Phase == "" || v.Was.JoinedLate)
	var outdated *node.Member
	if at := slices.IndexFunc(v.Members, func(pod node.Member) bool { return pod.Outdated && !pod.Terminating }); at >= 0 {
		outdated = &v.Members[at]
	}
	if outdated == nil && m.Unhealthy(v) == event.NoReason {
		d.Row.JoinedLate = false
	} else if why := notWaitedFor(v, d.Row.JoinedLate, outdated); why != event.NoReason {
		d.Set(event.Deferred, why)
		return
	}
	if outdated == nil {
		if !keepFailed(v, d, m) {
			checkHealth(v, d, m)
		}
		return
	}
	// With maxSurge the new pod can fail while the old one is still there.
	d.Continue(node.PullTimer)
	pullFailure := upgrade.AwaitImagePull(v, d, event.NoReason)
	if failure := cmp.Or(upgrade.CrashLoop(v), pullFailure); failure != event.NoReason {
		d.SetFailed(failure)
		return
	}
	d.Set(event.Pending, event.AwaitingRollout.About(outdated.Ref))
}

// notWaitedFor returns why the run does not wait for a node that is outdated or unhealthy.
func notWaitedFor(v *node.View, joinedLate bool, outdated *node.Member) event.Reason {
	switch why := v.DeferralReason(); {
	case why != event.NoReason:
		return why
	case v.Node.Marks.Cordoned:
		return event.Cordoned.Reason()
	case joinedLate:
		return event.JoinedLate.Reason()
	case outdated != nil && outdated.Successor == nil:
		return outdated.NoSuccessor
	}
	return event.NoReason
}
