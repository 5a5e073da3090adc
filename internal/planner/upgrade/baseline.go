package upgrade

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Baseline returns what a step or a hold has to leave healthy: what is healthy now, and what was before any earlier
// attempt. Otherwise a retry would pass a node because the first attempt had already broken it.
func Baseline(v *node.View) *event.Baseline {
	if v.HasOldClaim() {
		return v.Holder.Baseline
	}
	b := *cmp.Or(v.Holder.Baseline, &event.Baseline{})
	for _, pod := range v.Pods() {
		switch {
		// A node that is down shows no Ready pod, so all that it had are expected back.
		case !pod.Serving() && !v.IsHeldWhileDown():
		case pod.Mirror && !pod.OneShot:
			b.Mirrors = withPod(b.Mirrors, pod.Name, pod, v.Node)
		default:
			if ds := v.WatchDaemonSetOf(pod); ds != nil {
				b.DaemonSets = withPod(b.DaemonSets, ds.Name, pod, v.Node)
			}
		}
	}
	b.Network = b.Network || !v.Node.NetworkUnavailable
	b.Devices = slices.Clone(b.Devices)
	for _, device := range v.Node.Devices {
		if at := indexOfDevice(b.Devices, device.Resource); at >= 0 {
			b.Devices[at].Count = max(b.Devices[at].Count, device.Count)
		} else {
			b.Devices = append(b.Devices, device)
		}
	}
	return &b
}

func indexOfDevice(devices []event.Device, resource string) int {
	return slices.IndexFunc(devices, func(d event.Device) bool { return d.Resource == resource })
}

// withPod returns a copy of the list that has the Ready pod under this name. A status from an earlier boot replaces no entry.
func withPod(list []event.BaselinePod, name string, pod *event.Pod, n *event.Node) []event.BaselinePod {
	entry := event.BaselinePod{Namespace: pod.Namespace, Name: name, Pod: pod.UID, ReadyAt: pod.ReadyAt, Changes: pod.Restarts + pod.Flaps, BootID: n.BootID}
	list = slices.Clone(list)
	at := slices.IndexFunc(list, func(was event.BaselinePod) bool { return was.Namespace == pod.Namespace && was.Name == name })
	if at < 0 {
		return append(list, entry)
	}
	if !node.StatusIsStale(list[at], pod, n) {
		list[at] = entry
	}
	return list
}

// VerifyBaseline returns the first thing that was healthy before the step or the hold, and is not healthy
// again yet. On a control-plane node every mirror pod has to be, since the next such node relies on it.
func VerifyBaseline(v *node.View) event.Reason {
	why := notRecovered(v)
	if pod := node.UnreadyMirrorPod(v.Pods()); why == event.NoReason && v.Node.ControlPlane && pod != nil {
		return event.PodNotReady.WithProblem(pod)
	}
	return why
}

func notRecovered(v *node.View) event.Reason {
	b := v.Holder.Baseline
	if b == nil {
		return event.NoReason
	}
	why := node.MirrorPodNotBack(b, v.Pods(), v.Node)
	for _, was := range b.DaemonSets {
		if ds := v.WatchDaemonSet(was.Namespace, was.Name); why == event.NoReason && shouldHavePod(v, ds) {
			why = daemonPodNotBack(v, was, ds)
		}
	}
	if b.Network && v.Node.NetworkUnavailable {
		why = cmp.Or(why, event.NetworkUnavailable.Reason())
	}
	if len(b.Devices) > 0 && len(v.WatchSentAway()) > 0 {
		// One of those may be the plugin that offers the devices, and it comes back only with the release.
		return why
	}
	for _, was := range b.Devices {
		missing := was.Count
		if at := indexOfDevice(v.Node.Devices, was.Resource); at >= 0 {
			missing -= v.Node.Devices[at].Count
		}
		if missing > 0 {
			why = cmp.Or(why, event.Reason{Code: event.DevicesMissing, Via: was.Resource, Count: int(missing)})
		}
	}
	return why
}

// shouldHavePod reports whether a DaemonSet, which may be nil, should have a pod on the node.
// A taint keeps its new pods away, but not the one that is already there.
func shouldHavePod(v *node.View, ds *event.DaemonSet) bool {
	if ds == nil || ds.Deleting || !ds.Placement.Selects(v.Node) {
		return false
	}
	return ds.Placement.FitsWhenUp(v.Node) ||
		slices.ContainsFunc(v.Pods(), func(pod *event.Pod) bool { return pod.DaemonSet == ds.UID && !pod.Terminating && !pod.Finished })
}

func daemonPodNotBack(v *node.View, was event.BaselinePod, ds *event.DaemonSet) event.Reason {
	why := event.NoReason
	for _, pod := range v.Pods() {
		if pod.DaemonSet == ds.UID {
			if why = node.PodNotBack(was, pod, v.Node); why == event.NoReason {
				return why
			}
		}
	}
	if why == event.NoReason {
		return MissingPod(v, ds, v.Was.Phase == event.Verifying)
	}
	return why
}
