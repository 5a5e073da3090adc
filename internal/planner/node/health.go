package node

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// UnreadyMirrorPod returns a mirror pod that is not Ready, or nil.
// That includes one that a shutdown has ended, unless the pod is meant to finish.
func UnreadyMirrorPod(pods []*event.Pod) *event.Pod {
	for _, pod := range pods {
		if pod.Mirror && (pod.Finished && !pod.OneShot || !pod.Finished && !pod.Ready) {
			return pod
		}
	}
	return nil
}

// MirrorPodNotBack names the first of a baseline's mirror pods that has not been Ready since the step. The baseline may be nil.
func MirrorPodNotBack(baseline *event.Baseline, pods []*event.Pod, n *event.Node) event.Reason {
	for _, was := range cmp.Or(baseline, &event.Baseline{}).Mirrors {
		at := slices.IndexFunc(pods, func(p *event.Pod) bool { return p.Mirror && p.Namespace == was.Namespace && p.Name == was.Name })
		if at < 0 {
			return event.MirrorPodMissing.About(event.Ref{Namespace: was.Namespace, Name: was.Name})
		}
		if why := PodNotBack(was, pods[at], n); why != event.NoReason {
			return why
		}
	}
	return event.NoReason
}

// PodNotBack returns why a pod is not as healthy as its entry in the baseline was.
func PodNotBack(was event.BaselinePod, pod *event.Pod, n *event.Node) event.Reason {
	switch {
	case pod.Terminating:
		return event.PodTerminating.About(pod.Ref)
	case pod.Finished:
		return event.PodFailed.WithProblem(pod)
	case !pod.Ready:
		return event.PodNotReady.WithProblem(pod)
	case StatusIsStale(was, pod, n):
		return event.PodStatusStale.About(pod.Ref)
	}
	return event.NoReason
}

// StatusIsStale reports whether a pod's Ready status is from before the node's last boot.
// A kubelet reports a new boot ID some seconds before it reports on its pods.
func StatusIsStale(was event.BaselinePod, pod *event.Pod, n *event.Node) bool {
	return n.BootID != was.BootID && pod.UID == was.Pod && pod.ReadyAt == was.ReadyAt && pod.Restarts+pod.Flaps <= was.Changes
}
