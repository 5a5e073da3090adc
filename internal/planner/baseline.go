package planner

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// baseline returns what a version step has to leave healthy: what is so now, and all that an earlier
// attempt had to. Otherwise a retry would pass a node because the first attempt had broken it.
func (v *visit) baseline() *event.Baseline {
	if v.sc.Spec.Version == nil || v.oldClaim() {
		return v.holder.Baseline
	}
	b := *cmp.Or(v.holder.Baseline, &event.Baseline{})
	for _, pod := range v.s.PodsOn(v.node.Name) {
		switch {
		case !pod.Serving():
		case pod.Mirror && !pod.OneShot:
			b.Mirrors = withPod(b.Mirrors, pod.Name, pod, v.node)
		case pod.DaemonSet != "":
			for ds := range v.s.DaemonSets.In(pod.Namespace) {
				if ds.UID == pod.DaemonSet {
					b.DaemonSets = withPod(b.DaemonSets, ds.Name, pod, v.node)
				}
			}
		}
	}
	b.Network = b.Network || !v.node.NetworkUnavailable
	b.Devices = slices.Clone(b.Devices)
	for _, device := range v.node.Devices {
		if at := slices.IndexFunc(b.Devices, func(d event.Device) bool { return d.Resource == device.Resource }); at >= 0 {
			b.Devices[at].Count = max(b.Devices[at].Count, device.Count)
		} else {
			b.Devices = append(b.Devices, device)
		}
	}
	return &b
}

// withPod returns the list with a Ready pod under this name, unless its status is from an earlier boot.
func withPod(list []event.BaselinePod, name string, pod *event.Pod, node *event.Node) []event.BaselinePod {
	entry := event.BaselinePod{Namespace: pod.Namespace, Name: name, Pod: pod.UID, ReadyAt: pod.ReadyAt, Changes: pod.Restarts + pod.Flaps, BootID: node.BootID}
	list = slices.Clone(list)
	at := slices.IndexFunc(list, func(was event.BaselinePod) bool { return was.Namespace == pod.Namespace && was.Name == name })
	if at < 0 {
		return append(list, entry)
	}
	if !leftOver(list[at], pod, node) {
		list[at] = entry
	}
	return list
}

// leftOver reports whether a pod only looks Ready: a kubelet reports a new boot some seconds before it reports on its pods.
func leftOver(was event.BaselinePod, pod *event.Pod, node *event.Node) bool {
	return node.BootID != was.BootID && pod.UID == was.Pod && pod.ReadyAt == was.ReadyAt && pod.Restarts+pod.Flaps <= was.Changes
}

// notBack returns why a pod does not make up for its entry, if it does not.
func notBack(was event.BaselinePod, pod *event.Pod, node *event.Node) event.Reason {
	switch {
	case pod.Terminating:
		return about(event.PodTerminating, pod.Ref)
	case pod.Finished:
		return event.Reason{Code: event.PodFailed, Object: pod.Ref, Detail: pod.Problem}
	case !pod.Ready:
		return event.Reason{Code: event.PodNotReady, Object: pod.Ref, Detail: pod.Problem}
	case leftOver(was, pod, node):
		return about(event.PodStatusStale, pod.Ref)
	}
	return none
}

// mirrorNotBack names the first of the baseline's mirror pods that has not been Ready since the step. b may be nil.
func mirrorNotBack(b *event.Baseline, pods []*event.Pod, node *event.Node) event.Reason {
	for _, was := range cmp.Or(b, &event.Baseline{}).Mirrors {
		at := slices.IndexFunc(pods, func(p *event.Pod) bool { return p.Mirror && p.Namespace == was.Namespace && p.Name == was.Name })
		if at < 0 {
			return about(event.MirrorPodMissing, event.Ref{Namespace: was.Namespace, Name: was.Name})
		}
		if why := notBack(was, pods[at], node); why != none {
			return why
		}
	}
	return none
}

// shortOfBaseline returns the first thing that was healthy before the step and is not yet again.
func (v *visit) shortOfBaseline() event.Reason {
	b := v.holder.Baseline
	if b == nil {
		return none
	}
	why := mirrorNotBack(b, v.s.PodsOn(v.node.Name), v.node)
	for _, was := range b.DaemonSets {
		if ds := v.s.DaemonSets.Get(was.Namespace, was.Name); why == none && v.runsHere(ds) {
			why = v.daemonNotBack(was, ds)
		}
	}
	if b.Network && v.node.NetworkUnavailable {
		why = cmp.Or(why, because(event.NetworkUnavailable))
	}
	for _, was := range b.Devices {
		missing := was.Count
		if at := slices.IndexFunc(v.node.Devices, func(d event.Device) bool { return d.Resource == was.Resource }); at >= 0 {
			missing -= v.node.Devices[at].Count
		}
		if missing > 0 {
			why = cmp.Or(why, event.Reason{Code: event.DevicesMissing, Via: was.Resource, Count: int(missing)})
		}
	}
	return why
}

// runsHere reports whether a DaemonSet, which may be nil, is to have a pod on the node.
// A taint keeps its new pods away, and not the one that is there.
func (v *visit) runsHere(ds *event.DaemonSet) bool {
	if ds == nil || ds.Deleting || !ds.Placement.Selects(v.node) {
		return false
	}
	return ds.Placement.Wants(v.node) ||
		slices.ContainsFunc(v.s.PodsOn(v.node.Name), func(p *event.Pod) bool { return p.DaemonSet == ds.UID && !p.Terminating && !p.Finished })
}

func (v *visit) daemonNotBack(was event.BaselinePod, ds *event.DaemonSet) event.Reason {
	why := none
	for _, pod := range v.s.PodsOn(v.node.Name) {
		if pod.DaemonSet == ds.UID {
			if why = notBack(was, pod, v.node); why == none {
				return none
			}
		}
	}
	if why == none {
		return v.missingPod(ds)
	}
	return why
}
