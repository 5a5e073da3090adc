package assess

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// checkHealth judges a node that has the target. Its health counts only during a run: between runs it is Current whatever its pods do.
// A node that was already broken, and already has the target, is also Current.
func checkHealth(v *node.View, d *node.Desired, m upgrade.Method) {
	if v.Rollout.Conditions.Soaking && v.Moved() && !v.Rollout.GoesFirst(v.Node) {
		if problem := soakProblem(v, m); problem != event.NoReason {
			d.SetFailed(event.SoakFailed.CausedBy(problem))
			return
		}
	}
	problem := m.Unhealthy(v)
	healthy := problem == event.NoReason
	if healthy {
		d.Row.OutdatedFor, d.Row.FailedDrain = "", event.FailedDrain{}
	}
	wasVerifying := v.Was.Phase == event.Verifying && !v.Was.Claimed
	if wasVerifying {
		d.Row.Work = v.Was.Work
	}
	// In mode Observe, a node that the run left out is checked whenever it gets its new pod.
	counts := v.Rollout.Conditions.ChecksHealth || !v.Policy.Claims && v.Was.Phase == event.Deferred
	counts = counts && (!d.Row.BrokenBefore || targetMayBeToBlame(v))
	if !counts || v.DeferralReason() != event.NoReason || healthy && (!wasVerifying || upgrade.AwaitMinReady(v, d)) {
		d.Row.Work = event.Work{}
		// With this reason, a skipped canary that is unhealthy does not count as a success for its wave.
		skipped := v.Rollout.Wave() != nil && v.Skipped() && (!healthy || !v.Node.Ready)
		d.Set(event.Current, event.When(skipped, event.Skipped.Reason()))
		return
	}
	if !healthy {
		upgrade.ResetMinReady(d)
	}
	waitingFor := cmp.Or(problem, event.MinReady.Reason())
	if failure := upgrade.AwaitFailure(v, d, waitingFor); failure != event.NoReason {
		// minReady goes on, because pods that are Ready by now heal the node when it ends.
		d.Row.Work = event.Work{ReadyAt: d.Row.Work.ReadyAt, ReadyStamp: d.Row.Work.ReadyStamp}
		d.SetFailed(failure)
		return
	}
	d.Set(event.Verifying, waitingFor)
}

// keepFailed keeps an unclaimed node Failed until its pods have been Ready for minReady, and reports whether it still is.
func keepFailed(v *node.View, d *node.Desired, m upgrade.Method) (failed bool) {
	if v.Was.Phase != event.Failed || v.Was.Claimed {
		return false
	}
	if m.Unhealthy(v) == event.NoReason && (v.Was.Reason.Code != event.SoakFailed || soakProblem(v, m) == event.NoReason) {
		d.Row.Work = v.Was.Work
		if upgrade.AwaitMinReady(v, d) {
			d.Row.Work = event.Work{}
			return false
		}
	}
	d.SetFailed(v.Was.Reason)
	return true
}

// soakProblem returns what is wrong with an upgraded node during a soak, where the first sign of trouble
// fails it. What another rollout or an autoscaler does to the node is not the target's fault.
func soakProblem(v *node.View, m upgrade.Method) event.Reason {
	switch {
	case v.Skipped() || v.Node.Leaving || v.ClaimedByOther():
		return event.NoReason
	case !v.Node.Ready:
		return event.NodeNotReady.Reason()
	}
	return m.Unhealthy(v)
}
