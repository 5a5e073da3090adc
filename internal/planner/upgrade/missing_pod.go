package upgrade

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// eventSlack allows for the whole-second time of a Kubernetes Event, and for a little skew between clocks. It is in milliseconds.
const eventSlack = 2000

// MissingPod says why a DaemonSet has no running pod on the node.
//
// Kubernetes keeps Events for an hour, so an old failure to create a pod says nothing. Only one from the
// present moment counts or, if the node was already waiting for this pod, one from since its phase began.
func MissingPod(v *node.View, ds *event.DaemonSet, wasWaiting bool) event.Reason {
	for _, pod := range v.Pods() {
		switch {
		case pod.DaemonSet != ds.UID || !pod.Finished:
		case pod.Terminating && pod.Problem == "" || v.IsReplacing(pod.UID):
			return event.PodTerminating.About(pod.Ref)
		default:
			return event.PodFailed.WithProblem(pod)
		}
	}
	since := v.State.Time
	if wasWaiting {
		since = v.Was.Since
	}
	var latest *event.CreateFailure
	for failure := range v.WatchCreateFailures(ds.Namespace) {
		if failure.Owner == ds.UID && failure.At >= since-eventSlack && (latest == nil || failure.At > latest.At) {
			latest = failure
		}
	}
	if latest == nil {
		return event.AwaitingPod.About(ds.Ref)
	}
	return event.Reason{Code: event.SuccessorRefused, Object: ds.Ref, Detail: latest.Message}
}
