package drain

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// A NodeMaintenance names its own drain. That takes the place of drain.only, drain.except, drain.force, drain.deleteEmptyDirData
// and drain.timeout, unless the node also has the hold annotation. The rollout's drain.rules, drain.delay and waitFor apply either way.

// followsSpec reports whether the rollout's own drain applies to the node.
func followsSpec(v *node.View) bool { return v.Drain == nil || v.Drain.WithSpec }

func requests(v *node.View) []event.DrainRequest {
	if v.Drain == nil {
		return nil
	}
	return v.Drain.Requests
}

// isSelected reports whether the rollout's drain, or a request, covers the pod.
func isSelected(v *node.View, pod *event.Pod) bool {
	return followsSpec(v) && isSelectedBySpec(v, pod) || slices.ContainsFunc(requests(v), func(r event.DrainRequest) bool { return r.Selects(pod) })
}

// mayLose reports whether the pod may be evicted although it has no controller, and although it has an emptyDir volume.
func mayLose(v *node.View, pod *event.Pod) (barePod, emptyDir bool) {
	if rules := v.Rollout.Spec.Drain; followsSpec(v) && (v.Drain == nil || isSelectedBySpec(v, pod)) {
		barePod, emptyDir = rules.Force, rules.DeleteEmptyDirData
	}
	for _, r := range requests(v) {
		if r.Selects(pod) {
			barePod, emptyDir = barePod || r.Force, emptyDir || r.DeleteEmptyDirData
		}
	}
	return barePod, emptyDir
}

// Timeout returns how long the node's drain may take, which is the longest that anyone allows. limited is false if there is no limit.
func Timeout(v *node.View) (timeout time.Duration, limited bool) {
	if v.Drain.HasNoTimeout() {
		return 0, false
	}
	for _, r := range requests(v) {
		timeout = max(timeout, r.Timeout)
	}
	if timeout == 0 || followsSpec(v) {
		timeout = max(timeout, v.Rollout.Spec.Drain.Timeout)
	}
	return timeout, true
}

// waits returns the rollout's waitFor and those of the requests.
func waits(v *node.View) (all []*event.WaitFor) {
	if wait := v.Rollout.Spec.WaitFor; wait != nil {
		all = append(all, wait)
	}
	for _, r := range requests(v) {
		if r.WaitFor != nil {
			all = append(all, r.WaitFor)
		}
	}
	return all
}
