package drain

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Awaited returns the pods that waitFor leaves to finish by themselves.
func Awaited(v *node.View) []*event.Pod {
	var pods []*event.Pod
	if wait := v.Rollout.Spec.WaitFor; wait != nil {
		for _, pod := range v.Pods() {
			if !pod.Finished && pod.DaemonSet == "" && wait.Matches(pod) && !isExempt(v, pod) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// WaitForPods runs waitFor's timer, and reports whether the awaited pods have finished or the time is up.
func WaitForPods(v *node.View, d *node.Desired) (over bool) {
	if len(Awaited(v)) == 0 {
		d.Stop(node.WaitForTimer)
		return true
	}
	timeout := v.Rollout.Spec.WaitFor.Timeout
	return timeout != 0 && d.Wait(node.WaitForTimer, timeout)
}
