package upgrade

import (
	"cmp"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// pullTimeout lets the kubelet try a pull four times, so that a short outage of a registry fails no node.
const pullTimeout = 2 * time.Minute

// AwaitFailure runs the timers of an upgraded node that is still waiting for something. It returns why the node has failed, once it has.
func AwaitFailure(v *node.View, d *node.Desired, waitingFor event.Reason) event.Reason {
	if waitingFor.Code.FailsAtOnce() {
		return waitingFor
	}
	// A new pod may well crash while the one that it replaces is still there.
	if crash := CrashLoop(v); crash != event.NoReason && waitingFor.Code != event.PodTerminating {
		return crash
	}
	if pull := AwaitImagePull(v, d, waitingFor); pull != event.NoReason {
		return pull
	}
	return AwaitReadyTimeout(v, d, waitingFor)
}

// StartReadyTimeout starts the time that the node has to become healthy, unless it is running.
func StartReadyTimeout(d *node.Desired) {
	if !node.ReadyTimer.RunsIn(&d.Row) {
		d.Row.Work.ReadyLosses = 0
	}
	d.Start(node.ReadyTimer)
}

// AwaitReadyTimeout returns ReadyTimeout once the node has had its time to become healthy.
func AwaitReadyTimeout(v *node.View, d *node.Desired, waitingFor event.Reason) event.Reason {
	StartReadyTimeout(d)
	limit := v.Rollout.Spec.ReadyTimeout
	// Pods that became Ready in time get the whole of minReady.
	if node.MinReadyTimer.RunsIn(&d.Row) && d.Elapsed(node.ReadyTimer)-d.Elapsed(node.MinReadyTimer) < limit {
		limit += v.Rollout.Spec.MinReady
	}
	// A reason has room for one cause, and the one at the end of the chain says most.
	waitingFor.Code = cmp.Or(waitingFor.Cause, waitingFor.Code)
	return event.When(d.Wait(node.ReadyTimer, limit), event.ReadyTimeout.CausedBy(waitingFor))
}

// CrashLoop names a pod of the target that has used up its restarts.
func CrashLoop(v *node.View) event.Reason {
	for _, m := range v.Members {
		if !m.Replacing && v.Crashing(m) {
			return event.Reason{Code: event.CrashLoop, Object: m.Ref, Detail: m.Problem, Count: m.Restarts}
		}
	}
	return event.NoReason
}

// AwaitImagePull names a pod that has had its time to pull its image: a pod of the target, or of the Job that the node is waiting for.
func AwaitImagePull(v *node.View, d *node.Desired, waitingFor event.Reason) event.Reason {
	var stuck *event.Pod
	consider := func(pod *event.Pod) {
		if pod.Pull != "" && !pod.Terminating && (stuck == nil || pod.Pull == event.PullInvalid) {
			stuck = pod
		}
	}
	for _, m := range v.Members {
		if !m.Orphan && !m.Outdated && !m.Replacing {
			consider(m.Pod)
		}
	}
	for _, pod := range v.Pods() {
		if waitingFor.Code == event.JobRunning && pod.Job == waitingFor.Object.UID {
			consider(pod)
		}
	}
	switch {
	case stuck == nil:
		d.Stop(node.PullTimer)
	case stuck.Pull == event.PullInvalid || d.Wait(node.PullTimer, pullTimeout):
		return event.ImagePullFailed.WithProblem(stuck)
	}
	return event.NoReason
}
