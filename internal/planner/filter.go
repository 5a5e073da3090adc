package planner

import (
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// leaving returns the pods that must be gone before the step. Terminating is not gone.
func (v *visit) leaving() []*event.Pod {
	if !v.policy.empties {
		return nil
	}
	all, others := v.s.PodsOn(v.node.Name), v.others()
	pods := make([]*event.Pod, 0, len(all))
	for _, pod := range all {
		if !v.stays(pod) && !slices.ContainsFunc(others, func(row *event.Progress) bool { return isMember(row, pod.UID) }) && v.drains(pod) {
			pods = append(pods, pod)
		}
	}
	if own := v.s.OwnPod(); own != nil && v.mustMove(own) {
		pods = append(pods, own)
	}
	return pods
}

// stays reports whether a pod is outside any drain and any wait. A kubelet calls a pod
// finished before it has unmounted its volumes, so one that is being deleted has to be gone.
func (v *visit) stays(pod *event.Pod) bool {
	self := v.s.Process.Self
	return pod.Job != "" && pod.Namespace == self.Namespace || pod.DaemonSet != "" || pod.Mirror ||
		pod.Finished && (!pod.Terminating || v.oldClaim()) || pod.Name == self.Name && pod.Namespace == self.Namespace ||
		isMember(&v.row, pod.UID) || v.sc.Spec.Validation.Contains(pod)
}

// drains applies the rollout's own rules.
func (v *visit) drains(pod *event.Pod) bool {
	rules := v.sc.Spec.Drain
	if rules.Except.Matches(pod.Labels) {
		return false
	}
	for _, driver := range v.sc.Spec.Nvidia {
		if skip, _ := pod.Labels.Lookup("nvidia.com/" + driver.String() + "-driver-upgrade-drain.skip"); skip == "true" {
			return false
		}
	}
	only := rules.Only
	return only == nil || only.Pods.Matches(pod.Labels) || slices.Contains(only.RuntimeClasses, pod.RuntimeClass) ||
		slices.ContainsFunc(pod.Resources, func(name string) bool {
			return slices.ContainsFunc(only.Resources, func(pattern string) bool { return glob(pattern, name) })
		}) || v.usesDriver(pod, only.ClaimDrivers)
}

// usesDriver takes a claim that is not seen yet to match: evicting a pod in vain
// does less harm than pulling a driver from under it.
func (v *visit) usesDriver(pod *event.Pod, drivers []string) bool {
	return len(drivers) > 0 && slices.ContainsFunc(pod.Claims, func(name string) bool {
		v.follow(topic{event.ResourceClaims, pod.Namespace, name})
		claim := v.s.ResourceClaims.Get(pod.Namespace, name)
		return claim == nil || slices.ContainsFunc(claim.Drivers, func(d string) bool { return slices.Contains(drivers, d) })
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

// awaited returns the pods that waitFor lets finish.
func (v *visit) awaited() []*event.Pod {
	var pods []*event.Pod
	if wait := v.sc.Spec.WaitFor; wait != nil {
		for _, pod := range v.s.PodsOn(v.node.Name) {
			if !pod.Finished && !v.stays(pod) && wait.Pods.Matches(pod.Labels) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// awaiting reports whether waitFor still holds the node's drain back.
func (v *visit) awaiting() bool {
	if len(v.awaited()) == 0 {
		v.row.Work.WaitAt = 0
		return false
	}
	timeout := v.sc.Spec.WaitFor.Timeout
	return timeout == 0 || !v.elapsed(&v.row.Work.WaitAt, timeout)
}

// unevictable returns why evicting the pod would lose something that the rollout may not lose.
func (v *visit) unevictable(pod *event.Pod) event.Reason {
	switch rules := v.sc.Spec.Drain; {
	case pod.Terminating:
	case pod.Controller == "" && !rules.Force:
		return about(event.NoController, pod.Ref)
	case pod.EmptyDir && !rules.DeleteEmptyDirData:
		return about(event.EmptyDir, pod.Ref)
	}
	return none
}
