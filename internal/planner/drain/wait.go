package drain

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Awaited returns the pods that waitFor, or a request, leaves to finish by themselves.
func Awaited(v *node.View) (pods []*event.Pod) {
	all := waits(v)
	if all == nil {
		return nil
	}
	for _, pod := range v.Pods() {
		if !pod.Finished && pod.DaemonSet == "" && slices.ContainsFunc(all, func(wait *event.WaitFor) bool { return wait.Matches(pod) }) && !isExempt(v, pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// WaitForPods runs waitFor's timer, and reports whether each awaited pod has finished or has had its time.
func WaitForPods(v *node.View, d *node.Desired) (over bool) {
	awaited := Awaited(v)
	if len(awaited) == 0 {
		d.Stop(node.WaitForTimer)
		return true
	}
	over = true
	for _, wait := range waits(v) {
		if slices.ContainsFunc(awaited, wait.Matches) && (wait.Timeout == 0 || !d.Wait(node.WaitForTimer, wait.Timeout)) {
			over = false
		}
	}
	return over
}
