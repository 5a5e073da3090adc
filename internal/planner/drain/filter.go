package drain

import (
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// exemptions are the pods that no drain evicts and no waitFor waits for, whatever drain.only and drain.except say.
var exemptions = []func(*node.View, *event.Pod) bool{
	// The DaemonSet controller or the kubelet would start them again at once. An Await rule says that something will send one away.
	func(v *node.View, pod *event.Pod) bool {
		return pod.Mirror || pod.DaemonSet != "" && !GoesByItself(v, pod)
	},
	// rollbook deletes these itself.
	func(_ *node.View, pod *event.Pod) bool { return pod.IsPullPod() },
	// A finished pod uses nothing. But a kubelet reports that phase before it has unmounted
	// the volumes, so one that is being deleted has to be gone.
	func(v *node.View, pod *event.Pod) bool { return pod.Finished && (!pod.Terminating || v.HasOldClaim()) },
	// A kubelet that is down never reports a pod as gone. Whoever holds the node is about to deal with that.
	func(v *node.View, pod *event.Pod) bool { return pod.Terminating && v.IsHeldWhileDown() },
	// The pods of rollbook's Jobs do the upgrade. rollbook's own pod has rules of its own, in own_pod.go.
	func(v *node.View, pod *event.Pod) bool {
		self := v.State.Process.Self
		return pod.Namespace == self.Namespace && (pod.Job != "" || pod.Name == self.Name)
	},
	// The rollout replaces these itself, or needs them to verify the node.
	func(v *node.View, pod *event.Pod) bool {
		return node.IsMember(v.MemberList, pod.UID) || v.Rollout.Spec.Validation.Contains(pod)
	},
}

func isExempt(v *node.View, pod *event.Pod) bool {
	return slices.ContainsFunc(exemptions, func(exempts func(*node.View, *event.Pod) bool) bool { return exempts(v, pod) })
}

// Leaving returns the pods that must be gone before the upgrade. rollbook's own pod, if it is one of them, is last.
func Leaving(v *node.View) []*event.Pod {
	if !v.Policy.NeedsDrain {
		return nil
	}
	all, otherRows := v.Pods(), v.OtherRows()
	pods := make([]*event.Pod, 0, len(all))
	for _, pod := range all {
		upgradedByOther := slices.ContainsFunc(otherRows, func(row *event.Progress) bool { return node.IsMember(row.Members, pod.UID) })
		if !isExempt(v, pod) && !upgradedByOther && isSelected(v, pod) {
			pods = append(pods, pod)
		}
	}
	if own := v.State.OwnPod(); own != nil && own.Node == v.Node.Name && OwnPodOutcome(v) == OwnPodMoves {
		pods = append(pods, own)
	}
	return pods
}

// IsDrained reports whether the node is cordoned already, and has no pod that must leave.
func IsDrained(v *node.View) bool {
	return v.Policy.NeedsDrain && v.Node.Marks.Cordoned && len(Leaving(v)) == 0
}

// isSelectedBySpec applies the rollout's drain.only and drain.except, and NVIDIA's label for pods to skip.
func isSelectedBySpec(v *node.View, pod *event.Pod) bool {
	rules := v.Rollout.Spec.Drain
	if rules.Except.Matches(pod.Labels) {
		return false
	}
	for _, driver := range v.Rollout.Spec.Nvidia {
		if skip, _ := pod.Labels.Lookup("nvidia.com/" + driver.String() + "-driver-upgrade-drain.skip"); skip == "true" {
			return false
		}
	}
	only := rules.Only
	return only == nil || only.Pods.Matches(pod.Labels) || slices.Contains(only.RuntimeClasses, pod.RuntimeClass) ||
		usesResource(pod, only.Resources) || usesDriver(v, pod, only.ClaimDrivers) || GoesByItself(v, pod)
}

// HeldDevice returns a device that drain.only names and that a DaemonSet's pod will keep through the drain, or nothing.
func HeldDevice(v *node.View, pod *event.Pod) string {
	only := v.Rollout.Spec.Drain.Only
	if only == nil || pod.DaemonSet == "" || pod.Finished || GoesByItself(v, pod) || node.IsMember(v.MemberList, pod.UID) {
		return ""
	}
	for _, device := range pod.Devices {
		if matchesAny(only.Resources, device.Resource) {
			return device.Resource
		}
	}
	return ""
}

func usesResource(pod *event.Pod, patterns []string) bool {
	return slices.ContainsFunc(pod.Resources, func(name string) bool { return matchesAny(patterns, name) })
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return glob(pattern, name) })
}

// usesDriver counts a ResourceClaim that has not been seen yet as a match. Evicting a pod
// for nothing does less harm than replacing a driver that it is using.
func usesDriver(v *node.View, pod *event.Pod, drivers []string) bool {
	return len(drivers) > 0 && slices.ContainsFunc(pod.ResourceClaims, func(name string) bool {
		resourceClaim := v.WatchResourceClaim(pod.Namespace, name)
		return resourceClaim == nil || slices.ContainsFunc(resourceClaim.Drivers, func(d string) bool { return slices.Contains(drivers, d) })
	})
}

// glob matches name against a pattern in which * is any run of characters, slashes included.
func glob(pattern, name string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == name
	}
	name, ok := strings.CutPrefix(name, head)
	for ok {
		var part string
		if part, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
	}
	return false
}
