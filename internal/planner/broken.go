package planner

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// pullTimeout lets the kubelet try a pull four times, and so outlasts a registry's hiccup.
const pullTimeout = 2 * time.Minute

func (v *visit) crashing(m member) bool {
	return m.owner != nil && !m.outdated && !m.Ready && !m.Terminating && m.Restarts-m.earlier >= v.sc.Spec.MaxRestarts
}

// crash names a pod of the target that has used up its restarts.
func (v *visit) crash() event.Reason {
	for _, m := range v.members {
		if !m.doomed && v.crashing(m) {
			return event.Reason{Code: event.CrashLoop, Object: m.Ref, Detail: m.Problem, Count: m.Restarts}
		}
	}
	return none
}

// pullFailure names a pod that has had its time to get its image: one of the target, or of the Job that the node waits for.
func (v *visit) pullFailure(waitsFor event.Reason) event.Reason {
	var stuck *event.Pod
	note := func(pod *event.Pod) {
		if pod.Pull != "" && !pod.Terminating && (stuck == nil || pod.Pull == event.PullInvalid) {
			stuck = pod
		}
	}
	for _, m := range v.members {
		if m.owner != nil && !m.outdated && !m.doomed {
			note(m.Pod)
		}
	}
	for _, pod := range v.s.PodsOn(v.node.Name) {
		if waitsFor.Code == event.JobRunning && pod.Job == waitsFor.Object.UID {
			note(pod)
		}
	}
	switch {
	case stuck == nil:
		v.row.Work.PullAt = 0
	case stuck.Pull == event.PullInvalid || v.elapsed(&v.row.Work.PullAt, pullTimeout):
		return event.Reason{Code: event.ImagePullFailed, Object: stuck.Ref, Detail: stuck.Problem}
	}
	return none
}
